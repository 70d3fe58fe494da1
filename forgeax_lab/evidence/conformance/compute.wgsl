@group(0) @binding(0) var<storage, read> values: array<u32>;
@group(0) @binding(1) var<storage, read_write> sums: array<atomic<u32>>;
override SHIFT = 0u;
var<workgroup> tile: array<u32, 64>;

// Each workgroup adds up its values, and then adds that to one of the sums.
@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) lane: u32, @builtin(workgroup_id) group: vec3u) {
    tile[lane] = values[group.x * 64u + lane];
    for (var half = 32u; half > SHIFT; half /= 2u) {
        workgroupBarrier();
        if lane < half { tile[lane] += tile[lane + half]; }
    }
    if lane == 0u { atomicAdd(&sums[group.x % arrayLength(&sums)], tile[0]); }
}
