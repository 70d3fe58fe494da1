// Bin n has the keys from edges[n] up to edges[n + 1], and the last one those up to and with `last`.
struct Bins { count: u32, last: u32, start: f32, scale: f32 }

@group(0) @binding(2) var<uniform> bins: Bins;
@group(0) @binding(3) var<storage, read> edges: array<u32>;
@group(0) @binding(4) var<storage, read_write> counts: array<atomic<u32>>;

// Up to NEAR bins are counted in workgroup memory first.
var<workgroup> near_edges: array<u32, NEAR + 1u>;
var<workgroup> near_counts: array<atomic<u32>, NEAR + 1u>;

fn edge(bin: u32) -> u32 {
    if NEAR > 0u { return near_edges[bin]; }
    return edges[bin];
}

// Arithmetic only guesses the bin. The edges decide, so rounding cannot move a value into the next one.
fn bin_of(word: u32, key: u32) -> u32 {
    let guess = min(u32(max((as_float(word) - bins.start) * bins.scale, 0.0)), bins.count - 1u);
    if (edge(guess) <= key) & (key < edge(guess + 1u)) { return guess; }
    var bin = 0u;
    for (var step = 1u << firstLeadingBit(bins.count); step > 0u; step >>= 1u) {
        if bin + step < bins.count && edge(bin + step) <= key { bin += step; }
    }
    return bin;
}

@compute @workgroup_size(THREADS)
fn count(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) group: vec3u) {
    for (var bin = thread; bin < NEAR + 1u; bin += THREADS) { near_edges[bin] = edges[min(bin, bins.count)]; }
    workgroupBarrier();
    let first = edges[0];
    let tiles = tiles_of(group.x);
    for (var tile = 0u; tile < tiles; tile++) {
        let start = (group.x * column.tiles + tile) * TILE + thread;
        var own: array<u32, ITEMS>;
        for (var k = 0u; k < ITEMS; k++) { own[k] = word_at(min(start + k * THREADS, column.count - 1u)); }
        for (var k = 0u; k < ITEMS; k++) {
            let key = ordered(own[k]);
            if (start + k * THREADS < column.count) & (first <= key) & (key <= bins.last) {
                let bin = bin_of(own[k], key);
                if NEAR > 0u { atomicAdd(&near_counts[bin], 1u); } else { atomicAdd(&counts[bin], 1u); }
            }
        }
    }
    workgroupBarrier();
    for (var bin = thread; bin < NEAR + 1u; bin += THREADS) {
        let found = atomicLoad(&near_counts[bin]);
        if found != 0u { atomicAdd(&counts[bin], found); }
    }
}
