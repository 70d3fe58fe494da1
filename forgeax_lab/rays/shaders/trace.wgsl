// tlas.trace: one ray a thread, from flat arrays.
enable wgpu_ray_query;

struct Batch {
    count: u32,
    flags: u32,
    mask: u32,
    // In floats. A stride of 0 gives every ray the same value.
    origin_stride: u32,
    direction_stride: u32,
    t_min_stride: u32,
    t_max_stride: u32,
}

struct Hit { t: f32, instance: i32, custom_index: i32, geometry: i32, primitive: i32, front_face: u32, barycentrics: vec2f }

@group(0) @binding(0) var<uniform> batch: Batch;
@group(0) @binding(1) var world: acceleration_structure;
@group(0) @binding(2) var<storage, read> origins: array<f32>;
@group(0) @binding(3) var<storage, read> directions: array<f32>;
@group(0) @binding(4) var<storage, read> t_min: array<f32>;
@group(0) @binding(5) var<storage, read> t_max: array<f32>;
@group(0) @binding(6) var<storage, read_write> hits: array<Hit>;

@compute @workgroup_size(64)
fn trace(@builtin(global_invocation_id) id: vec3u) {
    let ray = id.x;
    if ray >= batch.count { return; }
    let o = ray * batch.origin_stride;
    let d = ray * batch.direction_stride;
    var query: ray_query;
    rayQueryInitialize(&query, world, RayDesc(
        batch.flags, batch.mask, t_min[ray * batch.t_min_stride], t_max[ray * batch.t_max_stride],
        vec3(origins[o], origins[o + 1u], origins[o + 2u]), vec3(directions[d], directions[d + 1u], directions[d + 2u]),
    ));
    rayQueryProceed(&query);
    let found = rayQueryGetCommittedIntersection(&query);
    var infinity = 0x7f800000u;  // not a constant expression, which WGSL would refuse
    var hit = Hit(bitcast<f32>(infinity), -1, -1, -1, -1, 0u, vec2(0.0));
    if found.kind != RAY_QUERY_INTERSECTION_NONE {
        hit = Hit(
            found.t, i32(found.instance_index), i32(found.instance_custom_data), i32(found.geometry_index),
            i32(found.primitive_index), u32(found.front_face), found.barycentrics,
        );
    }
    hits[ray] = hit;
}
