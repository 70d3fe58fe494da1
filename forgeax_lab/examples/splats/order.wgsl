@group(0) @binding(0) var<storage, read> splats: array<Splat>;
@group(0) @binding(1) var<storage, read_write> keys: array<vec2u>;
@group(0) @binding(2) var<storage, read_write> sorted: array<Splat>;
@group(0) @binding(3) var<uniform> depth_row: vec4f;
@group(0) @binding(4) var<uniform> first: u32;

// View space looks along -z, so rising z is back to front. These keys rise as the floats do.
@compute @workgroup_size(256) fn measure(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&splats) { return; }
    let at = splats[id.x].position;
    let bits = bitcast<u32>(dot(depth_row, vec4(at[0], at[1], at[2], 1.0)));
    keys[id.x] = vec2(id.x, select(bits | 0x80000000u, ~bits, bits >= 0x80000000u));
}

@compute @workgroup_size(256) fn gather(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&splats) { sorted[id.x] = splats[keys[first + id.x].x]; }
}
