"""The instances of a TLAS, checked and as arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...spec import descriptors as d
from ...spec.errors import brief, invalid
from ...wgsl.host.convert import as_array, convert
from ..base.arguments import parse
from ..base.handle import Handle, own
from ..base.runtime import Runtime

if TYPE_CHECKING:
    from .acceleration import Blas

_IDENTITY = np.eye(3, 4)
_FAR = 256.0  # up to here, float32 places a point to a hundred-thousandth


@dataclass(frozen=True, eq=False)
class Instance:
    """A BLAS placed in the world. `transform` is a 4x4 or 3x4 matrix, `[row, column]`, from object to world."""

    blas: "Blas"
    transform: ArrayLike | None = None
    custom_index: int = 0
    mask: int = 0xFF


class Instances(NamedTuple):
    """One row for each instance. `which` indexes `blases`, and `inverses` are of the transforms' 3x3 parts.

    `anchors` are where the BLASes' origins lie in the world.
    """

    blases: "tuple[Blas, ...]"
    which: NDArray[np.intp]
    transforms: NDArray[np.float64]
    inverses: NDArray[np.float64]
    anchors: NDArray[np.float64]
    custom_indices: NDArray[np.int64]
    masks: NDArray[np.int64]

    @property
    def is_far(self) -> bool:
        is_measured = any(any(blas._descriptor["origin"]) for blas in self.blases)  # which a tiny one is, even nearby
        return is_measured or bool(np.abs(self.anchors).max(initial=0) > _FAR)


def affine(value: object, doing: str, path: str, many: bool = True) -> NDArray[np.float64]:
    """One or many transforms as (..., 3, 4)."""
    if value is None:
        return _IDENTITY
    array = convert(value, np.dtype("f8"), doing, path)
    if not many and array.ndim > (1 if array.shape[-1:] == (12,) else 2):
        raise invalid(doing, f"one matrix for {path}", f"got shape {array.shape}")
    if array.shape[-2:] == (4, 4):
        if not (np.abs(array[..., 3, :] - (0, 0, 0, 1)) < 1e-6).all():
            hint = "its last row is not (0, 0, 0, 1); the translation goes in the last column, so is it transposed?"
            raise invalid(doing, f"an affine matrix for {path}", hint)
        return array[..., :3, :]
    if array.shape[-1:] == (12,):
        return array.reshape(*array.shape[:-1], 3, 4)
    if array.shape[-2:] != (3, 4):
        raise invalid(doing, f"a 4x4 or 3x4 matrix, or 12 numbers, for {path}", f"got shape {array.shape}")
    return array


def _instance(row: object, doing: str, path: str) -> Instance:
    return Instance(cast("Blas", row)) if isinstance(row, Handle) else Instance(**parse(d.INSTANCE, row, doing, path))


def _columns(given: object, doing: str, path: str) -> tuple[Any, NDArray[np.float64], Any, Any]:
    if isinstance(given, (Instance, Handle)):
        given = [given]
    if isinstance(given, Mapping):
        columns = parse(d.INSTANCE, given, doing, path)
        transforms = affine(columns["transform"], doing, f"{path}.transform")
        return columns["blas"], transforms, columns["custom_index"], columns["mask"]
    if not isinstance(given, (list, tuple)):
        raise invalid(doing, f"a list of instances, or a dict of arrays, for {path}", f"got {brief(given)}")
    rows = [row if isinstance(row, Instance) else _instance(row, doing, f"{path}[{i}]") for i, row in enumerate(given)]
    transforms = np.empty((len(rows), 3, 4))
    shapes = {getattr(row.transform, "shape", None) for row in rows}
    if shapes in ({(4, 4)}, {(3, 4)}):
        transforms = affine([row.transform for row in rows], doing, f"{path}[:].transform")
    else:
        for index, row in enumerate(rows):
            transforms[index] = affine(row.transform, doing, f"{path}[{index}].transform", many=False)
    return [row.blas for row in rows], transforms, [row.custom_index for row in rows], [row.mask for row in rows]


def check_instances(core: Runtime, given: object, doing: str, path: str) -> Instances:
    """Check a list of instances, or a dict whose `blas`, `transform`, `custom_index` and `mask` are one or many."""
    if isinstance(given, Instances):
        return given
    blases, transforms, custom_indices, masks = _columns(given, doing, path)
    listed = blases if isinstance(blases, (list, tuple)) else [blases]
    places: dict[int, int] = {}
    distinct: list[Blas] = []
    for index, blas in enumerate(listed):
        if id(blas) not in places:
            places[id(blas)] = len(distinct)
            distinct.append(own(core, blas, "Blas", doing, f"{path}[{index}].blas"))
    which = np.array([places[id(blas)] for blas in listed], np.intp).reshape(-1 if listed is blases else ())
    numbers = [as_array(custom_indices, doing, f"{path}.custom_index"), as_array(masks, doing, f"{path}.mask")]
    shapes = [which.shape, transforms.shape[:-2], *(column.shape for column in numbers)]
    if len({shape for shape in shapes if shape}) > 1 or any(len(shape) > 1 for shape in shapes):
        expected = f"one blas, transform, custom_index and mask for each of {path}"
        raise invalid(doing, expected, f"got the shapes {shapes}")
    shape = next((shape for shape in shapes if shape), (1,))
    columns = []
    for name, column, most in zip(("custom_index", "mask"), numbers, (2**24 - 1, 255), strict=True):
        column = np.broadcast_to(convert(column, np.dtype("i8"), doing, f"{path}.{name}"), shape)
        if (bad := np.flatnonzero((column < 0) | (column > most))).size:
            raise invalid(doing, f"a {name} from 0 to {most}", f"{path}[{bad[0]}] has {column[bad[0]]}")
        columns.append(column.copy())
    transforms = np.broadcast_to(transforms, (*shape, 3, 4)).copy()
    which, inverses = np.broadcast_to(which, shape), inverses_of(transforms, doing, path, "Hide it with mask=0")
    anchors, origins = transforms[:, :, 3], np.array([blas._descriptor["origin"] for blas in distinct])
    if origins.any():
        anchors = anchors + np.einsum("nij,nj->ni", transforms[:, :, :3], origins[which])
    return Instances(tuple(distinct), which, transforms, inverses, anchors, *columns)


def inverses_of(transforms: NDArray[np.float64], doing: str, path: str, cure: str) -> NDArray[np.float64]:
    largest = float(np.finfo("f4").max)
    if (bad := np.flatnonzero(~(np.abs(transforms) <= largest).all(axis=(1, 2)))).size:
        raise invalid(doing, "a transform of 12 finite numbers", f"{path}[{bad[0]}] has {transforms[bad[0]].tolist()}")
    x, y, z = (transforms[:, :, axis] for axis in range(3))
    adjugates = np.stack([np.cross(y, z), np.cross(z, x), np.cross(x, y)], axis=1)
    determinants = (adjugates[:, 0] * x).sum(axis=1)
    with np.errstate(all="ignore"):
        inverses = adjugates / determinants[:, None, None]
        # The volume of the axes, once each has length 1: near 0 they lie in a plane, whatever their scales.
        volumes = np.abs(determinants) / np.linalg.norm(transforms[:, :, :3], axis=1).prod(axis=1)
    if (bad := np.flatnonzero(~(volumes > 1e-12) | ~(np.abs(inverses) <= largest).all(axis=(1, 2)))).size:
        hint = f"{path}[{bad[0]}] flattens space, so rays cannot be taken into it; is a scale 0? {cure}"
        raise invalid(doing, "a transform that is not singular", hint)
    return inverses
