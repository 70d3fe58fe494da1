// Ray queries as plain WGSL. This is appended to a shader that enables wgpu_ray_query, which also gets `fxrq_arena`.
// rays/format.py describes what lies in the arena.

// `start` is the root, or the only instance, whose own root has the same box.
struct acceleration_structure { root: u32, items: u32, inactive: u32, start: u32 }

struct RayDesc { flags: u32, cull_mask: u32, t_min: f32, t_max: f32, origin: vec3f, dir: vec3f }

struct RayIntersection {
    kind: u32,
    t: f32,
    instance_custom_data: u32,
    instance_index: u32,
    sbt_record_offset: u32,
    geometry_index: u32,
    primitive_index: u32,
    barycentrics: vec2f,
    front_face: bool,
    object_to_world: mat4x3f,
    world_to_object: mat4x3f,
}

const RAY_FLAG_NONE = 0u;
const RAY_FLAG_FORCE_OPAQUE = 1u;
const RAY_FLAG_FORCE_NO_OPAQUE = 2u;
const RAY_FLAG_TERMINATE_ON_FIRST_HIT = 4u;
const RAY_FLAG_SKIP_CLOSEST_HIT_SHADER = 8u;
const RAY_FLAG_CULL_BACK_FACING = 0x10u;
const RAY_FLAG_CULL_FRONT_FACING = 0x20u;
const RAY_FLAG_CULL_OPAQUE = 0x40u;
const RAY_FLAG_CULL_NO_OPAQUE = 0x80u;
const RAY_FLAG_SKIP_TRIANGLES = 0x100u;
const RAY_FLAG_SKIP_AABBS = 0x200u;
const RAY_QUERY_INTERSECTION_NONE = 0u;
const RAY_QUERY_INTERSECTION_TRIANGLE = 1u;
const RAY_QUERY_INTERSECTION_GENERATED = 2u;
const RAY_QUERY_INTERSECTION_AABB = 3u;

// A reference is an arena address with its kind in the top bits. 0 refers to nothing.
const FXRQ_TRIANGLE = 0x80000000u;
const FXRQ_INSTANCE = 0x40000000u;
const FXRQ_ADDRESS = 0x3fffffffu;
const FXRQ_EMPTY = 0x40000000u;  // what an empty stack gives
const FXRQ_LEAVE = 0x40000001u;  // what the marker below an instance's entries gives
const FXRQ_MISS = 0xffffffffu;

struct fxrq_Hit { t: f32, uv: vec2f, triangle: u32, instance: u32, front: bool }

// Where a traversal is. `order` lists the children of `node` that are still to come: two bits each, the nearest lowest,
// under a leading 1. The stack has one such pair for each level that has any left, and lives in registers. When it is
// full its oldest entry is `lost`, and is later worked out again from the parents, so no tree is too deep for it.
struct fxrq_Walk { node: u32, order: u32, newer: vec4u, older: vec4u, lost: bool }

struct ray_query {
    ray: RayDesc,
    offset: vec3f,  // of the ray's start from its origin, for a start that one vec3f cannot hold
    committed: fxrq_Hit,
    candidate: fxrq_Hit,
    walk: fxrq_Walk,
    next: u32,
    instance: u32,
    outer: u32,  // the TLAS's entry, while an instance is being searched
    running: bool,
    steps: u32,
}

// A ray in the space of one level, with what the box and triangle tests need.
struct fxrq_Ray { origin: vec3f, inverse: vec3f, shear: vec3f, along_x: bool, along_y: bool }

fn fxrq_floats(address: u32) -> vec4f { return bitcast<vec4f>(fxrq_arena[address]); }

fn fxrq_is_finite(v: vec3f) -> bool { return all((bitcast<vec3u>(v) & vec3(0x7f800000u)) != vec3(0x7f800000u)); }

fn fxrq_is_nan(x: f32) -> bool { return (bitcast<u32>(x) & 0x7fffffffu) > 0x7f800000u; }

