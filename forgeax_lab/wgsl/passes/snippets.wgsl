// What passes add to a shader, a paragraph at a time. In a paragraph that is made for a type, $T is that type, and $_
// makes its name unique.

// naga works out what it can while it compiles, also where WGSL leaves it to run time. It does not look into a call.
fn fx_same$_(value: $T) -> $T { return value; }

// What WGSL divides by: 1 in place of 0, and of -1 where the quotient would overflow.
fn fx_divisor$_(a: $T, b: $T) -> $T {
    return select(b, $T(1), (b == $T(0)) | ((a == $lowest) & (b == ~$T(0))));
}

fn fx_quotient$_(a: $T, b: $T) -> $T { return a / fx_divisor$_(a, b); }

fn fx_remainder$_(a: $T, b: $T) -> $T { let by = fx_divisor$_(a, b); return a - a / by * by; }

fn fx_differ$_(a: $T, b: $T) -> bool { return firstLeadingBit(u32(a ^ b)) != 0xffffffffu; }

// True for more rounds than a defective driver allows, which its optimiser does not know.
fn fx_goes_on() -> bool { fx_tests += 1u; return fx_tests < 0x40000000u; }
var<private> fx_tests: u32;

// The same integer, by way of a float, which no optimiser sees through.
fn fx_opaque$_(value: $T) -> $T {
    let low = $U(value) & $U(0xffffu);
    return $T($U(value) - low + $U($F(low) + 0.25));
}

fn fx_magnitude$_(value: $T) -> $T { let sign = value >> $U($last); return (value ^ sign) - sign; }

struct fx_box$_ { fx_flag: $T }

struct fx_quad { x: u32, y: u32, z: u32, w: u32 }

// The first thread to find a fault writes it down. `stop` tells the other threads' loops to give up.
struct fx_fault { note: vec3u, claimed: atomic<u32>, thread: vec3u, stop: atomic<u32> }
var<private> fx_thread: vec3u;
fn fx_tell(note: vec3u) -> bool {
    let is_first = atomicExchange(&fx_report.claimed, 1u) == 0u;
    if is_first {
        fx_report.note = note;
        fx_report.thread = fx_thread;
    }
    return is_first;
}

// The site, the index and the length of this thread's last bad index. The site is 0 while there is none.
var<private> fx_note: vec3u;
fn fx_index(index: u32, length: u32, site: u32) -> u32 {
    fx_note = select(fx_note, vec3(site, index, length), index >= length);
    return index;
}

var<private> fx_highest$_: u32;
fn fx_see$_(index: u32) -> u32 {
    fx_highest$_ = max(fx_highest$_, index);
    return index;
}

// Only the chosen arm of a `select` counts. The notes of its arms are set aside until its condition is known.
fn fx_take_note() -> vec3u { let note = fx_note; fx_note = vec3(0u); return note; }
fn fx_or_note(note: vec3u) { fx_note = select(note, fx_note, fx_note.x != 0u); }

var<private> fx_arms$_: array<vec3u, 2>;
fn fx_first_arm$_(earlier: vec3u, value: $value) -> $value {
    fx_arms$_ = array(earlier, fx_take_note());
    return value;
}
fn fx_choice$_(second: vec3u, condition: $condition) -> $condition {
    fx_or_note(select(vec3(0u), second, any(condition)));
    fx_or_note(select(fx_arms$_[1], vec3(0u), all(condition)));
    fx_or_note(fx_arms$_[0]);
    return condition;
}

// A bad index may be what made the loop endless, so it is told first. With `fx_blamed`, this thread's loop was told.
fn fx_give_up(site: u32) {
    $before
    if fx_tell(vec3(site, 0u, 0u)) { fx_blamed = true; }
    atomicStore(&fx_report.stop, 1u);
}
var<private> fx_blamed: bool;
fn fx_is_stopped() -> bool { return atomicLoad(&fx_report.stop) != 0u; }

// One more than the rounds that this thread has left. A loop asks `fx_is_spent` every 256 of them.
// The budget may run out in a harmless inner loop, so a loop round it that `had` far more to spend takes the blame.
var<private> fx_left: u32 = $rounds;
var<private> fx_most_had: u32;
fn fx_is_spent(site: u32, had: u32) -> bool {
    if fx_left != 0u && !fx_is_stopped() { return false; }
    fx_left = 1u;
    if had / 2u > fx_most_had {
        fx_most_had = had;
        if fx_blamed { fx_report.note.x = site; }
    }
    fx_give_up(site);
    return true;
}

// The same answer for a whole workgroup, for a loop that has to stay uniform.
var<workgroup> fx_stopped: u32;
var<private> fx_leads: bool;
fn fx_all_are_stopped() -> bool {
    if fx_leads { fx_stopped = u32(fx_is_stopped()); }
    return workgroupUniformLoad(&fx_stopped) != 0u;
}

// Whether a count ends in fewer than 2^31 rounds, without wrapping. `flip` makes it one that goes up in u32.
fn fx_ends$_(start: $T, bound: $T, amount: $T, inclusive: bool, flip: u32) -> bool {
    let first = u32(start) ^ flip;
    let last = u32(bound) ^ flip;
    let stride = u32(max(amount, $T(1)));
    let strides = (last - first - u32(!inclusive)) / stride;
    let is_empty = (first > last) | ((first == last) & !inclusive);
    return is_empty | ((amount > $T(0)) & (strides < 0x7fffffffu) & (stride <= ~(first + strides * stride)));
}

// The counts that the caller asked for. They are dispatched as a smaller box, whose workgroups are numbered in order.
struct fx_counts { whole: vec3u, total: u32 }
fn fx_unfolded(number: u32) -> vec3u {
    let whole = fx_grid.whole;
    if whole.x == fx_grid.total { return vec3(number, 0u, 0u); }
    let row = number / whole.x;
    return vec3(number - row * whole.x, row % whole.y, row / whole.y);
}

// The least and the greatest product of two numbers, each between the ends of a span.
fn fx_span_product(a: vec2i, b: vec2i) -> vec2i {
    let low = min(a * b, a * b.yx);
    let high = max(a * b, a * b.yx);
    return vec2(min(low.x, low.y), max(high.x, high.y));
}

fn fx_span_fits(a: vec2i, b: vec2i) -> bool { return f32(max(-a.x, a.y)) * f32(max(-b.x, b.y)) < 1.5e9; }
