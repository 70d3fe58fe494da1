@group(0) @binding(0) var<storage, read> splats: array<Splat>;
@group(0) @binding(1) var<storage, read_write> depths: array<f32>;
@group(0) @binding(2) var<storage, read_write> sorted: array<Splat>;
@group(0) @binding(3) var<uniform> depth_row: vec4f;
@group(0) @binding(4) var<storage, read> order: array<u32>;

// View space looks along -z, so rising z is back to front.
@compute @workgroup_size(256) fn measure(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&splats) { return; }
    let at = splats[id.x].position;
    depths[id.x] = dot(depth_row, vec4(at[0], at[1], at[2], 1.0));
}

@compute @workgroup_size(256) fn gather(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&splats) { sorted[id.x] = splats[order[id.x]]; }
}
