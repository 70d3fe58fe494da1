// The vertex shader for a fragment shader alone: one triangle over the whole target. `uv` is (0, 0) at the top left.
override fx_far = 1.0;
struct FxCover { @builtin(position) at: vec4f, @location(0) uv: vec2f }

@vertex fn fx_cover(@builtin(vertex_index) index: u32) -> FxCover {
    let uv = vec2(f32(index & 1u), f32(index >> 1u)) * 2.0;
    return FxCover(vec4(uv * vec2(2.0, -2.0) + vec2(-1.0, 1.0), fx_far, 1.0), uv);
}
