struct Params { side: f32, count: u32 }
struct Light { position: vec4f, colour: vec4f }
@group(0) @binding(0) var<storage, read> lights: array<Light>;
@group(0) @binding(1) var<uniform> params: Params;

@vertex fn cover(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4(vec2(f32(i & 1u), f32(i >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
}

@fragment fn paint(@builtin(position) at: vec4f) -> @location(0) vec4f {
    let p = vec3(at.xy / params.side, 0.0);
    let normal = normalize(vec3(0.3 * sin(p.xy * 40.0), 1.0));
    let view = normalize(vec3(0.5, 0.5, 2.0) - p);
    var colour = vec3(0.0);
    for (var i = 0u; i < params.count; i++) {
        let light = lights[i];
        let offset = light.position.xyz - p;
        let direction = normalize(offset);
        let diffuse = max(dot(normal, direction), 0.0);
        let specular = pow(max(dot(normal, normalize(direction + view)), 0.001), 32.0);
        colour += light.colour.rgb * (diffuse + specular) / (1.0 + 50.0 * dot(offset, offset));
    }
    return vec4(colour / (1.0 + colour), 1.0);
}
