// Numbers are handled as their bits, so no driver's treatment of NaN or of tiny floats can change an order.
const SIGN = 0x80000000u;
const INFINITY = 0x7f800000u;
const MOST = 0xffffffffu;

// A key that rises as numpy sorts: the two zeros are equal, and every NaN is last.
fn ordered(word: u32) -> u32 {
    if !FLOAT { return word ^ select(0u, SIGN, SIGNED); }
    let size = word & ~SIGN;
    return select(select(SIGN + size, SIGN - size, word >= SIGN), MOST, size > INFINITY);
}

fn as_float(word: u32) -> f32 {
    if FLOAT { return bitcast<f32>(word); }
    return select(f32(word), f32(bitcast<i32>(word)), SIGNED);
}

