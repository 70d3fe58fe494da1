// Each workgroup folds its part of a column, and then one folds the parts. The order is fixed, so sums repeat exactly.
@group(0) @binding(2) var<storage, read_write> parts: array<State>;
@group(0) @binding(3) var<storage, read_write> result: array<u32>;

@compute @workgroup_size(THREADS)
fn fold_parts(lane: Lane, @builtin(workgroup_id) group: vec3u) {
    var sum = NOTHING;
    let tiles = tiles_of(group.x);
    for (var tile = 0u; tile < tiles; tile++) {
        let start = (group.x * column.tiles + tile) * TILE;
        var part = NOTHING;  // summing in two steps keeps the rounding small
        if start + TILE <= column.count {
            for (var k = 0u; k < ITEMS; k++) {
                let index = start + k * THREADS + lane.thread;
                part = both(part, one(word_at(index), index));
            }
        } else {
            for (var index = start + lane.thread; index < column.count; index += THREADS) {
                part = both(part, one(word_at(index), index));
            }
        }
        sum = both(sum, part);
    }
    let total = scan_group(sum, lane.thread, lanes_in_step(lane)).total;
    if lane.thread == 0u { parts[group.x] = total; }
}

fn first_parts(count: u32, thread: u32, lanes: u32) -> State {
    var sum = NOTHING;
    for (var k = 0u; k < (count + THREADS - 1u) / THREADS; k++) {
        if k * THREADS + thread < count { sum = both(sum, parts[k * THREADS + thread]); }
    }
    return scan_group(sum, thread, lanes).total;
}

@compute @workgroup_size(THREADS)
fn fold_all(lane: Lane) {
    let total = first_parts(column.groups, lane.thread, lanes_in_step(lane));
    if lane.thread < min(4u, arrayLength(&result)) { result[lane.thread] = answer(total)[lane.thread]; }
}

