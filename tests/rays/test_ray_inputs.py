"""What structures are made from, and how their results answer plain Python."""

import numpy as np
import pytest

import forgeax_lab as fx

from ..support.checks import raises

DOWN = (0, -1, 0)


def test_hits_are_true_as_arrays_are(dev):
    tlas, world = dev.tlas([dev.blas(fx.Mesh.cube())]), dev.world(fx.Mesh.cube())
    for trace in (tlas.trace, world.trace, lambda *rays: tlas.trace(*rays, all_hits=True)):
        assert trace((0, 2, 0), DOWN) and not trace((5, 2, 0), DOWN)
        both = trace([(0, 2, 0), (5, 2, 0)], DOWN)
        with pytest.raises(ValueError, match="ambiguous"):
            bool(both)
    assert [bool(ray) for ray in world.trace([(0, 2, 0), (5, 2, 0)], DOWN)] == [True, False]


def test_an_edge_belongs_to_one_of_the_tiles_that_meet_there(dev):
    tile = dev.blas(fx.Mesh.plane(2))
    tiles = dev.tlas([fx.Instance(tile, fx.translation((x, 0, z))) for x in (-2, 0, 2) for z in (-2, 0, 2)])
    origins = [(x, 1, z) for x in (-1, 0, 1) for z in (-1, 0, 1)]
    assert tiles.trace(origins, DOWN, all_hits=True).count.tolist() == [1] * 9
    assert dev.tlas([tile]).trace(origins, DOWN).hit.all()


def test_a_blas_is_updated_from_meshes(dev):
    cube, plane = fx.Mesh.cube(), fx.Mesh.plane(9)
    one, two = dev.blas(cube), dev.blas([cube, plane])
    one.update(fx.Mesh.cube(2))
    two.update([fx.Mesh.cube(3), plane.transformed(fx.translation((0, 1, 0)))])
    assert dev.tlas([one]).trace((0, 4, 0), DOWN).t[0] == 3
    assert dev.tlas([two]).trace([(0, 4, 0), (4, 4, 0)], DOWN).t.tolist() == [2.5, 3]
    with raises("rhi-descriptor-invalid", "the faces that were given at creation"):
        one.update(fx.Mesh(cube.positions, cube.faces[::-1]))
    with raises("rhi-descriptor-invalid", "a mesh for each geometry"):
        two.update(cube)
    soup = dev.blas(dev.buffer(plane.positions[plane.faces.ravel()]))
    soup.update(fx.Mesh(plane.positions[plane.faces.ravel()] + (0, 1, 0)))
    assert dev.tlas([soup]).trace((1, 4, 2), DOWN).t[0] == 3


def test_point_clouds_are_named(dev):
    for make in (fx.Mesh, dev.blas):
        with raises("rhi-descriptor-invalid", "faces=[]"):
            make(np.zeros((4, 3)))
    cloud = fx.Mesh(np.arange(12).reshape(4, 3), faces=[])
    assert cloud.bounds.tolist() == [[0, 1, 2], [9, 10, 11]]
    for make in (dev.blas, dev.world, dev.blas(fx.Mesh.plane()).update):
        for given in (cloud, [cloud]):
            with raises("rhi-descriptor-invalid", "only points"):
                make(given)
