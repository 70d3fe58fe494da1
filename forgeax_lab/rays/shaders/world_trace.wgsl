// world.trace: one ray a thread.
struct Ray { base: vec3f, t_min: f32, dir: vec3f, t_max: f32, offset: vec3f }

@group(0) @binding(0) var<storage, read> rays: array<Ray>;
@group(0) @binding(1) var<storage, read_write> hits: array<WorldHit>;

@compute @workgroup_size(64)
fn trace(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&rays) { return; }
    let ray = rays[id.x];
    hits[id.x] = traceWorldFrom(ray.base, ray.offset, ray.dir, ray.t_min, ray.t_max);
}
