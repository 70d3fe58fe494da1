// `words` ends with the three counts. A report with no site has them in place of a thread. MOST is added to this.
@group(0) @binding(0) var<storage, read> words: array<u32>;
@group(0) @binding(1) var<storage, read_write> report: array<u32, 8>;

@compute @workgroup_size(1)
fn main() {
    let end = arrayLength(&words);
    let counts = vec3(words[end - 3u], words[end - 2u], words[end - 1u]);
    if any(counts > vec3(MOST)) && all(counts > vec3(0u)) && report[3] == 0u {
        report = array(0u, 0u, MOST, 1u, counts.x, counts.y, counts.z, 0u);
    }
}
