// The items are 32-bit numbers. They keep their bits, so zeros and NaNs come out as they went in.
alias Item = u32;
const UNIQUE = false;
const LAST = select(MOST, ~SIGN, FLOAT || SIGNED);

fn is_before(a: Item, b: Item) -> bool { return ordered(a) < ordered(b); }

// Whether two neighbours are not known to be in order by their lowest bits. Nothing tells if two zeros have swapped.
fn may_be_amiss(a: Item, b: Item, bits: u32) -> bool {
    let mask = MOST >> (32u - min(bits, 32u));
    return ((ordered(b) & mask) < (ordered(a) & mask)) | (FLOAT & ((b == SIGN) | (ordered(b) == MOST)));
}

fn bits_from(item: Item, shift: u32) -> u32 { return ordered(item) >> shift; }

