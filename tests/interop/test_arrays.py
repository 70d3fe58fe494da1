"""Other libraries' arrays and meshes. The stand-ins refuse what the real ones refuse."""

import gc

import numpy as np
import pandas as pd
import pytest
import trimesh

import forgeax_lab as fx
from forgeax_lab.mesh import mesh as meshes

from ..support.checks import raises
from ..support.shaders import SCALE


class Packed:
    """Speaks only DLPack."""

    def __init__(self, values):
        self.values = np.asarray(values)

    def __dlpack__(self, **options):
        return self.values.__dlpack__(**options)

    def __dlpack_device__(self):
        return 1, 0


class Cupy(Packed):
    __cuda_array_interface__ = None

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def get(self):
        return self.values


class Tensor:
    """A bfloat16 tensor on CUDA that requires a gradient. numpy gets it only once it is none of those."""

    def __init__(self, values, obstacles=frozenset({"grad", "cuda", "bfloat16"})):
        self.values, self.obstacles = np.asarray(values), obstacles
        self.dtype = "torch.bfloat16" if "bfloat16" in obstacles else "torch.float32"

    def detach(self):
        return Tensor(self.values, self.obstacles - {"grad"})

    def cpu(self):
        return Tensor(self.values, self.obstacles - {"cuda"})

    def float(self):
        return Tensor(self.values, self.obstacles - {"bfloat16"})

    def is_floating_point(self):
        return True

    def numpy(self, force=False):
        if self.obstacles:
            raise RuntimeError(f"cannot call numpy() with {set(self.obstacles)}")
        return self.values

    def __array__(self, dtype=None, copy=None):
        return self.numpy()


@pytest.mark.parametrize("foreign", [Packed, Cupy, Tensor])
def test_arrays_go_in(dev, foreign):
    values = np.arange(18, dtype="f4").reshape(3, 6)[:, ::2]
    assert (dev.buffer(foreign(values)).read() == values).all()
    assert (dev.buffer(foreign(values), "array<vec3f>").read() == values).all()
    assert (dev.buffer([foreign(row) for row in values]).read() == values).all()
    assert dev.buffer([foreign([1e9 + 0.5, 2.0])]).read().tolist() == [[1e9, 2]]
    assert (dev.texture(foreign(values)).read()[..., 0] == values).all()
    assert (fx.Mesh(foreign(values)).positions == values).all()
    assert dev.video([foreign(np.ones((2, 2, 3)))]).texture.read().min() == 255
    x = dev.buffer(np.ones(4, "f4"))
    dev.kernel(SCALE)(data=x, params={"scale": foreign(3.0)}, threads=4)
    assert x.read().tolist() == [3] * 4


def test_the_narrow_floats_of_jax(dev):
    ml_dtypes = pytest.importorskip("ml_dtypes")
    for dtype in ml_dtypes.bfloat16, ml_dtypes.float8_e5m2, ml_dtypes.float8_e4m3fn:
        read = dev.buffer(np.array([0.5, -3], dtype)).read()
        assert read.dtype == "f4" and read.tolist() == [0.5, -3]


def test_tables(dev):
    table = pd.DataFrame({"x": [0.5, 1.5], "n": pd.array([1, 2], "Int64"), "on": [True, False]}, index=[7, 3])
    assert dev.buffer(table).read().tolist() == [[0.5, 1, 1], [1.5, 2, 0]]
    assert dev.buffer(table["n"]).read().dtype == "i4"
    for column, words in [(["a", "b"], "real numbers"), (pd.array([1, None], "Int64"), "missing")]:
        with raises("rhi-descriptor-invalid", "column 'odd'", words):
            dev.buffer(table.assign(odd=column)[["x", "on", "odd"]].astype({"odd": object}))
    with raises("rhi-descriptor-invalid", "16777217"):
        dev.buffer(table.assign(n=2**24 + 1))


