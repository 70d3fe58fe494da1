// Folds a frame into the running mean, and shows that mean.
@group(0) @binding(0) var frame: texture_2d<f32>;
@group(0) @binding(1) var before: texture_2d<f32>;
@group(0) @binding(2) var<uniform> count: f32;

struct Out { @location(0) shown: vec4f, @location(1) mean: vec4f }

@vertex fn cover(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4(vec2(f32(index & 1u), f32(index >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
}

@fragment fn fold(@builtin(position) at: vec4f) -> Out {
    var mean = textureLoad(frame, vec2u(at.xy), 0);
    if count > 0.0 {
        let old = textureLoad(before, vec2u(at.xy), 0);
        mean = old + (mean - old) / (count + 1.0);
    }
    return Out(mean, mean);
}