// Rotates the axes so that z is the one along which the ray runs most.
fn fxrq_turn(v: vec3f, along_x: bool, along_y: bool) -> vec3f {
    return select(select(v, v.zxy, along_y), v.yzx, along_x);
}

// A ray's start, measured from an instance's anchor. Large numbers cancel first, which keeps far scenes precise, and
// `min` stops a compiler from adding in another order.
fn fxrq_from_anchor(origin: vec3f, offset: vec3f, instance: u32) -> vec3f {
    let anchor = vec3(fxrq_floats(instance + 1u).w, fxrq_floats(instance + 2u).w, fxrq_floats(instance + 3u).w);
    return min(origin - anchor, vec3(3e38)) + (offset - fxrq_floats(instance + 7u).xyz);
}

fn fxrq_ray(desc: RayDesc, offset: vec3f, instance: u32) -> fxrq_Ray {
    var origin = desc.origin + offset;
    var dir = desc.dir;
    if instance != 0u {
        let x = fxrq_floats(instance + 1u);
        let y = fxrq_floats(instance + 2u);
        let z = fxrq_floats(instance + 3u);
        let moved = fxrq_from_anchor(desc.origin, offset, instance);
        origin = vec3(dot(x.xyz, moved), dot(y.xyz, moved), dot(z.xyz, moved));
        dir = vec3(dot(x.xyz, dir), dot(y.xyz, dir), dot(z.xyz, dir));
    }
    let size = abs(dir);
    let along_x = size.x > size.y && size.x > size.z;
    let along_y = !along_x && size.y > size.z;
    let turned = fxrq_turn(dir, along_x, along_y);
    let least = max(abs(turned.z) * 1e-18, 1e-37);
    let inverse = 1.0 / select(dir, vec3(least), size < vec3(least));
    return fxrq_Ray(origin, inverse, vec3(-turned.xy, 1.0) / turned.z, along_x, along_y);
}

// The distances to four planes, as integers, which compare faster. Among negative distances the order is reversed, which
// only widens a box. Each byte becomes 1024 more as the mantissa of a half, and so converts faster than an integer.
fn fxrq_reach(bytes: u32, step: f32, start: f32) -> vec4i {
    let even = unpack2x16float((bytes & 0x00ff00ffu) | 0x64006400u);
    let odd = unpack2x16float(((bytes >> 8u) & 0x00ff00ffu) | 0x64006400u);
    return bitcast<vec4i>(fma(vec4(even.x, odd.x, even.y, odd.y), vec4(step), vec4(start)));
}

