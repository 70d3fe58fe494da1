// Which lights reach each cluster, in three dispatches: count, scan, write. The order is fixed, as is what overflows.
const CLUSTERS = 16u * 9u * 64u;
const LANES = 256u;

struct Box { low: vec3i, high: vec3i }
@group(0) @binding(0) var<storage, read> boxes: array<Box>;
@group(0) @binding(1) var<storage, read> lights: array<vec4i>;
@group(0) @binding(2) var<storage, read_write> starts: array<u32>;
@group(0) @binding(3) var<storage, read_write> indices: array<u32>;
var<workgroup> sums: array<u32, LANES>;

fn reaches(light: vec4i, box: Box) -> bool {
    let gap = min(abs(clamp(light.xyz, box.low, box.high) - light.xyz), vec3(light.w + 1));
    return gap.x * gap.x + gap.y * gap.y + gap.z * gap.z <= light.w * light.w;
}

@compute @workgroup_size(64) fn count(@builtin(global_invocation_id) id: vec3u) {
    let box = boxes[id.x];
    var found = 0u;
    for (var light = 0u; light < arrayLength(&lights); light++) {
        found += u32(reaches(lights[light], box));
    }
    starts[id.x + 1u] = found;
}

@compute @workgroup_size(LANES) fn scan(@builtin(local_invocation_index) lane: u32) {
    let first = 1u + lane * (CLUSTERS / LANES);
    var sum = 0u;
    for (var at = first; at < first + CLUSTERS / LANES; at++) { sum += starts[at]; }
    sums[lane] = sum;
    workgroupBarrier();
    sum = 0u;
    for (var before = 0u; before < lane; before++) { sum += sums[before]; }
    for (var at = first; at < first + CLUSTERS / LANES; at++) {
        sum += starts[at];
        starts[at] = sum;
    }
}

@compute @workgroup_size(64) fn list(@builtin(global_invocation_id) id: vec3u) {
    let box = boxes[id.x];
    var at = starts[id.x];
    for (var light = 0u; light < arrayLength(&lights) && at < arrayLength(&indices); light++) {
        if reaches(lights[light], box) {
            indices[at] = light;
            at++;
        }
    }
}
