// Folds a frame into the running mean, and shows that mean. A tally counts each pixel's samples that were left out,
// and those that the frame's format clipped. The mean's texture holds its floats as bits, which OpenGL can draw too.
@group(0) @binding(0) var frame: texture_2d<f32>;
@group(0) @binding(1) var before: texture_2d<u32>;
@group(0) @binding(2) var<uniform> count: u32;
@group(0) @binding(3) var tally: texture_2d<u32>;

override half: bool; // whether the frame is rgba16float
const INFINITY = 0x7f800000u;
const MOST_HALF = 65504.0;

struct Out { @location(0) shown: vec4f, @location(1) mean: vec4u, @location(2) tally: vec2u }

@vertex fn cover(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4(vec2(f32(index & 1u), f32(index >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
}

@fragment fn fold(@builtin(position) at: vec4f) -> Out {
    let pixel = vec2u(at.xy);
    var value = textureLoad(frame, pixel, 0);
    var counts = select(vec2(0u), textureLoad(tally, pixel, 0).xy, count > 0u);
    let kept = count - counts.x;
    let old = bitcast<vec4f>(textureLoad(before, pixel, 0));

    // By its bits, since a compiler may assume that no float is NaN. In half precision, infinity is an overflow.
    let size = bitcast<vec4u>(value) & vec4(0x7fffffffu);
    if any(size >= vec4(INFINITY + u32(half))) {
        counts.x += 1u;
        if kept == 0u { return Out(vec4(1.0, 0.0, 1.0, 1.0), bitcast<vec4u>(value), counts); }
        return Out(old, bitcast<vec4u>(old), counts);
    }
    if half {
        let clipped = size >= vec4(bitcast<u32>(MOST_HALF));
        counts.y += u32(any(clipped));
        value = select(value, sign(value) * MOST_HALF, clipped);
    }
    if kept > 0u { value = old + (value - old) / f32(kept + 1u); }
    return Out(value, bitcast<vec4u>(value), counts);
}

// Each column's tally, so that only one row is read back.
@fragment fn total(@builtin(position) at: vec4f) -> @location(0) vec2u {
    var sum = vec2(0u);
    for (var y = 0u; y < textureDimensions(tally).y; y++) {
        sum += textureLoad(tally, vec2(u32(at.x), y), 0).xy;
    }
    return sum;
}
