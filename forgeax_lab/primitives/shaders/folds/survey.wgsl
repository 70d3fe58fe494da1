// The keys of the least and greatest finite value, and how many are NaN and infinite. Large values have a sum of their
// own, scaled down so that it cannot overflow. Subgroups cannot exchange a struct, so this fold goes without them.
struct State { least: u32, most: u32, nan: u32, inf: u32, small: f32, large: f32 }
const NOTHING = State(0xffffffffu, 0u, 0u, 0u, 0.0, 0.0);

fn one(word: u32, index: u32) -> State {
    let size = word & ~SIGN;
    if FLOAT && size >= INFINITY { return State(MOST, 0u, u32(size > INFINITY), u32(size == INFINITY), 0.0, 0.0); }
    let value = as_float(word);
    let is_large = abs(value) > 0x1p64f;
    let sums = select(vec2(value, 0.0), vec2(0.0, value * 0x1p-64f), is_large);
    return State(ordered(word), ordered(word), 0u, 0u, sums.x, sums.y);
}

fn both(a: State, b: State) -> State {
    let ends = vec2(min(a.least, b.least), max(a.most, b.most));
    return State(ends.x, ends.y, a.nan + b.nan, a.inf + b.inf, a.small + b.small, a.large + b.large);
}

fn answer(total: State) -> vec4u { return vec4(total.least, total.most, total.nan, total.inf); }

