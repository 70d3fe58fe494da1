struct Quad { box: vec4f, color: vec4f, depth: f32 }
@group(0) @binding(0) var<uniform> quad: Quad;
@group(0) @binding(1) var image: texture_2d<f32>;
@group(0) @binding(2) var smoothly: sampler;

struct Out { @builtin(position) at: vec4f, @location(0) uv: vec2f, @location(1) color: vec4f }

@vertex fn corner(@builtin(vertex_index) index: u32) -> Out {
    let uv = mix(quad.box.xy, quad.box.zw, vec2(f32(index & 1u), f32(index >> 1u)));
    return Out(vec4(uv * vec2(2.0, -2.0) + vec2(-1.0, 1.0), quad.depth, 1.0), uv, quad.color);
}

@fragment fn plain(in: Out) -> @location(0) vec4f {
    return in.color;
}

@fragment fn ramp(in: Out) -> @location(0) vec4f {
    return vec4(in.uv, 0.0, 1.0) * in.color;
}

@fragment fn sampled(in: Out) -> @location(0) vec4f {
    return textureSample(image, smoothly, in.uv);
}

// A ball seen from +z. The quad's colour is the direction to the light, and the specular exponent.
fn ball(uv: vec2f) -> vec3f {
    let p = (uv * 2.0 - 1.0) * vec2(1.0, -1.0);
    return vec3(p, sqrt(max(1.0 - dot(p, p), 0.0)));
}

@fragment fn diffuse(in: Out) -> @location(0) vec4f {
    let normal = ball(in.uv);
    return vec4(vec3(0.9, 0.5, 0.2) * max(dot(normal, normalize(in.color.xyz)), 0.0) * f32(normal.z > 0.0), 1.0);
}

@fragment fn specular(in: Out) -> @location(0) vec4f {
    let normal = ball(in.uv);
    let halfway = normalize(normalize(in.color.xyz) + vec3(0.0, 0.0, 1.0));
    return vec4(vec3(pow(max(dot(normal, halfway), 1e-6), in.color.w) * f32(normal.z > 0.0)), 1.0);
}
