"""Change an array's type only where that keeps its meaning."""

import io
from numbers import Integral
from typing import Any, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import NDArray

from ...spec.errors import brief, invalid

Given: TypeAlias = Any  # what a caller passed as data, which is checked as it is converted
_ADDED = 2  # the `isbuiltin` of a dtype that a library has added to numpy, such as JAX's bfloat16
BYTES = (bytes, bytearray, memoryview)


def is_bytes(data: object) -> TypeGuard[bytes | bytearray | memoryview]:
    """Whether `data` is raw bytes, which are never converted or checked. A typed memoryview is an array."""
    return isinstance(data, BYTES) and (not isinstance(data, memoryview) or data.format in ("B", "b", "c"))


def is_table(value: object) -> TypeGuard[Given]:
    return hasattr(type(value), "columns")


def _from_dlpack(value: Given) -> NDArray[Any]:
    is_here = value.__dlpack_device__()[0] == 1
    return np.from_dlpack(value) if is_here else np.from_dlpack(value, device="cpu")


def _on_host(value: Given) -> NDArray[Any]:
    """Any library's array as numpy's. Each is known by its methods, so that none is imported."""
    kind = type(value)
    if hasattr(kind, "detach") and hasattr(kind, "numpy"):  # PyTorch, whose bfloat16 and float8 numpy lacks
        value = value.detach().cpu()
        is_odd = value.is_floating_point() and not str(value.dtype).endswith((".float16", ".float32", ".float64"))
        return (value.float() if is_odd else value).numpy(force=True)
    if hasattr(kind, "__cuda_array_interface__") and hasattr(kind, "get"):  # CuPy
        return value.get()
    if hasattr(kind, "__dlpack__") and not hasattr(kind, "__array__"):
        return _from_dlpack(value)
    try:
        if (array := np.asarray(value)).dtype.kind != "O":
            return array
    except (TypeError, RuntimeError):
        if not isinstance(value, (list, tuple)):
            raise
    if isinstance(value, (list, tuple)):
        return np.array([_on_host(item) for item in value])
    return np.array(array.tolist())


def as_array(value: object, doing: str, name: str = "data") -> NDArray[Any]:
    """`value` as an array of numbers or of records of numbers."""
    if type(value) is np.ndarray and value.dtype.kind in "fiub" and value.dtype.isbuiltin != _ADDED:
        return value
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        raise invalid(doing, "an array with no masked values", f"{name} has some; choose theirs with .filled(value)")
    try:
        array = _on_host(value)
        if array.dtype.isbuiltin == _ADDED and np.can_cast(array.dtype, "f4"):
            array = array.astype("i4" if "int" in array.dtype.name else "f4")
    except (ValueError, TypeError, RuntimeError, BufferError) as error:
        raise invalid(doing, "a rectangular array of numbers", f"{name} is not one: {error}") from None
    if array.dtype.kind not in "fiub" and array.dtype.names is None:
        table: Given = value
        for column in table.columns if is_table(table) else ():
            if not is_table(table[column]):
                as_array(table[column], doing, f"the column {column!r} of {name}")
        cure = "; use .view(float) for (real, imaginary) pairs" if array.dtype.kind == "c" else ""
        cure += ", with missing values" * bool(getattr(value, "hasnans", False))
        raise invalid(doing, "real numbers", f"{name} is {brief(value)}{cure}")
    return array


def as_records(table: Given, doing: str, name: str = "data") -> NDArray[np.void]:
    """A DataFrame with a field for each column. A column of vectors, or a group of columns, is one field."""
    keys = dict.fromkeys(key[0] if isinstance(key, tuple) else key for key in table.columns)
    columns = {str(key): as_array(table[key], doing, f"the column {key!r} of {name}") for key in keys}
    records = np.empty(len(table), [(key, column.dtype, column.shape[1:]) for key, column in columns.items()])
    for key, column in columns.items():
        records[key] = column
    return records


def exact_up_to(dtype: np.dtype[Any]) -> int:
    """A float of this type holds every integer up to here."""
    return int(2 << np.finfo(dtype).nmant)


