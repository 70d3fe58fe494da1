struct Params { side: f32 }
@group(0) @binding(0) var<uniform> params: Params;

@vertex fn cover(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4(vec2(f32(i & 1u), f32(i >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
}

fn hash(x: u32, y: u32) -> f32 {
    var h = x * 374761393u + y * 668265263u;
    h = (h ^ (h >> 13u)) * 1274126177u;
    return f32(h >> 8u) / 16777216.0;
}

fn noise(p: vec2f) -> f32 {
    let cell = vec2u(floor(p));
    let f = fract(p);
    let u = f * f * (3.0 - 2.0 * f);
    let low = mix(hash(cell.x, cell.y), hash(cell.x + 1u, cell.y), u.x);
    let high = mix(hash(cell.x, cell.y + 1u), hash(cell.x + 1u, cell.y + 1u), u.x);
    return mix(low, high, u.y);
}

fn fbm(start: vec2f) -> f32 {
    var p = start;
    var amplitude = 0.5;
    var sum = 0.0;
    for (var octave = 0; octave < 5; octave++) {
        sum += amplitude * noise(p);
        p *= 2.0;
        amplitude *= 0.5;
    }
    return sum;
}

@fragment fn paint(@builtin(position) at: vec4f) -> @location(0) vec4f {
    let p = at.xy / params.side * 4.0;
    let cloud = fbm(p + 2.0 * fbm(p + 7.0));
    return vec4(mix(vec3(0.2, 0.4, 0.8), vec3(1.0), smoothstep(0.3, 0.8, cloud)), 1.0);
}
