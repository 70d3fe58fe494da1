// A sum of integers in 64 bits, as (low, high).
alias State = vec2u;
const NOTHING = vec2(0u);

fn one(word: u32, index: u32) -> State { return vec2(word, select(0u, MOST, SIGNED && word >= SIGN)); }

fn both(a: State, b: State) -> State {
    let low = a.x + b.x;
    return vec2(low, a.y + b.y + u32(low < a.x));
}

fn answer(total: State) -> vec4u {
    if !wants(MEAN) { return vec4(total, 0u, 0u); }
    let is_negative = total.y >= SIGN;
    let size = select(total, both(~total, vec2(1u, 0u)), is_negative);
    let mean = (f32(size.y) * 4294967296.0 + f32(size.x)) / f32(column.count);
    return vec4(bitcast<u32>(select(mean, -mean, is_negative)), 0u, 0u, 0u);
}