// The order in which the ray meets a node's children.
// Boxes are 8-bit steps from the node's corner (Ylitie, Karras and Laine 2017, "Efficient Incoherent Ray Traversal on
// GPUs Through Compressed Wide BVHs"), and exits are widened for rounding (Ize 2013, "Robust BVH Ray Traversal").
fn fxrq_order(ray: fxrq_Ray, node: u32, t_min: f32, t_max: f32, any_order: bool) -> u32 {
    let frame = fxrq_arena[node];
    let low = fxrq_arena[node + 1u].xyz;
    let high = fxrq_arena[node + 2u].xyz;
    let step = bitcast<vec3f>((vec3(frame.w) << vec3(21u, 11u, 1u)) & vec3(0x7fe00000u)) * ray.inverse;
    let start = fma(step, vec3(-1024.0), (bitcast<vec3f>(frame.xyz) - ray.origin) * ray.inverse);
    let backwards = ray.inverse < vec3(0.0);
    let near = select(low, high, backwards);
    let far = select(high, low, backwards);
    let enter = max(
        max(max(fxrq_reach(near.x, step.x, start.x), fxrq_reach(near.y, step.y, start.y)), fxrq_reach(near.z, step.z, start.z)),
        vec4(bitcast<i32>(t_min)),
    );
    let leave = bitcast<vec4f>(min(
        min(min(fxrq_reach(far.x, step.x, start.x), fxrq_reach(far.y, step.y, start.y)), fxrq_reach(far.z, step.z, start.z)),
        vec4(bitcast<i32>(t_max)),
    ));
    let met = bitcast<vec4f>(enter) <= fma(abs(leave), vec4(1e-6), leave);
    if any_order {
        var order = select(1u, 7u, met.w);
        order = select(order, order * 4u + 2u, met.z);
        order = select(order, order * 4u + 1u, met.y);
        return select(order, order * 4u, met.x);
    }
    // The distance with the child's number in its last bits, so that no two keys are equal.
    let keys = select(vec4(FXRQ_MISS), (bitcast<vec4u>(enter) & vec4(0x7ffffffcu)) | vec4(0u, 1u, 2u, 3u), met);
    let less = min(keys.xz, keys.yw);
    let more = max(keys.xz, keys.yw);
    let inner = vec2(max(less.x, less.y), min(more.x, more.y));
    let sorted = vec4(min(less.x, less.y), min(inner.x, inner.y), max(inner.x, inner.y), max(more.x, more.y));
    let slots = (sorted & vec4(3u)) << vec4(0u, 2u, 4u, 6u);
    let misses = keys >> vec4(31u);
    let end = 0x100u >> (2u * (misses.x + misses.y + misses.z + misses.w));
    return ((slots.x | slots.y | slots.z | slots.w) & (end - 1u)) | end;
}

// What is left of an order after one of the children in it.
fn fxrq_after(order: u32, node: u32, child: u32) -> u32 {
    let slot = select(vec4(0u), vec4(0u, 0x55u, 0xaau, 0xffu), fxrq_arena[node + 3u] == vec4(child));
    let differing = order ^ (slot.x | slot.y | slot.z | slot.w);
    return order >> (firstTrailingBit(~(differing | (differing >> 1u)) & 0x55u) + 2u);
}

fn fxrq_push(walk: ptr<function, fxrq_Walk>, entry: u32) {
    (*walk).lost = (*walk).lost || (*walk).older.w != 0u;
    (*walk).older = vec4((*walk).newer.w, (*walk).older.xyz);
    (*walk).newer = vec4(entry, (*walk).newer.xyz);
}

fn fxrq_entry(walk: fxrq_Walk) -> u32 { return (walk.node << 5u) | walk.order; }

fn fxrq_resume(walk: ptr<function, fxrq_Walk>, entry: u32) {
    (*walk).node = select((*walk).node, (entry >> 7u) << 2u, entry > 1u);
    (*walk).order = entry & 0x7fu;
}

// The next child to visit, or FXRQ_EMPTY or FXRQ_LEAVE.
fn fxrq_advance(walk: ptr<function, fxrq_Walk>) -> u32 {
    if (*walk).order <= 1u {
        fxrq_resume(walk, (*walk).newer.x);
        (*walk).newer = vec4((*walk).newer.yzw, (*walk).older.x);
        (*walk).older = vec4((*walk).older.yzw, 0u);
    }
    let order = (*walk).order;
    (*walk).order = order >> 2u;
    return select(FXRQ_EMPTY | order, fxrq_arena[(*walk).node + 3u][order & 3u], order > 1u);
}

fn fxrq_project(ray: fxrq_Ray, vertex: vec3f) -> vec3f {
    let p = fxrq_turn(vertex - ray.origin, ray.along_x, ray.along_y);
    return vec3(fma(ray.shear.xy, p.zz, p.xy), p.z);
}

