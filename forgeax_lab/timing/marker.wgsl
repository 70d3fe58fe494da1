@group(0) @binding(0) var<storage, read_write> marks: u32;

// The write makes each marker wait for the one before it, on a GPU that overlaps passes which share nothing.
@compute @workgroup_size(1) fn mark() {
    marks += 1u;
}
