struct Params { n: u32, k: u32 }
@group(0) @binding(0) var<storage, read> points: array<f32>;
@group(0) @binding(1) var<storage, read> centres: array<f32>;
@group(0) @binding(2) var<storage, read_write> result: array<u32>;
@group(0) @binding(3) var<uniform> params: Params;

const DIMENSIONS = 8u;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if i >= params.n { return; }
    var best = 0u;
    var least = 1e30;
    for (var c = 0u; c < params.k; c++) {
        var squared = 0.0;
        for (var d = 0u; d < DIMENSIONS; d++) {
            let gap = points[i * DIMENSIONS + d] - centres[c * DIMENSIONS + d];
            squared += gap * gap;
        }
        if squared < least {
            least = squared;
            best = c;
        }
    }
    result[i] = best;
}
