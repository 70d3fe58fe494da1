"""Users' shaders that enable wgpu_ray_query, and the long form's refusals."""

import numpy as np
import pytest

import forgeax_lab as fx

from ..support.checks import raises

HEAD = """enable wgpu_ray_query;
@group(0) @binding(0) var scene: acceleration_structure;
fn down(flags: u32) -> RayDesc { return RayDesc(flags, 0xffu, 0.0, 100.0, vec3(0.1, 5.0, 0.2), vec3(0.0, -1.0, 0.0)); }
fn height(rq: ptr<function, ray_query>) -> f32 {
    let hit = rayQueryGetCommittedIntersection(rq);
    return select(-1.0, 5.0 - hit.t, hit.kind == RAY_QUERY_INTERSECTION_TRIANGLE);
}
"""


@pytest.fixture
def scene(dev):
    """Floors at heights 4 (glass), 3 (glass, facing down), 2 (opaque, facing down) and 1 (opaque)."""
    glass, stone = dev.blas(fx.Mesh.plane(), opaque=False), dev.blas(fx.Mesh.plane())
    flip = fx.rotation((1, 0, 0), np.pi)
    turns = {4: np.eye(4), 3: flip, 2: flip, 1: fx.scaling(2)}
    return dev.tlas(
        [fx.Instance(glass if y > 2 else stone, fx.translation((0, y, 0)) @ m, y) for y, m in turns.items()]
    )


def run(dev, body, count, more="", **bindings):
    out = dev.zeros(count)
    source = f"""{HEAD}{more}@group(0) @binding(1) var<storage, read_write> out: array<f32>;
        @compute @workgroup_size(1) fn main() {{ var rq: ray_query; {body} }}"""
    dev.kernel(source)(out=out, threads=1, **bindings)
    return out.read().round(4).tolist()


@pytest.mark.parametrize(
    ("flags", "ignoring", "confirming"),
    [
        ("NONE", 2, 4),
        ("FORCE_OPAQUE", 4, 4),
        ("FORCE_NO_OPAQUE", -1, 4),
        ("CULL_BACK_FACING", 1, 4),
        ("CULL_FRONT_FACING", 2, 3),
        ("CULL_OPAQUE", -1, 4),
        ("CULL_NO_OPAQUE", 2, 2),
        ("SKIP_TRIANGLES", -1, -1),
    ],
)
def test_flags(dev, scene, flags, ignoring, confirming):
    body = f"""for (var confirm = 0; confirm < 2; confirm++) {{
        rayQueryInitialize(&rq, scene, down(RAY_FLAG_{flags}));
        while rayQueryProceed(&rq) {{ if confirm == 1 {{ rayQueryConfirmIntersection(&rq); }} }}
        out[confirm] = height(&rq);
    }}"""
    assert run(dev, body, 2, scene=scene) == [ignoring, confirming]


def test_candidates_and_ending_early(dev, scene):
    body = """rayQueryInitialize(&rq, scene, down(RAY_FLAG_FORCE_NO_OPAQUE));
        while rayQueryProceed(&rq) {
            let candidate = rayQueryGetCandidateIntersection(&rq);
            out[candidate.instance_custom_data] += select(-candidate.t, candidate.t, candidate.front_face);
        }
        rayQueryInitialize(&rq, scene, down(RAY_FLAG_FORCE_NO_OPAQUE));
        while rayQueryProceed(&rq) { out[0] += 1.0; rayQueryTerminate(&rq); }
        rayQueryInitialize(&rq, scene, down(RAY_FLAG_FORCE_NO_OPAQUE | RAY_FLAG_TERMINATE_ON_FIRST_HIT));
        while rayQueryProceed(&rq) { out[5] += 1.0; rayQueryConfirmIntersection(&rq); }"""
    assert run(dev, body, 6, scene=scene) == [1, 4, -3, -2, 1, 1]


def test_the_matrices_of_a_hit(dev, scene):
    body = """rayQueryInitialize(&rq, scene, down(RAY_FLAG_CULL_BACK_FACING));
        while rayQueryProceed(&rq) {}
        let hit = rayQueryGetCommittedIntersection(&rq);
        let local = hit.world_to_object * vec4(0.1, 1.0, 0.2, 1.0);
        let back = hit.object_to_world * vec4(local, 1.0);
        for (var i = 0; i < 3; i++) { out[i] = local[i]; out[3 + i] = back[i]; }
        out[6] = f32(hit.instance_index + hit.sbt_record_offset);"""
    assert run(dev, body, 7, scene=scene) == pytest.approx([0.05, 0, 0.1, 0.1, 1, 0.2, 3])