def test_from_dlpack_takes_a_copy(dev):
    values = np.arange(24, dtype="u1").reshape(2, 3, 4)
    padded, image = dev.buffer(values[0, :, :3], "array<vec3f>"), dev.texture(values, format="bgra8unorm")
    assert (np.from_dlpack(padded) == values[0, :, :3]).all() and (np.from_dlpack(image) == values).all()
    assert not np.shares_memory(np.from_dlpack(image), np.from_dlpack(image))
    for options in {"copy": False}, {"dl_device": (2, 0)}:
        with pytest.raises(BufferError, match="cop"):
            image.__dlpack__(**options)
    with pytest.raises(BufferError, match="records"):
        np.from_dlpack(dev.buffer(np.zeros(2, "f4,u4")))


def test_a_trimesh_brings_its_looks():
    ball = trimesh.creation.icosphere(1)
    ball.vertex_normals = -ball.vertices
    ball.visual.vertex_colors = (255, 0, 51, 255)
    mesh = fx.Mesh(ball, heat=ball.vertices[:, 0])
    assert (mesh.faces == ball.faces).all() and np.allclose(mesh.normals, -ball.vertices)
    assert np.allclose(mesh.attributes["color"], (1, 0, 0.2, 1)) and "heat" in mesh.attributes
    ball.visual = trimesh.visual.TextureVisuals(uv=np.full((len(ball.vertices), 2), 0.25))
    assert (fx.Mesh(ball).attributes["uv"] == (0.25, 0.75)).all()
    box = trimesh.creation.box()
    box.visual.face_colors = colors = np.arange(48, dtype="u1").reshape(12, 4)
    mesh = fx.Mesh.merge([box])
    assert (mesh.positions[mesh.faces] == box.triangles).all()
    assert np.allclose(mesh.attributes["color"][mesh.faces], colors[:, None] / 255)


def test_a_trimesh_is_converted_again_only_after_an_edit():
    box = trimesh.creation.box()
    first, key = meshes.as_mesh(box), id(box)
    assert meshes.as_mesh(box) is first
    box.vertices[0, 0] = -2
    assert meshes.as_mesh(box).bounds[0, 0] == -2
    for red in 255, 0:
        box.visual.vertex_colors[0] = (red, 0, 0, 255)
        assert meshes.as_mesh(box).attributes["color"][0, 0] == red / 255
    del box
    gc.collect()
    assert key not in meshes._converted


@pytest.mark.slow
def test_rays_hit_a_trimesh(dev):
    box, ray = trimesh.creation.box(), ([[0.1, 0.2, 3]], [[0, 0, -1]])
    assert dev.tlas([fx.Instance(dev.blas(box))]).trace(*ray).t == pytest.approx(2.5)
    assert dev.world([(box, fx.translation((0, 0, 1)))]).trace(*ray).t == pytest.approx(1.5)


def test_the_columns_of_a_table_are_fields(dev):
    struct = fx.reflect("struct P { at: vec2f, id: u32 }").structs["P"]
    table = pd.DataFrame({"id": [2**24 + 1, 3], "at": [[0.5, 1], [2, 3]]}, index=[5, 0])
    grouped = pd.DataFrame({("at", "x"): [0.5, 2], ("at", "y"): [1, 3], ("id", ""): [2**24 + 1, 3]})
    for given in table, grouped:
        rows = dev.buffer(given, struct).read()
        assert rows["at"].tolist() == [[0.5, 1], [2, 3]] and rows["id"].tolist() == [2**24 + 1, 3]
    with raises("rhi-descriptor-invalid", "data.id is missing"):
        dev.buffer(table[["at"]], struct)


def test_a_trimesh_is_drawn_with_a_table_of_instances(dev):
    flat = dev.pipeline("""
        @vertex fn place(@location(0) position: vec3f, @location(1) x: f32, @location(2) y: f32)
            -> @builtin(position) vec4f { return vec4(position + vec3(x, y, 0.5), 1.0); }
        @fragment fn paint() -> @location(0) vec4f { return vec4(1.0); }""")
    places = pd.DataFrame({"y": [0.5, -0.5], "x": [-0.5, -0.5]})
    picture = flat.render(trimesh.creation.box(), instances=places, size=(2, 2))
    assert picture[..., 0].tolist() == [[255, 0], [255, 0]]
