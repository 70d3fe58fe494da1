struct Params { n: u32, count: u32 }
@group(0) @binding(0) var<storage, read> sorted: array<f32>;
@group(0) @binding(1) var<storage, read> queries: array<f32>;
@group(0) @binding(2) var<storage, read_write> result: array<u32>;
@group(0) @binding(3) var<uniform> params: Params;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if i >= params.n { return; }
    let query = queries[i];
    var low = 0u;
    var high = params.count;
    while low < high {
        let middle = (low + high) / 2u;
        if sorted[middle] < query { low = middle + 1u; } else { high = middle; }
    }
    result[i] = low;
}
