// Moves what cannot be copied: depth to and from floats, and a picture that can only be sampled.
@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(0) var video: texture_external;

@vertex fn cover(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4(vec2(f32(index & 1u), f32(index >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
}

@fragment fn to_color(@builtin(position) at: vec4f) -> @location(0) vec4f {
    return textureLoad(source, vec2u(at.xy), 0);
}

@fragment fn from_video(@builtin(position) at: vec4f) -> @location(0) vec4f {
    return textureLoad(video, vec2u(at.xy));
}

@fragment fn to_depth(@builtin(position) at: vec4f) -> @builtin(frag_depth) f32 {
    return textureLoad(source, vec2u(at.xy), 0).x;
}

@fragment fn to_bits(@builtin(position) at: vec4f) -> @location(0) u32 {
    return bitcast<u32>(textureLoad(source, vec2u(at.xy), 0).x);
}
