@group(0) @binding(4) var<storage, read_write> running: array<State>;

fn put(index: u32, word: u32, sum: State) { running[index] = sum; }
