// The column is the condition, and its running count says where a row that is kept goes.
struct Rows { offset: u32, width: u32, stride: u32 }

@group(0) @binding(4) var<uniform> rows: Rows;
@group(0) @binding(5) var<storage, read> source: array<u32>;
@group(0) @binding(6) var<storage, read_write> kept: array<u32>;

fn put(index: u32, word: u32, sum: State) {
    if one(word, index) == 0u { return; }
    let start = rows.offset + index * rows.stride;
    if ONE_WORD {
        kept[sum - 1u] = source[start];
    } else {
        for (var k = 0u; k < rows.width; k++) { kept[(sum - 1u) * rows.width + k] = source[start + k]; }
    }
}
