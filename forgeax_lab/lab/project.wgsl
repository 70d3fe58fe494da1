// Reduces each line of a volume's texels to one. A line after this file says what the scalar `T` is.
@group(0) @binding(0) var volume: texture_3d<T>;
@group(0) @binding(1) var<storage, read_write> image: array<u32>;
@group(0) @binding(2) var<uniform> lines: Lines;

// The steps through the volume for a column, a row and a line. `pitch` counts the words in a row of the image.
struct Lines { across: vec3u, down: vec3u, along: vec3u, count: u32, size: vec2u, pitch: u32, channels: u32, mode: u32 }

const MAX = 0u;
const MIN = 1u;
const MEAN = 2u;
const INFINITY = 0x7f800000u;
const NAN = 0x7fc00000u;

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= lines.size) { return; }
    let start = id.x * lines.across + id.y * lines.down;
    var best = textureLoad(volume, start, 0);
    var sum = vec4(0.0);
    var sizes = vec4(0u);
    for (var k = 0u; k < lines.count; k++) {
        let value = textureLoad(volume, start + k * lines.along, 0);
        best = select(min(best, value), max(best, value), lines.mode == MAX);
        sum += vec4f(value) / select(1.0, f32(lines.count), lines.mode == MEAN);
        // By its bits, since `min` and `max` may drop a NaN.
        sizes = max(sizes, bitcast<vec4u>(vec4f(value)) & vec4(0x7fffffffu));
    }
    var words = select(bitcast<vec4u>(sum), bitcast<vec4u>(best), lines.mode <= MIN);
    words = select(words, vec4(NAN), sizes > vec4(INFINITY));
    for (var channel = 0u; channel < lines.channels; channel++) {
        image[id.y * lines.pitch + id.x * lines.channels + channel] = words[channel];
    }
}
