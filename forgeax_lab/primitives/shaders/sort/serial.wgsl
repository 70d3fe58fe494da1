// For a CPU, where barriers are dear: each thread goes through a part alone.
@compute @workgroup_size(8)
fn count(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= job.parts { return; }
    var found: array<u32, DIGITS>;
    let items = items_in(id.x);
    for (var k = 0u; k < items; k++) { found[digit_of(source[id.x * job.each + k])] += 1u; }
    for (var digit = 0u; digit < DIGITS; digit++) { table[cell(digit, id.x)] = found[digit]; }
}

@compute @workgroup_size(8)
fn scatter(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= job.parts { return; }
    var next: array<u32, DIGITS>;
    var lower = 0u;
    for (var digit = 0u; digit < DIGITS; digit++) {
        next[digit] = lower + table[cell(digit, id.x)];
        lower += table[digit];
    }
    let items = items_in(id.x);
    for (var k = 0u; k < items; k++) {
        let item = source[id.x * job.each + k];
        let digit = digit_of(item);
        let place = next[digit];
        destination[place] = item;
        next[digit] = place + 1u;
    }
}
