// Fills one mip level from the one above, each texel being the mean of the area that it covers.
@group(0) @binding(0) var above: texture_2d<f32>;

@vertex
fn corner(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4(vec2f(vec2(index & 1u, index >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
}

@fragment
fn mean(@builtin(position) position: vec4f) -> @location(0) vec4f {
    let size = textureDimensions(above);
    let scale = vec2f(size) / vec2f(max(size / 2u, vec2(1u)));  // up to 3 where a side is odd
    let low = floor(position.xy) * scale;
    var sum = vec4(0.0);
    for (var k = 0u; k < 9u; k++) {
        let texel = floor(low) + vec2f(vec2(k % 3u, k / 3u));
        let cover = min(texel + 1.0, low + scale) - max(texel, low);
        if all(cover > vec2(0.0)) {
            sum += cover.x * cover.y * textureLoad(above, min(vec2u(texel), size - 1u), 0);
        }
    }
    return sum / (scale.x * scale.y);
}
