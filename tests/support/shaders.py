SCALE = """
struct Params { scale: f32 }
@group(0) @binding(0) var<storage, read_write> data: array<f32>;
@group(0) @binding(1) var<uniform> params: Params;
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&data) { data[id.x] *= params.scale; }
}
"""

INCREMENT = """
@group(0) @binding(0) var<storage, read_write> data: array<f32>;
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&data) { data[id.x] += 1.0; }
}
"""

STEP = """
struct Params { t: f32, weight: f32 }
@group(0) @binding(0) var<storage, read> src: array<f32>;
@group(0) @binding(1) var<storage, read_write> dst: array<f32>;
@group(0) @binding(2) var<uniform> params: Params;
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&dst) { dst[id.x] = src[id.x] * params.weight + params.t; }
}
"""

# Takes as long as `steps` says.
BUSY = """
@group(0) @binding(0) var<storage, read_write> data: array<u32>;
@group(0) @binding(1) var<uniform> steps: u32;
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    var x = id.x;
    for (var i = 0u; i < steps; i++) { x = (x ^ (x >> 7u)) * 1664525u + i; }
    data[id.x] = x;
}
"""

TRIANGLE = """
@vertex fn corner(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4(array(vec2(-1.0, -1.0), vec2(1.0, -1.0), vec2(-1.0, 1.0))[i], 0.0, 1.0);
}
@fragment fn shade() -> @location(0) vec4f { return vec4(1.0, 0.0, 0.0, 1.0); }
"""

POINTS = """
@vertex fn corner(@location(0) position: vec2f) -> @builtin(position) vec4f { return vec4(position, 0.0, 1.0); }
@fragment fn shade() -> @location(0) vec4f { return vec4(0.0, 1.0, 0.0, 1.0); }
"""

FILL = """
@group(0) @binding(0) var<uniform> color: vec4f;
@vertex fn corner(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4(vec2f(vec2(i & 1u, i >> 1u)) * 4.0 - 1.0, 0.5, 1.0);
}
@fragment fn shade() -> @location(0) vec4f { return color; }
"""

TEXTURED = """
@group(0) @binding(0) var tex: texture_2d<f32>;
@group(0) @binding(1) var samp: sampler;
@group(0) @binding(2) var<uniform> mvp: mat4x4f;
struct Out { @builtin(position) position: vec4f, @location(0) uv: vec2f }
@vertex fn corner(@location(5) uv: vec2f, @location(1) position: vec3f) -> Out {
    return Out(mvp * vec4(position, 1.0), uv);
}
@fragment fn shade(in: Out) -> @location(0) vec4f { return textureSample(tex, samp, in.uv); }
"""
