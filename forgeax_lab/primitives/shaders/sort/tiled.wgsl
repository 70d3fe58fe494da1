// For a GPU: a workgroup sorts a tile by its digit in workgroup memory, so that equal digits are written side by side.
// It has a thread for each digit. Teams of LANES threads each rank a run of the tile.
//
// The fastest way to rank is one atomic add. That is stable only if a team's adds happen in the order of its threads,
// which is usual but not promised. So the tile's order is checked, and after a miss the workgroup ranks with care.
const TILE = THREADS * ITEMS;
const TEAMS = THREADS / LANES;

var<workgroup> found: array<atomic<u32>, DIGITS>;
var<workgroup> tallies: array<atomic<u32>, TEAMS * DIGITS>;
var<workgroup> staged: array<Item, TILE>;
var<workgroup> moves: array<u32, DIGITS>;  // from a digit's places in `staged` to those in `destination`
var<workgroup> missed: atomic<u32>;
var<workgroup> has_missed: u32;

@compute @workgroup_size(THREADS)
fn count(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) part: vec3u) {
    let tiles = (items_in(part.x) + TILE - 1u) / TILE;
    for (var tile = 0u; tile < tiles; tile++) {
        let start = part.x * job.each + tile * TILE + thread;
        var own: array<Item, ITEMS>;
        for (var k = 0u; k < ITEMS; k++) { own[k] = source[min(start + k * THREADS, job.count - 1u)]; }
        for (var k = 0u; k < ITEMS; k++) {
            if start + k * THREADS < job.count { atomicAdd(&found[digit_of(own[k])], 1u); }
        }
    }
    workgroupBarrier();
    table[cell(thread, part.x)] = atomicLoad(&found[thread]);
}

fn tally(thread: u32, digit: u32) -> u32 { return thread / LANES * DIGITS + digit; }

fn earlier(peers: u32, thread: u32) -> u32 { return countOneBits(peers & ((1u << (thread % LANES)) - 1u)); }

// Both give the number of items with this digit that the team has met before this thread's.
fn rank_by_votes(digit: u32, lane: Lane) -> u32 {
    var peers = MOST >> (32u - LANES);
    for (var bit = 0u; bit < BITS; bit++) {
        let is_set = (digit & (1u << bit)) != 0u;
        peers &= votes(is_set, lane) ^ select(MOST, 0u, is_set);
    }
    let leader = firstLeadingBit(peers);
    var before = 0u;
    if lane.thread % LANES == leader { before = atomicAdd(&tallies[tally(lane.thread, digit)], countOneBits(peers)); }
    return from_lane(before, leader, lane) + earlier(peers, lane.thread);
}

fn rank_by_looking(digit: u32, thread: u32) -> u32 {
    moves[thread] = digit;
    workgroupBarrier();
    var rank = atomicLoad(&tallies[tally(thread, digit)]);
    for (var other = thread - thread % LANES; other < thread; other++) { rank += u32(moves[other] == digit); }
    workgroupBarrier();
    atomicAdd(&tallies[tally(thread, digit)], 1u);
    return rank;
}

@compute @workgroup_size(THREADS)
fn scatter(lane: Lane, @builtin(workgroup_id) part: vec3u) {
    let thread = lane.thread;
    let lanes = lanes_in_step(lane);
    var next = scan_group(table[thread], thread, lanes).before + table[cell(thread, part.x)];
    let tiles = (items_in(part.x) + TILE - 1u) / TILE;
    var tile = 0u;
    var is_wary = false;
    for (var round = 0u; round < tiles + 1u; round++) {
        if tile == tiles { break; }
        let start = part.x * job.each + tile * TILE;
        let is_careful = is_wary || start + TILE > job.count;  // the check could not tell LAST from an item like it
        let first = start + thread / LANES * LANES * ITEMS + thread % LANES;
        var own: array<Item, ITEMS>;
        var ranks: array<u32, ITEMS>;
        for (var k = 0u; k < ITEMS; k++) {
            own[k] = select(LAST, source[min(first + k * LANES, job.count - 1u)], first + k * LANES < job.count);
        }
        if !is_careful {
            for (var k = 0u; k < ITEMS; k++) { ranks[k] = atomicAdd(&tallies[tally(thread, digit_of(own[k]))], 1u); }
        } else if lanes == LANES || (LANES == 32u && lanes == 64u) {
            for (var k = 0u; k < ITEMS; k++) { ranks[k] = rank_by_votes(digit_of(own[k]), lane); }
        } else {
            for (var k = 0u; k < ITEMS; k++) { ranks[k] = rank_by_looking(digit_of(own[k]), thread); }
        }
        workgroupBarrier();

        var total = 0u;
        for (var team = 0u; team < TEAMS; team++) { total += atomicLoad(&tallies[team * DIGITS + thread]); }
        var place = scan_group(total, thread, lanes).before;
        moves[thread] = next - place;
        for (var team = 0u; team < TEAMS; team++) { place += atomicExchange(&tallies[team * DIGITS + thread], place); }
        workgroupBarrier();

        for (var k = 0u; k < ITEMS; k++) {
            staged[atomicLoad(&tallies[tally(thread, digit_of(own[k]))]) + ranks[k]] = own[k];
        }
        workgroupBarrier();

        for (var team = 0u; team < TEAMS; team++) { atomicStore(&tallies[team * DIGITS + thread], 0u); }
        var is_amiss = false;
        for (var k = 0u; k < ITEMS; k++) {
            let at = k * THREADS + thread;
            let item = staged[at];
            is_amiss |= may_be_amiss(staged[max(at, 1u) - 1u], item, job.shift + BITS);
            if start + at < job.count { destination[moves[digit_of(item)] + at] = item; }
        }
        if is_amiss { atomicStore(&missed, 1u); }
        workgroupBarrier();
        if thread == 0u { has_missed = atomicLoad(&missed); }
        is_wary = workgroupUniformLoad(&has_missed) != 0u;
        if is_careful || !is_wary {  // or else each thread writes the same places again
            tile++;
            next += total;
        }
    }
}
