struct Params { side: f32 }
@group(0) @binding(0) var<uniform> params: Params;

// Each instance covers the picture, behind the one before it.
@vertex fn cover(@builtin(vertex_index) i: u32, @builtin(instance_index) layer: u32) -> @builtin(position) vec4f {
    return vec4(vec2(f32(i & 1u), f32(i >> 1u)) * 4.0 - 1.0, 0.1 + 0.05 * f32(layer), 1.0);
}

@fragment fn paint(@builtin(position) at: vec4f) -> @location(0) vec4f {
    var p = vec3(at.xy / params.side * 6.0, at.z);
    var clear = 1.0;
    var colour = vec3(0.0);
    while clear > 0.02 {  // through fog, until it hides the rest
        let density = 0.07 + 0.05 * sin(p.x + p.z) * cos(p.y - p.z);
        colour += clear * density * vec3(1.0, 8.0 * density, fract(p.z));
        clear *= 1.0 - density;
        p.z += 0.05;
    }
    return vec4(colour, 1.0);
}