def as_pixels(image: Given) -> Given:
    """Pillow images as a viewer shows them: upright, and in plain colours. Anything else is left as it is."""
    if isinstance(image, (list, tuple)) and image and hasattr(image[0], "getexif"):
        return [as_pixels(layer) for layer in image]
    if not hasattr(image, "getexif"):
        return image
    from PIL import ImageOps

    image = ImageOps.exif_transpose(image)
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        from PIL import ImageCms

        try:
            return ImageCms.profileToProfile(
                image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB"
            )
        except ImageCms.PyCMSError as error:
            hint = f'{error}; image.convert("RGB") ignores the profile'
            raise invalid("converting a CMYK image", "a sound colour profile for its inks", hint) from None
    is_plain = image.mode in ("L", "RGB", "RGBA", "F") or image.mode.startswith("I")
    has_clear_colour = image.mode in ("L", "RGB") and "transparency" in image.info
    return image if is_plain and not has_clear_colour else image.convert("RGBA")


def _as_given(value: Given) -> NDArray[np.object_]:
    """An array of Python's numbers, in which an integer stays one beside floats."""
    if isinstance(value, (list, tuple)) and not all(isinstance(item, (int, float)) for item in value):
        return np.stack([_as_given(item) for item in value])
    return np.asarray(value if isinstance(value, (list, tuple)) else _on_host(value), object)


def check_integers(given: Given, array: NDArray[Any], dtype: np.dtype[Any], doing: str, name: str = "data") -> None:
    """Refuse an integer that the floats of `dtype` would round. In a list or a table it may stand among floats."""
    may_be_mixed = isinstance(given, (list, tuple)) or is_table(given)
    if dtype.kind != "f" or not array.size or array.dtype.kind not in ("iuf" if may_be_mixed else "iu"):
        return
    if -(most := exact_up_to(dtype)) <= array.min() and array.max() <= most:
        return
    with np.errstate(all="ignore"):
        rounded = array.astype(dtype)
        changed = rounded.astype(array.dtype) != array
    if array.dtype.kind == "f" and changed.any():
        array = np.asarray(given.astype(object), object) if hasattr(given, "iloc") else _as_given(given)
        changed &= np.vectorize(lambda number: isinstance(number, Integral), [bool])(array)
    if changed.any():
        was, now = array[changed].flat[0], rounded[changed].flat[0]
        hint = f"{name} holds {was}, which would become {now:.0f}; declare an integer, or give a float to round"
        raise invalid(doing, f"integers that {dtype} holds exactly", hint)


def convert(value: object, dtype: np.dtype[Any], doing: str, name: str = "data") -> NDArray[Any]:
    """`value` as an array of the plain type `dtype`. Floats may round. Nothing else may change."""
    array = as_array(value, doing, name)
    if array.dtype == dtype:
        return array
    if array.dtype.names is not None:
        raise invalid(doing, f"{dtype} values", f"{name} is a record with fields {', '.join(array.dtype.names)}")
    if dtype.kind == "f":
        try:
            with np.errstate(over="raise", under="ignore", invalid="ignore"):
                converted = array.astype(dtype)
        except FloatingPointError:
            largest = np.abs(array[np.isfinite(array)]).max()
            raise invalid(doing, f"values that fit {dtype}", f"{name} holds {largest:g}; rescale it") from None
        check_integers(value, array, dtype, doing, name)
        return converted
    if array.dtype.kind == "f" and not (whole := np.isfinite(array) & (array == np.trunc(array))).all():
        hint = f"{name} holds {array[~whole].flat[0]:g}; round it, or declare a float"
        raise invalid(doing, f"whole numbers, for {dtype}", hint)
    if array.size and not np.can_cast(array.dtype, dtype):
        limits = np.iinfo(dtype)
        for extreme in (int(array.min()), int(array.max())):
            if not limits.min <= extreme <= limits.max:
                expected = f"values from {limits.min} to {limits.max}, for {dtype}"
                raise invalid(doing, expected, f"{name} holds {extreme}")
    return array.astype(dtype)


def gpu_dtype(dtype: np.dtype[Any], doing: str) -> np.dtype[Any]:
    """The nearest plain type that a GPU has: 64 bits narrow to 32, booleans widen to u32, bytes go little-endian."""
    if dtype.kind == "b":
        return np.dtype("<u4")
    if dtype.kind not in "fiu":
        raise invalid(doing, "real numbers", f"got {dtype}")
    return np.dtype(f"<{dtype.kind}{min(dtype.itemsize, 4)}")
