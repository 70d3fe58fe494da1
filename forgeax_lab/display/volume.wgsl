// Follows each pixel's ray through a volume, texel by texel, in units of texels. A line after this file says what the
// scalar `T` is.
@group(0) @binding(0) var volume: texture_3d<T>;
@group(0) @binding(1) var<uniform> view: View;

// `rays` takes (x, y, 1) on the screen to a direction. `pick` takes a texel to red, green and blue.
struct View {
    rays: mat3x3f, eye: vec3f, black: f32, pick: vec3u, span: f32, size: vec2f, mode: u32, density: f32, slice: f32,
}

const MAX = 0u;
const MEAN = 1u;
const OUTSIDE = vec3(0.12, 0.13, 0.16);
const EDGE = vec3(0.45, 0.47, 0.52);
const SLICE = vec3(0.91, 0.5, 0.23);

@vertex fn cover(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4(vec2(f32(index & 1u), f32(index >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
}

// The colour of the ray from `near` to `far`. A texel that is NaN or infinite is empty.
fn march(direction: vec3f, near: f32, far: f32, size: vec3i) -> vec3f {
    let step = vec3i(sign(direction));
    var texel = clamp(vec3i(floor(view.eye + near * direction)), vec3(0), size - 1);
    var at = near;
    var colour = vec3(0.0);
    var clear = 1.0;
    for (var k = 0; k < size.x + size.y + size.z; k++) {
        let exits = (vec3f(texel + max(step, vec3(0))) - view.eye) / direction;
        let exit = min(min(exits.x, exits.y), exits.z);
        let crossed = max(min(exit, far) - at, 0.0);
        let whole = vec4f(textureLoad(volume, texel, 0));
        let picked = vec3(whole[view.pick.x], whole[view.pick.y], whole[view.pick.z]);
        let is_finite = (bitcast<vec3u>(picked) & vec3(0x7fffffffu)) < vec3(0x7f800000u);
        let value = select(vec3(0.0), (picked - view.black) / view.span, is_finite);
        if view.mode == MAX {
            colour = max(colour, value);
        } else if view.mode == MEAN {
            colour += value * crossed / (far - near);
        } else {
            let glow = saturate(value);
            let stopped = clear * (1.0 - exp(-view.density * max(max(glow.r, glow.g), glow.b) * crossed));
            colour += stopped * sqrt(glow);
            clear -= stopped;
        }
        at = max(at, exit);
        texel += select(vec3(0), step, exits <= vec3(exit));
        if any(texel < vec3(0)) || any(texel >= size) { break; }
    }
    return colour;
}

@fragment fn paint(@builtin(position) position: vec4f) -> @location(0) vec4f {
    let size = vec3f(textureDimensions(volume));
    let aim = normalize(view.rays * vec3((position.xy / view.size * 2.0 - 1.0) * vec2(1.0, -1.0), 1.0));
    let direction = select(aim, vec3(1e-8), abs(aim) < vec3(1e-8));
    let low = min(-view.eye / direction, (size - view.eye) / direction);
    let high = max(-view.eye / direction, (size - view.eye) / direction);
    let near = max(max(max(low.x, low.y), low.z), 0.0);
    let far = min(min(high.x, high.y), high.z);
    let entry = view.eye + near * direction;
    let pixel = fwidth(entry) + 1e-4 * size;
    if near >= far { return vec4(OUTSIDE, 1.0); }
    var colour = march(direction, near, far, vec3i(size));

    // Where the ray enters, the box's edges and the outline of the chosen slice are about a pixel wide.
    let on_face = vec3u(min(entry, size - entry) < pixel);
    if on_face.x + on_face.y + on_face.z > 1u { colour = EDGE; }
    if on_face.x + on_face.y > 0u && abs(entry.z - view.slice) < 0.6 * pixel.z { colour = SLICE; }
    return vec4(colour, 1.0);
}
