// One pass of a radix sort takes three dispatches, so that no workgroup waits for another: `count` the digits in each
// part of the items, `add_up` the counts of each digit, and `scatter` each part. A part has `each` items.
struct Radix { count: u32, shift: u32, each: u32, parts: u32 }

@group(0) @binding(0) var<uniform> job: Radix;
@group(0) @binding(1) var<storage, read> source: array<Item>;
@group(0) @binding(2) var<storage, read_write> destination: array<Item>;
@group(0) @binding(3) var<storage, read_write> table: array<u32>;  // each digit's total, then its row of parts

const DIGITS = 1u << BITS;
alias State = u32;
const NOTHING = 0u;

fn both(a: State, b: State) -> State { return a + b; }

fn digit_of(item: Item) -> u32 { return bits_from(item, job.shift) & (DIGITS - 1u); }

fn cell(digit: u32, part: u32) -> u32 { return DIGITS + digit * job.parts + part; }

fn items_in(part: u32) -> u32 { return min(job.each, job.count - part * job.each); }

// Replaces each count by the sum of those before it in its row.
@compute @workgroup_size(THREADS)
fn add_up(lane: Lane, @builtin(workgroup_id) digit: vec3u) {
    let run = (job.parts + THREADS - 1u) / THREADS;
    let start = cell(digit.x, min(lane.thread * run, job.parts));
    let end = min(start + run, cell(digit.x, job.parts));
    var sum = 0u;
    for (var at = start; at < end; at++) { sum += table[at]; }
    let scanned = scan_group(sum, lane.thread, lanes_in_step(lane));
    var before = scanned.before;
    for (var at = start; at < end; at++) {
        let found = table[at];
        table[at] = before;
        before += found;
    }
    if lane.thread == 0u { table[digit.x] = scanned.total; }
}

