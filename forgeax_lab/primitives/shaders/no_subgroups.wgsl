// Without subgroups, each thread is one of its own.
struct Lane { @builtin(local_invocation_index) thread: u32 }

fn lanes_in_step(lane: Lane) -> u32 { return 1u; }

fn from_below(value: State, distance: u32) -> State { return value; }

fn from_lane(value: u32, other: u32, lane: Lane) -> u32 { return value; }

fn votes(vote: bool, lane: Lane) -> u32 { return u32(vote); }

