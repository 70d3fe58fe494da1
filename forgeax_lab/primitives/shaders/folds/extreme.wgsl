// The first of the least or GREATEST values, as (key, index). A NaN beats them all.
alias State = vec2u;
const NOTHING = vec2(0xffffffffu);

fn one(word: u32, index: u32) -> State {
    let key = ordered(word);
    return vec2(select(key + u32(FLOAT), ~key, wants(GREATEST)), index);
}

fn both(a: State, b: State) -> State { return select(a, b, (b.x < a.x) | ((b.x == a.x) & (b.y < a.y))); }

fn answer(total: State) -> vec4u {
    if wants(INDEX) { return vec4(total.y, 0u, 0u, 0u); }
    return vec4(word_at(total.y), 0u, 0u, 0u);
}

