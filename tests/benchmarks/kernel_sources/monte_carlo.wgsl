struct Params { n: u32, samples: u32 }
@group(0) @binding(0) var<storage, read_write> result: array<f32>;
@group(0) @binding(1) var<uniform> params: Params;

fn uniform_random(state: ptr<function, u32>) -> f32 {
    *state = *state * 747796405u + 2891336453u;
    let word = ((*state >> ((*state >> 28u) + 4u)) ^ *state) * 277803737u;
    return f32((word >> 22u) ^ word) / 4294967296.0;
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if i >= params.n { return; }
    var state = i * 2654435761u + 1u;
    var inside = 0u;
    for (var s = 0u; s < params.samples; s++) {
        let x = uniform_random(&state);
        let y = uniform_random(&state);
        if x * x + y * y < 1.0 { inside++; }
    }
    result[i] = 4.0 * f32(inside) / f32(params.samples);
}
