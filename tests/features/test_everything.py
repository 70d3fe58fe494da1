"""The everyday device has what its adapter has."""

import numpy as np

import forgeax_lab as fx

SUBGROUPS = """enable subgroups;
@group(0) @binding(0) var<storage, read_write> x: array<vec4u>;
@compute @workgroup_size(128)
fn main(@builtin(local_invocation_index) i: u32, @builtin(subgroup_size) size: u32) {
    x[i] = vec4u(size, subgroupAdd(i), subgroupShuffleXor(i, 1) + subgroupBroadcast(i, 2), u32(subgroupElect()));
}"""


def test_it_has_the_features_and_limits_of_its_adapter(dev):
    assert dev.features == dev.adapter.features
    less = {name: dev.adapter.limits[name] - value for name, value in dev.limits.items() if name.startswith("max")}
    assert sorted(less.values())[-4:] == [0, 1, 1, 1]
    assert dev.limits.min_uniform_buffer_offset_alignment == dev.limits.min_storage_buffer_offset_alignment == 256
    image = np.random.default_rng(0).integers(0, 256, (2, 9000, 4), "u1")
    assert np.array_equal(dev.texture(image).read(), image)


def test_subgroups_are_written_as_for_a_browser(dev):
    x = dev.zeros((128, 4), "u4")
    dev.kernel(SUBGROUPS)(x=x, threads=128)
    size, sums, others, elected = x.read().T
    lanes = np.arange(128).reshape(-1, size[0])
    assert np.array_equal(sums, lanes.sum(axis=1).repeat(size[0]))
    assert np.array_equal(others, ((lanes ^ 1) + lanes[:, 2:3]).ravel())
    assert np.array_equal(elected, lanes.ravel() % size[0] == 0)


def test_a_tape_replays_where_a_usage_that_it_never_needed_is_missing(dev, other):
    image = np.arange(64, dtype="u1").reshape(4, 4, 4)
    with dev.capture() as tape:
        texture = dev.texture(image, format="bgra8unorm", label="image")
    assert texture.usage & fx.TextureUsage.STORAGE_BINDING
    assert np.array_equal(tape.replay(other).read("image"), texture.read())
