// What `traceWorld(origin, dir, t_min, t_max)` gives. `normal` faces the ray, and the next ray may start at
// `origin + t * dir + lift * normal`.
struct WorldHit { status: u32, t: f32, object: u32, lift: f32, normal: vec3f }

const WORLD_MISS = 0u;
const WORLD_HIT = 1u;
const WORLD_NEGATIVE_START = 2u;
const WORLD_STEP_BUDGET = 3u;
const WORLD_MISSING_FIELD = 4u;
const WORLD_OUTSIDE_REGION = 5u;

// `traceWorldFrom(base, offset, dir, t_min, t_max)` starts at `base + offset` without rounding that sum, as map
// coordinates need. The next ray keeps the base, and adds to the offset.
fn traceWorld(origin: vec3f, dir: vec3f, t_min: f32, t_max: f32) -> WorldHit {
    var hit = traceWorldFrom(origin, vec3(0.0), dir, t_min, t_max);
    if hit.status == WORLD_HIT { hit.lift += 1e-6 * length(origin); }
    return hit;
}

fn world_no_hit(status: u32) -> WorldHit { return WorldHit(status, 0.0, 0u, 0.0, vec3(0.0)); }
