// Pairs each number's key with its index.
@group(0) @binding(2) var<storage, read_write> pairs: array<vec2u>;

@compute @workgroup_size(256)
fn number(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let index = id.x + id.y * groups.x * 256u;
    if index < column.count { pairs[index] = vec2(index, ordered(word_at(index))); }
}
