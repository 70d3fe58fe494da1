// Each splat is a quad around its projected Gaussian (Zwicker et al., "EWA Splatting", 2002).
struct Camera { view: mat4x4f, focal: vec2f, size: vec2f }
@group(0) @binding(0) var<uniform> camera: Camera;
const REACH = 3.0;  // standard deviations
const BLUR = 0.3;   // square pixels added to each variance, so that no splat falls between pixels

struct Out { @builtin(position) at: vec4f, @location(0) offset: vec2f, @location(1) @interpolate(flat) color: vec4f }

fn turned(q: vec4f, v: vec3f) -> vec3f {
    return v + 2.0 * cross(q.xyz, cross(q.xyz, v) + q.w * v);
}

@vertex fn place(
    @builtin(vertex_index) corner: u32, @location(0) position: vec3f, @location(1) scale: vec3f,
    @location(2) rotation: vec4f, @location(3) color: vec4f,
) -> Out {
    let seen = (camera.view * vec4(position, 1.0)).xyz;
    let depth = -seen.z;
    if depth < 0.01 { return Out(vec4(0.0, 0.0, 2.0, 1.0), vec2(0.0), color); }
    var spread = vec3(BLUR, 0.0, BLUR);
    for (var axis = 0; axis < 3; axis++) {
        var arm = vec3(0.0);
        arm[axis] = scale[axis];
        let a = (camera.view * vec4(turned(normalize(rotation), arm), 0.0)).xyz;
        let p = camera.focal * (a.xy + seen.xy * a.z / depth) / depth;
        spread += vec3(p.x * p.x, p.x * p.y, p.y * p.y);
    }
    // The Cholesky factor of the covariance takes the unit circle to one standard deviation.
    let first = sqrt(spread.x);
    let slant = spread.y / first;
    let offset = (vec2(f32(corner & 1u), f32(corner >> 1u)) * 2.0 - 1.0) * REACH;
    let pixels = vec2(first * offset.x, slant * offset.x + sqrt(max(spread.z - slant * slant, 0.0)) * offset.y);
    return Out(vec4((camera.focal * seen.xy / depth + pixels) * 2.0 / camera.size, 0.5, 1.0), offset, color);
}

@fragment fn shade(in: Out) -> @location(0) vec4f {
    let edge = exp(-0.5 * REACH * REACH);
    return vec4(in.color.rgb, in.color.a * max(exp(-0.5 * dot(in.offset, in.offset)) - edge, 0.0) / (1.0 - edge));
}
