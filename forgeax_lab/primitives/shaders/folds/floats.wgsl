// A sum of floats. Like every fold, it makes a state of `one` value, joins two, and turns the last into an `answer`.
alias State = f32;
const NOTHING = 0f;

fn one(word: u32, index: u32) -> State { return bitcast<f32>(word); }

fn both(a: State, b: State) -> State { return a + b; }

fn answer(total: State) -> vec4u {
    return vec4(bitcast<u32>(select(total, total / f32(column.count), wants(MEAN))), 0u, 0u, 0u);
}

