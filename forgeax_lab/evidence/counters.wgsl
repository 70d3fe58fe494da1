@group(0) @binding(0) var<storage, read_write> data: array<f32>;

@compute @workgroup_size(64) fn add(@builtin(global_invocation_id) id: vec3u) {
    data[id.x] += 1.0;
}

@vertex fn corner(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4(f32(index & 1u), f32(index >> 1u), 0.0, 1.0);
}

@fragment fn white() -> @location(0) vec4f {
    return vec4(1.0);
}
