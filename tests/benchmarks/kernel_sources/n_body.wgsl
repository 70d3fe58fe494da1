struct Params { n: u32 }
@group(0) @binding(0) var<storage, read> bodies: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> result: array<vec4f>;
@group(0) @binding(2) var<uniform> params: Params;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if i >= params.n { return; }
    let here = bodies[i].xyz;
    var pull = vec3(0.0);
    for (var j = 0u; j < params.n; j++) {
        let other = bodies[j];  // w is its mass
        let d = other.xyz - here;
        let inverse = inverseSqrt(dot(d, d) + 0.01);
        pull += d * (other.w * inverse * inverse * inverse);
    }
    result[i] = vec4(pull / f32(params.n), 0.0);
}