// Woop, Benthin and Wald 2013, "Watertight Ray/Triangle Intersection". The side of each edge comes from comparing two
// rounded products, which a compiler cannot fuse, so the triangles on both sides agree. A ray exactly on an edge hits
// both if they are opaque. Otherwise it would be reported twice, so it counts as moved a little up and to the right.
fn fxrq_triangle(ray: fxrq_Ray, address: u32, instance: u32, third: vec3f, opaque: bool) -> fxrq_Hit {
    let a = fxrq_project(ray, fxrq_floats(address).xyz);
    let b = fxrq_project(ray, fxrq_floats(address + 1u).xyz);
    let c = fxrq_project(ray, third);
    let x = vec3(b.x, c.x, a.x);
    let y = vec3(b.y, c.y, a.y);
    let p = x.yzx * y;
    let q = y.yzx * x;
    let positive = any(p > q);
    var inside = positive != any(p < q);
    if !opaque {
        let nudged = select(x > x.yzx, y.yzx > y, y.yzx != y);
        inside = inside && all((p != q) | (nudged == vec3(positive)));
    }
    if !inside { return fxrq_Hit(); }
    let weights = abs(p - q);
    let uv = weights.yz / (weights.x + weights.y + weights.z);
    let t = (a.z + dot(uv, vec2(b.z, c.z) - a.z)) * ray.shear.z;
    return fxrq_Hit(t, uv, address, instance, positive == (ray.shear.z > 0.0));
}

fn fxrq_commit(rq: ptr<function, ray_query>, hit: fxrq_Hit) {
    (*rq).committed = hit;
    (*rq).ray.t_max = hit.t;
    (*rq).running = (*rq).running && ((*rq).ray.flags & RAY_FLAG_TERMINATE_ON_FIRST_HIT) == 0u;
}

fn rayQueryInitialize(rq: ptr<function, ray_query>, structure: acceleration_structure, desc: RayDesc) {
    let sound = fxrq_is_finite(desc.origin) && fxrq_is_finite(desc.dir) && any(desc.dir != vec3(0.0))
        && !fxrq_is_nan(desc.t_min) && !fxrq_is_nan(desc.t_max) && (desc.flags & RAY_FLAG_SKIP_TRIANGLES) == 0u;
    (*rq).ray = desc;
    (*rq).offset = vec3(0.0);
    (*rq).ray.t_max = min(desc.t_max, 1e38);
    (*rq).committed.triangle = 0u;
    (*rq).candidate.triangle = 0u;
    (*rq).walk = fxrq_Walk(structure.root, 1u, vec4(0u), vec4(0u), false);
    (*rq).next = structure.start;
    (*rq).instance = 0u;
    (*rq).running = sound;
    (*rq).steps = 0u;
}

