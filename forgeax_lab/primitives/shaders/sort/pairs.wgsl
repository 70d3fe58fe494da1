// The items are 64-bit keys, as (low, high), whose lowest bits are their first index. So no two are equal.
alias Item = vec2u;
const UNIQUE = true;
const LAST = vec2(0xffffffffu);

fn is_before(a: Item, b: Item) -> bool { return (a.y < b.y) | ((a.y == b.y) & (a.x < b.x)); }

fn bits_from(item: Item, shift: u32) -> u32 {
    return select((item.x >> shift) | (item.y << (32u - shift)), item.y >> (shift - 32u), shift >= 32u);
}

