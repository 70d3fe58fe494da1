// From a decoder's raw outputs to splats: each is put through the function that keeps it in range.
@group(0) @binding(0) var<storage, read> position: array<f32>;
@group(0) @binding(1) var<storage, read> log_scale: array<f32>;
@group(0) @binding(2) var<storage, read> rotation: array<vec4f>;
@group(0) @binding(3) var<storage, read> color_logit: array<vec4f>;
@group(0) @binding(4) var<storage, read_write> splats: array<Splat>;

@compute @workgroup_size(256) fn lift(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&splats) { return; }
    let at = 3u * id.x;
    let q = normalize(rotation[id.x]);
    let c = 1.0 / (1.0 + exp(-color_logit[id.x]));
    splats[id.x] = Splat(
        array(position[at], position[at + 1u], position[at + 2u]),
        array(exp(log_scale[at]), exp(log_scale[at + 1u]), exp(log_scale[at + 2u])),
        array(q.x, q.y, q.z, q.w),
        array(c.r, c.g, c.b, c.a),
    );
}
