// A sum of integers that wraps round at 32 bits, or with COUNTS the number of values that are not zero.
alias State = u32;
const NOTHING = 0u;

fn one(word: u32, index: u32) -> State { return select(word, u32(word != 0u && !(FLOAT && word == SIGN)), COUNTS); }

fn both(a: State, b: State) -> State { return a + b; }

fn answer(total: State) -> vec4u { return vec4(total, 0u, 0u, 0u); }

