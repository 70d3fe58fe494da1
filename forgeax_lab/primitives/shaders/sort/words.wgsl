// The items are 32-bit numbers. They keep their bits, so zeros and NaNs come out as they went in.
alias Item = u32;
const UNIQUE = false;
const LAST = select(MOST, ~SIGN, FLOAT || SIGNED);

fn is_before(a: Item, b: Item) -> bool { return ordered(a) < ordered(b); }

fn bits_from(item: Item, shift: u32) -> u32 { return ordered(item) >> shift; }

