// What the kernels use of subgroups. no_subgroups.wgsl has the same names.
enable subgroups;

struct Lane {
    @builtin(local_invocation_index) thread: u32,
    @builtin(subgroup_invocation_id) id: u32,
    @builtin(subgroup_size) size: u32,
}

var<workgroup> irregular: atomic<u32>;
var<workgroup> agreed: u32;

// The size of a subgroup if each is full and holds consecutive threads in order, which WGSL does not promise. Else 1.
fn lanes_in_step(lane: Lane) -> u32 {
    let active_lanes = subgroupAdd(1u);
    let first = subgroupBroadcastFirst(lane.thread);
    if active_lanes != lane.size || lane.thread % lane.size != lane.id || first + lane.id != lane.thread {
        atomicStore(&irregular, 1u);
    }
    workgroupBarrier();
    if lane.thread == 0u { agreed = select(lane.size, 1u, atomicLoad(&irregular) != 0u); }
    return workgroupUniformLoad(&agreed);
}

fn from_below(value: State, distance: u32) -> State { return subgroupShuffleUp(value, distance); }

// These two work within a lane's own 32, in a subgroup of at most 64.
fn from_lane(value: u32, other: u32, lane: Lane) -> u32 { return subgroupShuffle(value, (lane.id & 32u) | other); }

fn votes(vote: bool, lane: Lane) -> u32 {
    let all_votes = subgroupBallot(vote);
    return select(all_votes.x, all_votes.y, lane.id >= 32u);
}

