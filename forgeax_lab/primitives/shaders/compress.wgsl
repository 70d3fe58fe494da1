// The column is the condition, and its running count says where a row that is kept goes. A row of ONE_WORD is put
// there. For longer ones, `kept` gets each row's place, for move.wgsl to `scatter` with a thread for each word.
struct Rows { offset: u32, stride: u32 }

@group(0) @binding(4) var<uniform> rows: Rows;
@group(0) @binding(5) var<storage, read> source: array<u32>;
@group(0) @binding(6) var<storage, read_write> kept: array<u32>;

fn put(index: u32, word: u32, sum: State) {
    let is_kept = one(word, index) != 0u;
    if !ONE_WORD {
        kept[index] = select(MOST, sum - 1u, is_kept);
    } else if is_kept {
        kept[sum - 1u] = source[rows.offset + index * rows.stride];
    }
}
