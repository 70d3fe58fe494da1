// `clipped` is 1 if some of the scene lies outside the grid. `rest` is what rounding took from `origin`.
struct WorldGrid { origin: vec3f, voxel: f32, size: vec3u, clipped: u32, rest: vec3f, max_steps: u32 }
struct WorldSample { distance: f32, object: u32 }  // the distance is in voxels

@group($group) @binding(0) var<uniform> world_grid: WorldGrid;
@group($group) @binding(1) var<storage, read> world_field: array<WorldSample>;

// Less than the 0.45 voxels over which the skin of an open mesh is negative, so no step jumps it.
const WORLD_LEAST_STEP = 0.4;

fn world_address(at: vec3u) -> u32 { return at.x + world_grid.size.x * (at.y + world_grid.size.y * at.z); }

fn world_square(first: u32) -> vec4f {
    let second = first + world_grid.size.x;
    return vec4(
        world_field[first].distance, world_field[first + 1u].distance,
        world_field[second].distance, world_field[second + 1u].distance,
    );
}

// The gradient and the value of the trilinear field.
fn world_sample(at: vec3f) -> vec4f {
    let cell = clamp(floor(at), vec3(0.0), vec3f(world_grid.size - 2u));
    let f = at - cell;
    let low = world_square(world_address(vec3u(cell)));
    let rise = world_square(world_address(vec3u(cell) + vec3(0u, 0u, 1u))) - low;
    let square = low + f.z * rise;
    let weights = vec4(1.0 - f.x, f.x, 1.0 - f.x, f.x) * vec4(1.0 - f.y, 1.0 - f.y, f.y, f.y);
    let across = square.yw - square.xz;
    let up = square.zw - square.xy;
    return vec4(mix(across.x, across.y, f.y), mix(up.x, up.y, f.x), dot(rise, weights), dot(square, weights));
}

fn world_hit(at: vec3f, heading: vec3f, t: f32) -> WorldHit {
    let gradient = world_sample(at).xyz;
    let normal = select(-heading, normalize(gradient), dot(gradient, heading) < -1e-6);
    let nearest = vec3u(clamp(round(at), vec3(0.0), vec3f(world_grid.size - 1u)));
    return WorldHit(WORLD_HIT, t, world_field[world_address(nearest)].object, 0.25 * world_grid.voxel, normal);
}

fn traceWorldFrom(base: vec3f, offset: vec3f, dir: vec3f, t_min: f32, t_max: f32) -> WorldHit {
    let size = world_grid.size;
    if any(size < vec3(2u)) || arrayLength(&world_field) < size.x * size.y * size.z {
        return world_no_hit(WORLD_MISSING_FIELD);
    }
    let bits = max(bitcast<vec3u>(abs(base + offset)), bitcast<vec3u>(abs(dir)));
    let ends = bitcast<vec2u>(abs(vec2(t_min, t_max)));
    if any(bits >= vec3(0x7f800000u)) || any(ends > vec2(0x7f800000u)) || all(dir == vec3(0.0)) || t_min > t_max {
        return world_no_hit(WORLD_MISS);
    }
    let largest = max(abs(dir.x), max(abs(dir.y), abs(dir.z)));
    let heading = normalize(dir / largest);
    let pace = largest * length(dir / largest) / world_grid.voxel;
    // `min` stops a compiler from adding in another order.
    let start = (min(base - world_grid.origin, vec3(3e38)) + (offset - world_grid.rest)) / world_grid.voxel;
    let inverse = 1.0 / select(heading, vec3(1e-20), abs(heading) < vec3(1e-20));
    let near = min(-start * inverse, (vec3f(size - 1u) - start) * inverse);
    let far = max(-start * inverse, (vec3f(size - 1u) - start) * inverse);
    let first = max(max(near.x, near.y), max(near.z, t_min * pace));
    let last = min(min(far.x, far.y), min(far.z, t_max * pace));
    let clipped = world_grid.clipped != 0u;
    if first > last || (clipped && first > t_min * pace) { return world_no_hit(select(WORLD_MISS, WORLD_OUTSIDE_REGION, clipped)); }

    let entry = start + first * heading;
    var gone = 0.0;
    var distance = world_sample(entry).w;
    if distance < 0.0 { return world_no_hit(WORLD_NEGATIVE_START); }
    for (var step = 0u; step < world_grid.max_steps; step++) {
        var ahead = min(gone + max(distance, WORLD_LEAST_STEP), last - first);
        var there = world_sample(entry + ahead * heading).w;
        if there < 0.0 {
            for (var halving = 0; halving < 4; halving++) {
                let middle = (gone + ahead) / 2.0;
                let between = world_sample(entry + middle * heading).w;
                if between < 0.0 { ahead = middle; there = between; } else { gone = middle; distance = between; }
            }
            gone = mix(gone, ahead, distance / (distance - there));
            return world_hit(entry + gone * heading, heading, (first + gone) / pace);
        }
        if ahead >= last - first {
            return world_no_hit(select(WORLD_MISS, WORLD_OUTSIDE_REGION, clipped && last < t_max * pace));
        }
        gone = ahead;
        distance = there;
    }
    return world_no_hit(WORLD_STEP_BUDGET);
}
