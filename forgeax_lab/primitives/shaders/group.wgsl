// A scan over the threads of a workgroup, with a fold's `State`, `NOTHING` and `both`.
struct Scanned { before: State, total: State }

const FAN = 8u;
var<workgroup> slots: array<State, THREADS>;  // one for each subgroup

fn scan_group(value: State, thread: u32, lanes: u32) -> Scanned {
    let lane = thread & (lanes - 1u);
    let slot = thread >> countTrailingZeros(lanes);
    let used = THREADS >> countTrailingZeros(lanes);
    var so_far = value;
    for (var step = 0u; step < countTrailingZeros(lanes); step++) {
        let lower = from_below(so_far, 1u << step);
        if lane >= (1u << step) { so_far = both(lower, so_far); }
    }
    var before = from_below(so_far, 1u);
    if lane == 0u { before = NOTHING; }
    workgroupBarrier();
    if lane == lanes - 1u { slots[slot] = so_far; }
    workgroupBarrier();
    for (var step = 0u; step < (countTrailingZeros(used) + 2u) / 3u; step++) {
        var sum = NOTHING;
        if thread < used {
            for (var k = 0u; k < FAN; k++) {
                if (k << (3u * step)) <= thread { sum = both(slots[thread - (k << (3u * step))], sum); }
            }
        }
        workgroupBarrier();
        if thread < used { slots[thread] = sum; }
        workgroupBarrier();
    }
    if slot > 0u { before = both(slots[slot - 1u], before); }
    return Scanned(before, slots[used - 1u]);
}

