// After `fold_parts`, each workgroup scans its own part, from the sum of those before it. `put` takes each running sum.
// A tile passes through workgroup memory, so that threads read and write side by side, yet each adds up a run.
var<workgroup> staged: array<State, TILE>;

@compute @workgroup_size(THREADS)
fn scan(lane: Lane, @builtin(workgroup_id) group: vec3u) {
    let lanes = lanes_in_step(lane);
    var carried = first_parts(group.x, lane.thread, lanes);
    let tiles = tiles_of(group.x);
    for (var tile = 0u; tile < tiles; tile++) {
        let start = (group.x * column.tiles + tile) * TILE + lane.thread;
        var own: array<u32, ITEMS>;
        for (var k = 0u; k < ITEMS; k++) { own[k] = word_at(min(start + k * THREADS, column.count - 1u)); }
        for (var k = 0u; k < ITEMS; k++) { staged[k * THREADS + lane.thread] = one(own[k], 0u); }
        workgroupBarrier();
        var sum = NOTHING;
        var sums: array<State, ITEMS>;
        for (var k = 0u; k < ITEMS; k++) {
            sum = both(sum, staged[lane.thread * ITEMS + k]);
            sums[k] = sum;
        }
        let scanned = scan_group(sum, lane.thread, lanes);
        let before = both(carried, scanned.before);
        carried = both(carried, scanned.total);
        for (var k = 0u; k < ITEMS; k++) { staged[lane.thread * ITEMS + k] = both(before, sums[k]); }
        workgroupBarrier();
        for (var k = 0u; k < ITEMS; k++) {
            if start + k * THREADS < column.count { put(start + k * THREADS, own[k], staged[k * THREADS + lane.thread]); }
        }
    }
}

