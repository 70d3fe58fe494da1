struct Params { n: i32 }
@group(0) @binding(0) var<storage, read> image: array<f32>;
@group(0) @binding(1) var<storage, read> weights: array<f32>;
@group(0) @binding(2) var<storage, read_write> result: array<f32>;
@group(0) @binding(3) var<uniform> params: Params;

const RADIUS = 3;

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let n = params.n;
    let x = i32(id.x);
    let y = i32(id.y);
    if x >= n || y >= n { return; }
    var sum = 0.0;
    for (var dy = -RADIUS; dy <= RADIUS; dy++) {
        for (var dx = -RADIUS; dx <= RADIUS; dx++) {
            let sx = clamp(x + dx, 0, n - 1);
            let sy = clamp(y + dy, 0, n - 1);
            sum += image[sy * n + sx] * weights[(dy + RADIUS) * (2 * RADIUS + 1) + dx + RADIUS];
        }
    }
    result[y * n + x] = sum;
}