def test_several_queries_over_structures_in_several_groups(dev, scene):
    more = """@group(1) @binding(3) var cellar: acceleration_structure;
        fn cellar_floor() -> f32 {
            var inner: ray_query;
            rayQueryInitialize(&inner, cellar, down(0u));
            while rayQueryProceed(&inner) {}
            return height(&inner);
        }"""
    body = """var second: ray_query;
        rayQueryInitialize(&rq, scene, down(RAY_FLAG_FORCE_NO_OPAQUE));
        rayQueryInitialize(&second, scene, down(RAY_FLAG_FORCE_NO_OPAQUE | RAY_FLAG_CULL_FRONT_FACING));
        while rayQueryProceed(&rq) {
            out[0] += rayQueryGetCandidateIntersection(&rq).t;
            if rayQueryProceed(&second) { out[1] += rayQueryGetCandidateIntersection(&second).t; }
            out[2] += cellar_floor();
        }"""
    cellar = dev.tlas([fx.Instance(dev.blas(fx.Mesh.cube()), fx.translation((0, -7.5, 0)))])
    assert run(dev, body, 3, more, scene=scene, cellar=cellar) == [10, 5, -28]


def test_vertex_and_fragment_stages(dev, scene):
    pipeline = dev.pipeline(
        HEAD
        + """fn floor_with(flags: u32) -> f32 {
            var rq: ray_query;
            rayQueryInitialize(&rq, scene, down(flags));
            while rayQueryProceed(&rq) {}
            return height(&rq);
        }
        struct Between { @builtin(position) at: vec4f, @location(0) top: f32 }
        @vertex fn vs(@builtin(vertex_index) i: u32) -> Between {
            return Between(vec4(vec2f(vec2(i & 1u, i >> 1u)) * 4.0 - 1.0, 0.0, 1.0), floor_with(RAY_FLAG_FORCE_OPAQUE));
        }
        @fragment fn fs(in: Between) -> @location(0) vec4f { return vec4(in.top, floor_with(0u), 0, 255) / 255; }"""
    )
    target = dev.texture(size=(4, 4))
    pipeline.render(target=target, vertices=3, scene=scene)
    assert (target.read() == (4, 2, 0, 255)).all()


@pytest.mark.parametrize(
    ("line", "column"),
    [
        ("@group(0) @binding(1) var b: acceleration_structure; const c = missing;", 64),
        ("fn f() { var rq: ray_query; rayQueryInitialize(&rq, scene, 1.5); }", None),
    ],
)
def test_a_compile_error_points_at_the_users_line(dev, line, column):
    with raises("shader-compile-failed", "line 8, column" + (f" {column}" if column else "")):
        dev.create_shader_module(code=HEAD + line)


def test_the_repr_shows_the_lowered_source(dev):
    assert "Lowered" in dev.create_shader_module(code=HEAD)._repr_html_()


@pytest.fixture(params=["native", "null"])
def any_device(request, dev):
    if request.param == "native":
        return dev
    return fx.request_adapter(backend=fx.Null(max_blas_geometry_count=4)).request_device()


def test_refusals_at_creation(any_device):
    dev, caps = any_device, any_device.caps.ray_query
    for geometries, words in (
        ([], "from 1 to"),
        ([{"vertex_count": 3}] * (caps.max_blas_geometry_count + 1), "geometries"),
        ([{"vertex_count": 0}], "at least one vertex"),
        ([{"vertex_count": 4}], "multiple of 3"),
        ([{"vertex_count": 4, "index": {"format": "uint16", "count": 0}}], "index.count"),
        ([{"vertex_count": 3 * caps.max_blas_primitive_count + 3}], "max_blas_primitive_count"),
        ([{"vertex_count": 3, "vertex_format": "float16x4"}], "float32x3"),
    ):
        with raises("rhi-descriptor-invalid", words):
            dev.create_blas(geometries=geometries)
    for count in (0, caps.max_tlas_instance_count + 1):
        with raises("rhi-descriptor-invalid", "max_instances"):
            dev.create_tlas(max_instances=count)


def test_refusals_at_a_build(any_device):
    dev = any_device
    good, plain = (dev.create_buffer(size=36, usage=usage) for usage in ("BLAS_INPUT", "STORAGE"))
    blas, tlas = dev.create_blas(geometries=[{"vertex_count": 3}]), dev.create_tlas(max_instances=1)
    whole = {"vertex_buffer": good}
    for geometries, instances, words in (
        ([whole] * 2, 0, "as at creation"),
        ([{**whole, "vertex_stride": 8}], 0, "at least 12"),
        ([{**whole, "vertex_stride": 14}], 0, "multiple of 4"),
        ([{**whole, "first_vertex": 1}], 0, "at least 48 bytes"),
        ([{**whole, "index": {"buffer": good}}], 0, "without"),
        ([{"vertex_buffer": plain}], 0, "BLAS_INPUT"),
        (None, 1, "were built"),
        ([whole], 2, "max_instances"),
    ):
        blases = [{"blas": blas, "geometries": geometries}] if geometries else []
        with raises("rhi-descriptor-invalid", words):
            dev.encoder().build_acceleration_structures(blases, [{"tlas": tlas, "instances": [blas] * instances}])
    with dev.encoder() as enc:
        enc.build_acceleration_structures(
            [{"blas": blas, "geometries": [whole]}], [{"tlas": tlas, "instances": [blas]}]
        )
    assert (blas.is_built, tlas.instance_count) == (True, 1)
