@group($group) @binding(0) var world_tlas: acceleration_structure;
@group($group) @binding(1) var<storage, read> world_normals: array<vec3f>;  // a mesh's begin at its custom index

fn traceWorldFrom(base: vec3f, offset: vec3f, dir: vec3f, t_min: f32, t_max: f32) -> WorldHit {
    var query: ray_query;
    rayQueryInitialize(&query, world_tlas, RayDesc(RAY_FLAG_FORCE_OPAQUE, 0xffu, t_min, t_max, base, dir));
    query.offset = offset;
    query.running = query.running && fxrq_is_finite(offset);
    rayQueryProceed(&query);
    let hit = rayQueryGetCommittedIntersection(&query);
    if hit.kind == RAY_QUERY_INTERSECTION_NONE { return world_no_hit(WORLD_MISS); }
    let normal = normalize((world_normals[hit.instance_custom_data + hit.primitive_index] * hit.world_to_object).xyz);
    let start = fxrq_from_anchor(base, offset, query.committed.instance);
    let rounding = 1e-6 * (length(offset) + length(start)) + 1e-5 * abs(hit.t) * length(dir);
    return WorldHit(WORLD_HIT, hit.t, hit.instance_index, rounding, faceForward(normal, dir, normal));
}
