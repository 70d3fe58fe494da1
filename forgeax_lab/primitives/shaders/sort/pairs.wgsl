// The items are 64-bit keys, as (low, high), whose lowest bits are their first index. So no two are equal.
alias Item = vec2u;
const UNIQUE = true;
const LAST = vec2(0xffffffffu);

fn is_before(a: Item, b: Item) -> bool { return (a.y < b.y) | ((a.y == b.y) & (a.x < b.x)); }

// Whether two neighbours are out of order by their lowest bits.
fn may_be_amiss(a: Item, b: Item, bits: u32) -> bool {
    let mask = vec2(MOST >> (32u - min(bits, 32u)), select(0u, MOST >> (64u - min(bits, 64u)), bits > 32u));
    return is_before(b & mask, a & mask);
}

fn bits_from(item: Item, shift: u32) -> u32 {
    return select((item.x >> shift) | (item.y << (32u - shift)), item.y >> (shift - 32u), shift >= 32u);
}

