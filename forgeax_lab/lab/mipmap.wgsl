// Fills one mip level from the one above, each texel being the mean of what it covers.
@group(0) @binding(0) var image: texture_2d<f32>;
@group(0) @binding(1) var volume: texture_3d<f32>;
@group(0) @binding(2) var<uniform> slice: f32;

@vertex
fn corner(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4(vec2f(vec2(index & 1u, index >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
}

struct Tap { texel: vec3u, weight: f32 }

// The k-th of the 27 texels above that may lie under `place`: up to 3 along a side that is odd.
fn tap(place: vec3f, size: vec3u, k: u32) -> Tap {
    let scale = vec3f(size) / vec3f(max(size / 2u, vec3(1u)));
    let low = floor(place) * scale;
    let texel = floor(low) + vec3f(vec3(k % 3u, k / 3u % 3u, k / 9u));
    let cover = max(min(texel + 1.0, low + scale) - max(texel, low), vec3(0.0)) / scale;
    return Tap(min(vec3u(texel), size - 1u), cover.x * cover.y * cover.z);
}

@fragment
fn mean_2d(@builtin(position) position: vec4f) -> @location(0) vec4f {
    var sum = vec4(0.0);
    for (var k = 0u; k < 9u; k++) {
        let at = tap(vec3(position.xy, 0.0), vec3(textureDimensions(image), 1u), k);
        if at.weight > 0.0 { sum += at.weight * textureLoad(image, at.texel.xy, 0); }
    }
    return sum;
}

@fragment
fn mean_3d(@builtin(position) position: vec4f) -> @location(0) vec4f {
    var sum = vec4(0.0);
    for (var k = 0u; k < 27u; k++) {
        let at = tap(vec3(position.xy, slice), textureDimensions(volume), k);
        if at.weight > 0.0 { sum += at.weight * textureLoad(volume, at.texel, 0); }
    }
    return sum;
}
