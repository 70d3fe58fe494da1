
struct FxFrame {
    eye: vec3f,     // the orbit camera's place
    time: f32,
    rays: mat3x3f,  // takes (x, y, 1), each from -1 to 1 with y up, to a direction from the eye
    size: vec2f,
    pointer: vec2f,
    dt: f32,
    index: u32,
    sample: u32,
    down: u32,
}
