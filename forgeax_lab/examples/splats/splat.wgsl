// Plain floats with no padding, so that one buffer serves as storage and as vertices.
struct Splat { position: array<f32, 3>, scale: array<f32, 3>, rotation: array<f32, 4>, color: array<f32, 4> }
