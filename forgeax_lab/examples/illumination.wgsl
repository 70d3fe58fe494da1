// Diffuse global illumination by path tracing through `traceWorld`.

// `rest` is what rounding took from `eye`.
struct View { rays: mat3x3f, eye: vec3f, bounces: u32, rest: vec3f, size: vec2u, first: u32, end: u32, seed: u32 }
struct Material { albedo: vec3f, emission: vec3f }
struct Pixel { radiance: vec3f, object: i32, unfinished: u32 }

@group(0) @binding(0) var<uniform> view: View;
@group(0) @binding(1) var<storage, read> materials: array<Material>;
@group(0) @binding(2) var<storage, read_write> pixels: array<Pixel>;

var<private> state: u32;

// PCG's RXS-M-XS permutation (O'Neill 2014).
fn permute(x: u32) -> u32 {
    let word = ((x >> ((x >> 28u) + 4u)) ^ x) * 277803737u;
    return (word >> 22u) ^ word;
}

fn random() -> f32 {
    state = state * 747796405u + 2891336453u;
    return f32(permute(state) >> 8u) / 16777216.0;
}

// The normal plus a point of the unit sphere is distributed as the cosine.
fn diffuse_direction(normal: vec3f) -> vec3f {
    let z = 2.0 * random() - 1.0;
    let angle = 6.2831853 * random();
    return normalize(normal + 0.9999 * vec3(sqrt(1.0 - z * z) * vec2(cos(angle), sin(angle)), z));
}

@compute @workgroup_size(8, 8)
fn illuminate(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= view.size) { return; }
    let index = id.y * view.size.x + id.x;
    let screen = (vec2f(id.xy) + 0.5) / vec2f(view.size) * 2.0 - 1.0;
    var pixel = pixels[index];
    for (var path = view.first; path < view.end; path++) {
        state = permute(index + permute(path + permute(view.seed + 1u)));
        var offset = view.rest;
        var dir = view.rays * vec3(screen.x, -screen.y, 1.0);
        var carried = vec3(1.0);
        for (var bounce = 0u; bounce <= view.bounces; bounce++) {
            let hit = traceWorldFrom(view.eye, offset, dir, 0.0, 1e30);
            if bounce == 0u { pixel.object = select(-1, i32(hit.object), hit.status == WORLD_HIT); }
            pixel.unfinished += u32(hit.status > WORLD_HIT);
            if hit.status != WORLD_HIT { break; }
            pixel.radiance += carried * materials[hit.object].emission;
            carried *= materials[hit.object].albedo;
            offset += hit.t * dir + hit.lift * hit.normal;
            dir = diffuse_direction(hit.normal);
        }
    }
    pixels[index] = pixel;
}
