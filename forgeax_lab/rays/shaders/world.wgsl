// What `traceWorld(origin, dir, t_min, t_max)` gives. `normal` faces the ray, and the next ray may start at
// `origin + t * dir + lift * normal`.
struct WorldHit { status: u32, t: f32, object: u32, lift: f32, normal: vec3f }

const WORLD_MISS = 0u;
const WORLD_HIT = 1u;
const WORLD_NEGATIVE_START = 2u;
const WORLD_STEP_BUDGET = 3u;
const WORLD_MISSING_FIELD = 4u;
const WORLD_OUTSIDE_REGION = 5u;

fn world_no_hit(status: u32) -> WorldHit { return WorldHit(status, 0.0, 0u, 0.0, vec3(0.0)); }
