// Counts the steps of a loop whose length the compiler cannot know.
@group(0) @binding(0) var<storage, read_write> steps: array<u32, 3>;

@compute @workgroup_size(1)
fn main() {
    var count = 0u;
    var mix = 1u;
    for (; count < steps[0] && mix != 0u; count++) {
        mix = (mix * 1664525u) | 1u;
    }
    steps[1] = count;
    steps[2] = mix;
}