fn rayQueryProceed(rq: ptr<function, ray_query>) -> bool {
    var walk = (*rq).walk;
    var next = (*rq).next;
    var ray = fxrq_ray((*rq).ray, (*rq).offset, (*rq).instance);
    var after = 0u;
    let flags = (*rq).ray.flags;
    (*rq).candidate.triangle = 0u;

    while (*rq).running && (*rq).candidate.triangle == 0u {
        if next - 1u < FXRQ_ADDRESS {
            // Climbing back from `after`, the order must still have that child in it, however near the hit now is.
            let t_max = select(1e38, (*rq).ray.t_max, after == 0u);
            var order = fxrq_order(ray, next, (*rq).ray.t_min, t_max, (flags & RAY_FLAG_TERMINATE_ON_FIRST_HIT) != 0u);
            if after != 0u { order = fxrq_after(order, next, after); }
            if order > 1u || walk.order <= 1u {
                if walk.order > 1u { fxrq_push(&walk, fxrq_entry(walk)); }
                walk.node = next;
                walk.order = order;
            }
            after = 0u;
            next = fxrq_advance(&walk);
            (*rq).steps++;
        }
        if next - 1u < FXRQ_ADDRESS { continue; }

        let address = next & FXRQ_ADDRESS;
        if next >= FXRQ_TRIANGLE {
            let third = fxrq_arena[address + 2u];
            let opaque = (flags & RAY_FLAG_FORCE_OPAQUE) != 0u || (third.w != 0u && (flags & RAY_FLAG_FORCE_NO_OPAQUE) == 0u);
            let hit = fxrq_triangle(ray, address, (*rq).instance, bitcast<vec3f>(third.xyz), opaque);
            let culled = select(RAY_FLAG_CULL_BACK_FACING, RAY_FLAG_CULL_FRONT_FACING, hit.front)
                | select(RAY_FLAG_CULL_NO_OPAQUE, RAY_FLAG_CULL_OPAQUE, opaque);
            if hit.triangle != 0u && hit.t >= (*rq).ray.t_min && hit.t <= (*rq).ray.t_max && (flags & culled) == 0u {
                if opaque { fxrq_commit(rq, hit); } else { (*rq).candidate = hit; }
            }
            (*rq).steps++;
        } else if next != 0u {
            var instance = 0u;
            var enter = 0u;
            if next > FXRQ_LEAVE {
                let record = fxrq_arena[address];
                if ((record.y >> 24u) & (*rq).ray.cull_mask) != 0u {
                    (*rq).outer = fxrq_entry(walk);
                    fxrq_push(&walk, 1u);
                    instance = address;
                    enter = record.x;
                    walk.order = 1u;
                }
            } else {
                if next == FXRQ_EMPTY && walk.lost { enter = fxrq_arena[walk.node + 2u].w; }
                if enter != 0u {
                    after = walk.node;
                    instance = (*rq).instance;
                } else {
                    fxrq_resume(&walk, (*rq).outer);
                    (*rq).running = (*rq).instance != 0u && (walk.order > 1u || walk.newer.x != 0u || walk.lost);
                }
            }
            if instance != (*rq).instance && (*rq).running {
                (*rq).instance = instance;
                ray = fxrq_ray((*rq).ray, (*rq).offset, instance);
            }
            if enter != 0u {
                next = enter;
                continue;
            }
        }
        next = fxrq_advance(&walk);
    }
    (*rq).walk = walk;
    (*rq).next = next;
    return (*rq).candidate.triangle != 0u;
}

fn rayQueryTerminate(rq: ptr<function, ray_query>) { (*rq).running = false; }

fn rayQueryConfirmIntersection(rq: ptr<function, ray_query>) {
    if (*rq).candidate.triangle != 0u { fxrq_commit(rq, (*rq).candidate); }
}

fn fxrq_intersection(hit: fxrq_Hit) -> RayIntersection {
    var found: RayIntersection;
    if hit.triangle != 0u {
        let record = fxrq_arena[hit.instance];
        let inverse = transpose(mat3x4f(fxrq_floats(hit.instance + 1u), fxrq_floats(hit.instance + 2u), fxrq_floats(hit.instance + 3u)));
        let linear = mat3x3f(inverse[0], inverse[1], inverse[2]);
        found.kind = RAY_QUERY_INTERSECTION_TRIANGLE;
        found.t = hit.t;
        found.instance_custom_data = record.y & 0xffffffu;
        found.instance_index = record.z;
        found.primitive_index = fxrq_arena[hit.triangle].w;
        found.geometry_index = fxrq_arena[hit.triangle + 1u].w;
        found.barycentrics = hit.uv;
        found.front_face = hit.front;
        found.object_to_world = transpose(mat3x4f(fxrq_floats(hit.instance + 4u), fxrq_floats(hit.instance + 5u), fxrq_floats(hit.instance + 6u)));
        found.world_to_object = mat4x3f(linear[0], linear[1], linear[2], -(linear * found.object_to_world[3]));
    }
    return found;
}

fn rayQueryGetCommittedIntersection(rq: ptr<function, ray_query>) -> RayIntersection {
    return fxrq_intersection((*rq).committed);
}

fn rayQueryGetCandidateIntersection(rq: ptr<function, ray_query>) -> RayIntersection {
    return fxrq_intersection((*rq).candidate);
}
