struct Params { side: f32 }
@group(0) @binding(0) var<uniform> params: Params;

@vertex fn cover(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4(vec2(f32(i & 1u), f32(i >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
}

fn scene(p: vec3f) -> f32 {
    let ball = length(p - vec3(-0.8, 0.0, 4.0)) - 1.0;
    let q = p - vec3(1.2, -0.5, 3.5);
    let ring = length(vec2(length(q.xz) - 0.7, q.y)) - 0.25;
    return min(min(ball, ring), p.y + 1.0);
}

@fragment fn paint(@builtin(position) at: vec4f) -> @location(0) vec4f {
    let uv = at.xy / params.side * 2.0 - 1.0;
    let direction = normalize(vec3(uv.x, -uv.y, 1.5));
    var t = 0.0;
    for (var i = 0; i < 100; i++) {
        let d = scene(direction * t);
        if d < 0.001 || t > 20.0 { break; }
        t += d;
    }
    if t > 20.0 { return vec4(0.5, 0.7, 0.9, 1.0); }
    let p = direction * t;
    let e = vec2(0.01, 0.0);
    let normal = normalize(vec3(scene(p + e.xyy), scene(p + e.yxy), scene(p + e.yyx)) - scene(p));
    return vec4(vec3(0.1 + 0.9 * max(dot(normal, normalize(vec3(1.0, 2.0, -1.0))), 0.0)), 1.0);
}
