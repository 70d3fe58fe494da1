// The same job as trace.wgsl, on the driver's ray-tracing pipeline.

struct Hit { float t; int instance; int custom_index; int geometry; int primitive; uint front_face; float2 barycentrics; };

RaytracingAccelerationStructure world;
StructuredBuffer<float> origins;
StructuredBuffer<float> directions;
StructuredBuffer<float> t_min;
StructuredBuffer<float> t_max;
RWStructuredBuffer<Hit> hits;
uniform uint any_hit;
uniform uint mask;
uniform uint range_stride;

[shader("raygeneration")]
void generate() {
    uint i = DispatchRaysIndex().x;
    RayDesc ray;
    ray.Origin = float3(origins[3 * i], origins[3 * i + 1], origins[3 * i + 2]);
    ray.Direction = float3(directions[3 * i], directions[3 * i + 1], directions[3 * i + 2]);
    ray.TMin = t_min[i * range_stride];
    ray.TMax = t_max[i * range_stride];
    Hit hit = { asfloat(0x7f800000u), -1, -1, -1, -1, 0, float2(0.0) };
    uint flags = RAY_FLAG_FORCE_OPAQUE | (any_hit != 0 ? RAY_FLAG_ACCEPT_FIRST_HIT_AND_END_SEARCH : 0);
    TraceRay(world, flags, mask, 0, 0, 0, ray, hit);
    hits[i] = hit;
}

[shader("miss")]
void miss(inout Hit hit) {}

[shader("closesthit")]
void closest(inout Hit hit, BuiltInTriangleIntersectionAttributes attributes) {
    hit.t = RayTCurrent();
    hit.instance = InstanceIndex();
    hit.custom_index = InstanceID();
    hit.geometry = GeometryIndex();
    hit.primitive = PrimitiveIndex();
    hit.front_face = HitKind() == HIT_KIND_TRIANGLE_FRONT_FACE ? 1 : 0;
    hit.barycentrics = attributes.barycentrics;
}
