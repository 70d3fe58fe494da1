// `count` numbers, in runs of `width` that lie `stride` words apart. A workgroup takes `tiles` tiles of them.
struct Column { count: u32, offset: u32, width: u32, stride: u32, tiles: u32, groups: u32, options: u32 }

@group(0) @binding(0) var<uniform> column: Column;
@group(0) @binding(1) var<storage, read> words: array<u32>;

// Options that cost a kernel nothing are not constants, since each set of those is compiled by itself.
const MEAN = 1u;
const GREATEST = 1u;
const INDEX = 2u;

fn wants(option: u32) -> bool { return (column.options & option) != 0u; }

const TILE = THREADS * ITEMS;

fn word_at(index: u32) -> u32 {
    if DENSE { return words[index]; }
    return words[column.offset + index / column.width * column.stride + index % column.width];
}

fn tiles_of(group: u32) -> u32 { return min(column.tiles, (column.count + TILE - 1u) / TILE - group * column.tiles); }

