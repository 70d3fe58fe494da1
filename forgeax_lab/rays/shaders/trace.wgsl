// tlas.trace: one ray a thread, from flat arrays.
enable wgpu_ray_query;

struct Batch {
    count: u32,
    mask: u32,
    // In floats. A stride of 0 gives every ray the same value.
    origin_stride: u32,
    direction_stride: u32,
    t_min_stride: u32,
    t_max_stride: u32,
}

struct Hit { t: f32, instance: i32, custom_index: i32, geometry: i32, primitive: i32, front_face: u32, barycentrics: vec2f }

override any_hit = false;  // a constant, so that the compiler leaves the other kind of traversal out
override split = false;  // whether each origin is followed by what rounding took from it

@group(0) @binding(0) var<uniform> batch: Batch;
@group(0) @binding(1) var world: acceleration_structure;
@group(0) @binding(2) var<storage, read> origins: array<f32>;
@group(0) @binding(3) var<storage, read> directions: array<f32>;
@group(0) @binding(4) var<storage, read> t_min: array<f32>;
@group(0) @binding(5) var<storage, read> t_max: array<f32>;
@group(0) @binding(6) var<storage, read_write> hits: array<Hit>;
@group(0) @binding(7) var<storage, read_write> counts: array<u32>;
@group(0) @binding(8) var<storage, read> starts: array<u32>;  // where each ray's hits go, and then their end

fn begin(query: ptr<function, ray_query>, ray: u32, flags: u32) {
    let o = ray * batch.origin_stride;
    let d = ray * batch.direction_stride;
    rayQueryInitialize(query, world, RayDesc(
        flags, batch.mask, t_min[ray * batch.t_min_stride], t_max[ray * batch.t_max_stride],
        vec3(origins[o], origins[o + 1u], origins[o + 2u]), vec3(directions[d], directions[d + 1u], directions[d + 2u]),
    ));
    if split { (*query).offset = vec3(origins[o + 3u], origins[o + 4u], origins[o + 5u]); }
}

fn search(query: ptr<function, ray_query>, ray: u32) {
    begin(query, ray, RAY_FLAG_FORCE_OPAQUE | select(0u, RAY_FLAG_TERMINATE_ON_FIRST_HIT, any_hit));
    rayQueryProceed(query);
}

fn row(found: RayIntersection) -> Hit {
    var infinity = 0x7f800000u;  // not a constant expression, which WGSL would refuse
    if found.kind == RAY_QUERY_INTERSECTION_NONE { return Hit(bitcast<f32>(infinity), -1, -1, -1, -1, 0u, vec2(0.0)); }
    return Hit(
        found.t, i32(found.instance_index), i32(found.instance_custom_data), i32(found.geometry_index),
        i32(found.primitive_index), u32(found.front_face), found.barycentrics,
    );
}

@compute @workgroup_size(64)
fn trace(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= batch.count { return; }
    var query: ray_query;
    search(&query, id.x);
    hits[id.x] = row(rayQueryGetCommittedIntersection(&query));
}

@compute @workgroup_size(64)
fn steps(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= batch.count { return; }
    var query: ray_query;
    search(&query, id.x);
    counts[id.x] = query.steps;
}

// Counts each ray's hits, and stores as many as `starts` leaves room for: none the first time, and all the second.
@compute @workgroup_size(64)
fn every_hit(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= batch.count { return; }
    var query: ray_query;
    var place = starts[id.x];
    begin(&query, id.x, RAY_FLAG_FORCE_NO_OPAQUE);
    for (; rayQueryProceed(&query); place++) {
        if place < starts[id.x + 1u] { hits[place] = row(rayQueryGetCandidateIntersection(&query)); }
    }
    counts[id.x] = place - starts[id.x];
}
