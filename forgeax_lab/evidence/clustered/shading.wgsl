// A floor and a far wall, lit by the lights of each pixel's cluster.
const GRID = vec3(16u, 9u, 64u);
const UNITS = 512.0;

@group(0) @binding(0) var<storage, read> lights: array<vec4i>;
@group(0) @binding(1) var<storage, read> starts: array<u32>;
@group(0) @binding(2) var<storage, read> indices: array<u32>;

struct Out { @builtin(position) at: vec4f, @location(0) uv: vec2f }

@vertex fn cover(@builtin(vertex_index) index: u32) -> Out {
    let uv = vec2(f32(index & 1u), f32(index >> 1u)) * 2.0;
    return Out(vec4(uv * vec2(2.0, -2.0) + vec2(-1.0, 1.0), 0.0, 1.0), uv);
}

@fragment fn shade(in: Out) -> @location(0) vec4f {
    let ray = vec3((in.uv * 2.0 - 1.0) * vec2(0.8, -0.45), 1.0);
    let on_floor = ray.y < -0.125;
    let depth = select(10.0, -1.25 / ray.y, on_floor);
    let normal = select(vec3(0.0, 0.0, -1.0), vec3(0.0, 1.0, 0.0), on_floor);
    let cell = min(vec3u(vec3(in.uv, log2(depth / 0.5) / 6.0) * vec3f(GRID)), GRID - 1u);
    let cluster = (cell.z * GRID.y + cell.y) * GRID.x + cell.x;
    var sum = vec3(0.0);
    for (var at = starts[cluster]; at < min(starts[cluster + 1u], arrayLength(&indices)); at++) {
        let index = indices[at];
        let light = vec4f(lights[index]) / UNITS;
        let towards = light.xyz - ray * depth;
        let far = length(towards);
        let window = max(1.0 - far / light.w, 0.0);
        let color = vec3f((vec3(index) * vec3(5u, 3u, 7u) + vec3(1u, 5u, 2u)) % vec3(8u, 7u, 9u)) / 8.0;
        sum += color * max(dot(normal, towards), 0.0) * window * window / (far * far * far + 0.05);
    }
    return vec4(sqrt(sum * 12.0 / f32(arrayLength(&lights))), 1.0);
}
