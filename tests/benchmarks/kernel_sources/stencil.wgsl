struct Params { n: u32 }
@group(0) @binding(0) var<storage, read> heat: array<f32>;
@group(0) @binding(1) var<storage, read_write> result: array<f32>;
@group(0) @binding(2) var<uniform> params: Params;

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let n = params.n;
    if id.x == 0u || id.y == 0u || id.x >= n - 1u || id.y >= n - 1u { return; }
    let i = id.y * n + id.x;
    result[i] = heat[i] + 0.2 * (heat[i - 1u] + heat[i + 1u] + heat[i - n] + heat[i + n] - 4.0 * heat[i]);
}
