struct Params { n: u32 }
@group(0) @binding(0) var<storage, read> signal: array<f32>;
@group(0) @binding(1) var<storage, read_write> result: array<f32>;
@group(0) @binding(2) var<uniform> params: Params;

const WIDTH = 9u;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if i >= params.n { return; }
    var window: array<f32, WIDTH>;
    for (var k = 0u; k < WIDTH; k++) {
        window[k] = signal[min(i + k, params.n - 1u)];
    }
    for (var sweep = 0u; sweep < WIDTH - 1u; sweep++) {
        for (var k = 0u; k < WIDTH - 1u - sweep; k++) {
            if window[k] > window[k + 1u] {
                let larger = window[k];
                window[k] = window[k + 1u];
                window[k + 1u] = larger;
            }
        }
    }
    result[i] = window[WIDTH / 2u];
}
