// A merge sort, which takes the fewest dispatches for few items, and needs no workgroup memory.
struct Merge { count: u32, run: u32 }

@group(0) @binding(0) var<uniform> job: Merge;
@group(0) @binding(1) var<storage, read> source: array<Item>;
@group(0) @binding(2) var<storage, read_write> destination: array<Item>;

fn thread(id: vec3u, groups: vec3u) -> u32 { return id.x + id.y * groups.x * 64u; }

// Sorts the first runs by counting the earlier items. Neighbouring threads read the same one at once, which is cheap.
@compute @workgroup_size(64)
fn runs(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let index = thread(id, groups);
    if index >= job.count { return; }
    let start = index & ~(job.run - 1u);
    let item = source[index];
    var place = start;
    for (var at = start; at < min(start + job.run, job.count); at++) {
        let other = source[at];
        place += u32(select(is_before(other, item), !is_before(item, other), !UNIQUE && at < index));
    }
    destination[place] = item;
}

// Merges sorted runs in pairs, along a merge path. A thread finds by binary search how many items of each run come
// before its own MERGED of the output, and merges those. MERGED is a power of two, and at most two first runs.
@compute @workgroup_size(64)
fn merge(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let place = thread(id, groups) * MERGED;
    if place >= job.count { return; }
    let done = place & (2u * job.run - 1u);
    let first = place - done;
    let middle = min(first + job.run, job.count);
    let end = min(middle + job.run, job.count);
    var low = done - min(done, end - middle);
    var high = min(done, middle - first);
    while low < high {
        let taken = (low + high) / 2u;
        let left = !is_before(source[middle + done - 1u - taken], source[first + taken]);
        low = select(low, taken + 1u, left);
        high = select(taken, high, left);
    }
    var at = vec2(first + low, middle + done - low);
    var a = source[min(at.x, end - 1u)];
    var b = source[min(at.y, end - 1u)];
    for (var out = place; out < min(place + MERGED, job.count); out++) {
        let left = (at.x < middle) & ((at.y >= end) | !is_before(b, a));
        destination[out] = select(b, a, left);
        at += vec2(u32(left), u32(!left));
        let next = source[min(select(at.y, at.x, left), end - 1u)];
        a = select(a, next, left);
        b = select(next, b, left);
    }
}
