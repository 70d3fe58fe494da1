// Ray queries as plain WGSL. This is appended to a shader that enables wgpu_ray_query, which also gets `fxrq_arena`.
// rays/format.py describes what lies in the arena.

struct acceleration_structure { root: u32 }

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

// A reference is an arena address with its kind in the top bits. 0 refers to nothing, and ends the traversal.
const FXRQ_TRIANGLE = 0x80000000u;
const FXRQ_INSTANCE = 0x40000000u;
const FXRQ_ADDRESS = 0x3fffffffu;
const FXRQ_LEAVE = 0x40000000u;  // on the stack, below the nodes of an instance

struct fxrq_Hit { t: f32, uv: vec2f, triangle: u32, instance: u32, front: bool }

struct ray_query {
    ray: RayDesc,
    committed: fxrq_Hit,
    candidate: fxrq_Hit,
    next: u32,
    instance: u32,
    top: u32,
    // A tree over distinct 64-bit keys is at most 64 deep. Two of them and two markers cannot overflow this.
    stack: array<u32, 130>,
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

fn fxrq_ray(desc: RayDesc, instance: u32) -> fxrq_Ray {
    var origin = desc.origin;
    var dir = desc.dir;
    if instance != 0u {
        // Rows of the inverse, with the translation beside them. Subtracting it first keeps far scenes precise.
        let x = fxrq_floats(instance + 1u);
        let y = fxrq_floats(instance + 2u);
        let z = fxrq_floats(instance + 3u);
        let moved = origin - vec3(x.w, y.w, z.w);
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

// Where the ray enters and leaves a box. The exit is widened for rounding (Ize 2013, "Robust BVH Ray Traversal").
fn fxrq_box(ray: fxrq_Ray, low: vec3f, high: vec3f, t_min: f32, t_max: f32) -> vec2f {
    let backwards = ray.inverse < vec3(0.0);
    let near = (select(low, high, backwards) - ray.origin) * ray.inverse;
    let far = (select(high, low, backwards) - ray.origin) * ray.inverse;
    let leave = min(min(far.x, far.y), min(far.z, t_max));
    return vec2(max(max(near.x, near.y), max(near.z, t_min)), fma(abs(leave), 1e-6, leave));
}

fn fxrq_project(ray: fxrq_Ray, vertex: vec3f) -> vec3f {
    let p = fxrq_turn(vertex - ray.origin, ray.along_x, ray.along_y);
    return vec3(fma(ray.shear.xy, p.zz, p.xy), p.z);
}

fn rayQueryInitialize(rq: ptr<function, ray_query>, structure: acceleration_structure, desc: RayDesc) {
    let sound = fxrq_is_finite(desc.origin) && fxrq_is_finite(desc.dir) && any(desc.dir != vec3(0.0))
        && !fxrq_is_nan(desc.t_min) && !fxrq_is_nan(desc.t_max) && (desc.flags & RAY_FLAG_SKIP_TRIANGLES) == 0u;
    (*rq).ray = desc;
    (*rq).ray.t_max = min(desc.t_max, 1e38);
    (*rq).committed.triangle = 0u;
    (*rq).candidate.triangle = 0u;
    (*rq).next = select(0u, structure.root, sound);
    (*rq).instance = 0u;
    (*rq).top = 1u;  // stack[0] stays 0
}

fn rayQueryProceed(rq: ptr<function, ray_query>) -> bool {
    var desc = (*rq).ray;
    var next = (*rq).next;
    var instance = (*rq).instance;
    var top = (*rq).top;
    var ray = fxrq_ray(desc, instance);
    var paused = false;
    (*rq).candidate.triangle = 0u;

    while next != 0u && !paused {
        while next - 1u < FXRQ_ADDRESS {
            let a = fxrq_arena[next];
            let b = fxrq_arena[next + 1u];
            let left = fxrq_box(ray, bitcast<vec3f>(a.xyz), bitcast<vec3f>(b.xyz), desc.t_min, desc.t_max);
            let right = fxrq_box(ray, fxrq_floats(next + 2u).xyz, fxrq_floats(next + 3u).xyz, desc.t_min, desc.t_max);
            let hit_left = left.x <= left.y;
            let hit_right = right.x <= right.y;
            let left_first = hit_left && (!hit_right || left.x <= right.x);
            next = select(b.w, a.w, left_first);
            if hit_left && hit_right {
                (*rq).stack[top] = select(a.w, b.w, left_first);
                top++;
            } else if !hit_left && !hit_right {
                top--;
                next = (*rq).stack[top];
            }
        }

        let address = next & FXRQ_ADDRESS;
        if next >= FXRQ_TRIANGLE {
            // Woop, Benthin and Wald 2013, "Watertight Ray/Triangle Intersection". Each edge's side comes from
            // comparing two rounded products, which a compiler cannot fuse, so both neighbours agree on it.
            let third = fxrq_arena[address + 2u];
            let a = fxrq_project(ray, fxrq_floats(address).xyz);
            let b = fxrq_project(ray, fxrq_floats(address + 1u).xyz);
            let c = fxrq_project(ray, bitcast<vec3f>(third.xyz));
            let p = vec3(c.x, a.x, b.x) * vec3(b.y, c.y, a.y);
            let q = vec3(c.y, a.y, b.y) * vec3(b.x, c.x, a.x);
            if any(p > q) != any(p < q) {
                let weights = abs(p - q);
                let scaled = weights / (weights.x + weights.y + weights.z);
                let t = (a.z + dot(scaled.yz, vec2(b.z, c.z) - a.z)) * ray.shear.z;
                let front = any(p > q) == (ray.shear.z > 0.0);
                let opaque = (desc.flags & RAY_FLAG_FORCE_OPAQUE) != 0u
                    || (third.w != 0u && (desc.flags & RAY_FLAG_FORCE_NO_OPAQUE) == 0u);
                let culled = select(RAY_FLAG_CULL_BACK_FACING, RAY_FLAG_CULL_FRONT_FACING, front)
                    | select(RAY_FLAG_CULL_NO_OPAQUE, RAY_FLAG_CULL_OPAQUE, opaque);
                if t >= desc.t_min && t <= desc.t_max && (desc.flags & culled) == 0u {
                    let hit = fxrq_Hit(t, scaled.yz, address, instance, front);
                    if opaque {
                        (*rq).committed = hit;
                        desc.t_max = t;
                        top = select(top, 1u, (desc.flags & RAY_FLAG_TERMINATE_ON_FIRST_HIT) != 0u);
                    } else {
                        (*rq).candidate = hit;
                        paused = true;
                    }
                }
            }
        } else if next != 0u {
            let record = fxrq_arena[address];
            if address == 0u || ((record.y >> 24u) & desc.cull_mask) != 0u {
                instance = address;
                ray = fxrq_ray(desc, instance);
                if address != 0u {
                    (*rq).stack[top] = FXRQ_LEAVE;
                    top++;
                    next = record.x;
                    continue;
                }
            }
        }
        if next != 0u {
            top--;
            next = (*rq).stack[top];
        }
    }
    (*rq).ray.t_max = desc.t_max;
    (*rq).next = next;
    (*rq).instance = instance;
    (*rq).top = top;
    return paused;
}

fn rayQueryTerminate(rq: ptr<function, ray_query>) { (*rq).next = 0u; }

fn rayQueryConfirmIntersection(rq: ptr<function, ray_query>) {
    if (*rq).candidate.triangle != 0u {
        (*rq).committed = (*rq).candidate;
        (*rq).ray.t_max = (*rq).candidate.t;
        if ((*rq).ray.flags & RAY_FLAG_TERMINATE_ON_FIRST_HIT) != 0u {
            rayQueryTerminate(rq);
        }
    }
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
        found.world_to_object = mat4x3f(linear[0], linear[1], linear[2], -(linear * inverse[3]));
    }
    return found;
}

fn rayQueryGetCommittedIntersection(rq: ptr<function, ray_query>) -> RayIntersection {
    return fxrq_intersection((*rq).committed);
}

fn rayQueryGetCandidateIntersection(rq: ptr<function, ray_query>) -> RayIntersection {
    return fxrq_intersection((*rq).candidate);
}
