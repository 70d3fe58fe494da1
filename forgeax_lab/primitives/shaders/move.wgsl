// Copies rows of `width` words. A stride may be 0, to repeat one row, or wrap round, to go backwards.
struct Move { count: u32, width: u32, source: u32, source_stride: u32, destination: u32, destination_stride: u32 }

@group(0) @binding(0) var<uniform> job: Move;
@group(0) @binding(1) var<storage, read> source: array<u32>;
@group(0) @binding(2) var<storage, read_write> destination: array<u32>;
@group(0) @binding(3) var<storage, read> picks: array<u32>;

fn place(id: vec3u, groups: vec3u) -> u32 { return id.x + id.y * groups.x * 256u; }

fn move_word(word: u32, source_row: u32, destination_row: u32) {
    let value = source[job.source + source_row * job.source_stride + word];
    destination[job.destination + destination_row * job.destination_stride + word] = value;
}

@compute @workgroup_size(256)
fn copy(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let at = place(id, groups);
    if at < job.count { move_word(at % job.width, at / job.width, at / job.width); }
}

@compute @workgroup_size(256)
fn gather(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let at = place(id, groups);
    if at < job.count { move_word(at % job.width, picks[at / job.width], at / job.width); }
}

// A row whose pick is MOST goes nowhere.
@compute @workgroup_size(256)
fn scatter(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let at = place(id, groups);
    let row = at / job.width;
    if at < job.count && picks[row] != MOST { move_word(at % job.width, row, picks[row]); }
}
