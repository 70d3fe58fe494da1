import numpy as np

import forgeax_lab as fx

INPUTS = [0, 1, 2, 3, 4, 5, -7, -1, -(2**31), 33]
BINDINGS = """@group(0) @binding(0) var<storage, read_write> o: array<i32>;
@group(0) @binding(1) var<storage, read> a: array<i32>;"""
BUILTINS = "@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32"
FIRST_LINE = 5  # of a body
COVER = """@vertex
fn cover(@builtin(vertex_index) i: u32, @builtin(instance_index) layer: u32) -> @builtin(position) vec4f {
    return vec4(vec2(f32(i & 1u), f32(i >> 1u)) * 4.0 - 1.0, 0.1 + 0.05 * f32(layer), 1.0);
}"""


def shader(body, declarations="", size=1):
    """A kernel that reads `a` and writes `o`. The declarations must be one line."""
    return f"{BINDINGS}\n{declarations}\n@compute @workgroup_size({size}) fn main({BUILTINS}) {{\n{body}\n}}"


def run(dev, source, count=1, inputs=INPUTS, threads=None, constants=None, options=(), **bindings):
    kernel, out = dev.kernel(source, constants=constants, **dict(options)), dev.zeros(count, "i4")
    size = {"workgroups": 1} if threads is None else {"threads": threads}
    kernel(o=out, a=dev.buffer(np.array(inputs).astype("i4")), **bindings, **size)
    return out.read().tolist()


def fault_of(function, *arguments, **options):
    error = fx.attempt(function, *arguments, **options).error
    assert isinstance(error, fx.ShaderFault), error
    return error
