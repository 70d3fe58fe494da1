struct Params { n: u32, most: u32 }
@group(0) @binding(0) var<storage, read_write> result: array<u32>;
@group(0) @binding(1) var<uniform> params: Params;

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= params.n || id.y >= params.n { return; }
    let c = vec2f(id.xy) / f32(params.n) * 3.0 - vec2(2.0, 1.5);
    var z = vec2(0.0);
    var count = 0u;
    while count < params.most && dot(z, z) < 4.0 {
        z = vec2(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c;
        count++;
    }
    result[id.y * params.n + id.x] = count;
}
