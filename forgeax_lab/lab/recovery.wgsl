@compute @workgroup_size(1) fn idle() {}

@vertex fn cover(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4(vec2(f32(index & 1u), f32(index >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
}

@fragment fn black() -> @location(0) vec4f { return vec4(0.0); }
