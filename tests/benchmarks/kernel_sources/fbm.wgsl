struct Params { n: u32 }
@group(0) @binding(0) var<storage, read_write> result: array<f32>;
@group(0) @binding(1) var<uniform> params: Params;

fn hash(x: u32, y: u32) -> f32 {
    var h = x * 374761393u + y * 668265263u;
    h = (h ^ (h >> 13u)) * 1274126177u;
    return f32(h >> 8u) / 16777216.0;
}

fn noise(p: vec2f) -> f32 {
    let cell = vec2u(floor(p));
    let f = fract(p);
    let u = f * f * (3.0 - 2.0 * f);
    let low = mix(hash(cell.x, cell.y), hash(cell.x + 1u, cell.y), u.x);
    let high = mix(hash(cell.x, cell.y + 1u), hash(cell.x + 1u, cell.y + 1u), u.x);
    return mix(low, high, u.y);
}

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= params.n || id.y >= params.n { return; }
    var p = vec2f(id.xy) / f32(params.n) * 8.0;
    var amplitude = 0.5;
    var sum = 0.0;
    for (var octave = 0; octave < 6; octave++) {
        sum += amplitude * noise(p);
        p *= 2.0;
        amplitude *= 0.5;
    }
    result[id.y * params.n + id.x] = sum;
}
