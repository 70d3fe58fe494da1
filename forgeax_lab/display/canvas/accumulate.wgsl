// Folds a frame into the running mean, and shows that mean. A tally counts each pixel's samples that were left out,
// and those that the frame's format clipped. The mean's texture holds its floats as bits, which OpenGL can draw too.
@group(0) @binding(0) var frame: texture_2d<f32>;
@group(0) @binding(1) var before: texture_2d<u32>;
@group(0) @binding(2) var<uniform> count: u32;
@group(0) @binding(3) var tally: texture_2d<u32>;
@group(0) @binding(4) var<uniform> tone: Tone;

// `curve` is none, clip, Reinhard or ACES. With `encodes`, the shader has to turn linear light into sRGB.
struct Tone { gain: f32, curve: u32, encodes: u32 }

override half: bool; // whether the frame is rgba16float
const INFINITY = 0x7f800000u;
const MOST_HALF = 65504.0;
const MAGENTA = vec4(1.0, 0.0, 1.0, 1.0);

struct Out { @location(0) shown: vec4f, @location(1) mean: vec4u, @location(2) tally: vec2u }

@vertex fn cover(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4(vec2(f32(index & 1u), f32(index >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
}

fn toned(value: vec4f) -> vec4f {
    var x = clamp(value.rgb * tone.gain, vec3(0.0), vec3(MOST_HALF));
    if tone.curve == 2u { x = x / (1.0 + x); }
    // Krzysztof Narkowicz's fit of the ACES filmic curve.
    if tone.curve == 3u { x = x * (2.51 * x + 0.03) / (x * (2.43 * x + 0.59) + 0.14); }
    if tone.encodes != 0u { x = select(1.055 * pow(x, vec3(1.0 / 2.4)) - 0.055, 12.92 * x, x <= vec3(0.0031308)); }
    return vec4(x, value.a);
}

// The mean again, in another tone.
@fragment fn show(@builtin(position) at: vec4f) -> @location(0) vec4f {
    let bits = textureLoad(before, vec2u(at.xy), 0);
    if any((bits & vec4(0x7fffffffu)) >= vec4(INFINITY)) { return MAGENTA; }
    return toned(bitcast<vec4f>(bits));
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
        if kept == 0u { return Out(MAGENTA, bitcast<vec4u>(value), counts); }
        return Out(toned(old), bitcast<vec4u>(old), counts);
    }
    if half {
        let clipped = size >= vec4(bitcast<u32>(MOST_HALF));
        counts.y += u32(any(clipped));
        value = select(value, sign(value) * MOST_HALF, clipped);
    }
    if kept > 0u { value = old + (value - old) / f32(kept + 1u); }
    return Out(toned(value), bitcast<vec4u>(value), counts);
}

// Each column's tally, so that only one row is read back.
@fragment fn total(@builtin(position) at: vec4f) -> @location(0) vec2u {
    var sum = vec2(0u);
    for (var y = 0u; y < textureDimensions(tally).y; y++) {
        sum += textureLoad(tally, vec2(u32(at.x), y), 0).xy;
    }
    return sum;
}
