"""Trace arrays of rays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..primitives.kernels import internal_buffer
from ..rhi import Buffer, CommandEncoder
from ..rhi.extension import about, own, runtime, usable, write
from ..spec import flags as f
from ..spec.errors import RhiError, invalid
from .hits import HIT_DTYPE, AllHits
from .inputs import DOING, HOST_BATCH, Rays, window

# Rays in one dispatch and one submit: short enough for a driver's watchdog, and its hits fit any storage binding.
_DEVICE_BATCH = 4_000_000
_ROW = HIT_DTYPE.itemsize


def _run(rays: Rays, entry: str, count: int, bindings: dict[str, Any], encoder: CommandEncoder | None = None) -> None:
    rays.provider.tracers[rays.any_hit, rays.is_split].run(encoder, entry, count, **bindings)


def _read(buffer: Buffer, out: NDArray[Any]) -> NDArray[Any]:
    runtime(buffer).reader.read_buffer(buffer, 0, out.view(np.uint8), DOING)
    return out


def trace_into(rays: Rays, out: Buffer, encoder: CommandEncoder | None) -> Buffer:
    core = runtime(rays.device)
    usable(core, out, f.STORAGE, DOING, "out")
    if out.size != rays.count * _ROW or ((known := about(out)).declared and known.layout.dtype != HIT_DTYPE):
        hint = f"make it with dev.zeros({rays.shape}, fx.Hits.dtype)"
        raise invalid(DOING, f"{rays.count} rows of Hits.dtype for out", hint)
    if encoder is not None:
        own(core, encoder, "CommandEncoder", DOING, "encoder")
    for first, end in rays.batches(_DEVICE_BATCH if rays.on_device else HOST_BATCH):
        bindings = {**rays.bindings(first, end, encoder is None), "hits": window(out, _ROW, first, end)}
        _run(rays, "trace", end - first, bindings, encoder)
    return out


def gather(rays: Rays, entry: str, binding: str, dtype: np.dtype[Any]) -> NDArray[Any]:
    """One result of `dtype` for each ray, from the entry point that writes `binding`."""
    rows = np.empty(rays.count, dtype)
    results = internal_buffer(rays.device, binding, min(rays.count, HOST_BATCH) * dtype.itemsize)
    for first, end in rays.batches(HOST_BATCH):
        _run(rays, entry, end - first, {**rays.bindings(first, end, True), binding: results})
        _read(results, rows[first:end])
    return rows.reshape(rays.shape)


def trace_all(rays: Rays) -> AllHits:
    """Trace twice: once to count each ray's hits, and once to store them, in as many parts as they need."""
    device, size = rays.device, min(rays.count, HOST_BATCH)
    room = min(device.limits.max_storage_buffer_binding_size // _ROW, _DEVICE_BATCH)
    counts, found = np.empty(rays.count, np.uint32), [np.empty(0, HIT_DTYPE)]
    counted, starts = internal_buffer(device, "counts", 4 * size), internal_buffer(device, "starts", 4 * size + 4)

    def run(bindings: dict[str, Any], places: NDArray[Any]) -> Buffer:
        write(starts, 0, places.astype(np.uint32).view(np.uint8))
        hits = internal_buffer(device, "hits", max(int(places[-1]), 1) * _ROW)
        _run(rays, "every_hit", len(places) - 1, {**bindings, "hits": hits, "counts": counted, "starts": starts})
        return hits

    for first, end in rays.batches(HOST_BATCH):
        bindings = rays.bindings(first, end, True)
        run(bindings, np.zeros(end - first + 1))
        places = np.concatenate([[0], _read(counted, counts[first:end]).cumsum(dtype=np.int64)])
        low = 0
        while low < places[-1]:
            high = int(places[np.searchsorted(places, low + room, "right") - 1])
            if high == low:
                raise RhiError("limit-exceeded", DOING, f"at most {room} hits on one ray", "one has more; set t_max")
            found.append(_read(run(bindings, places.clip(low, high) - low), np.empty(high - low, HIT_DTYPE)))
            low = high
    return AllHits(counts.astype(np.int64).reshape(rays.shape), np.concatenate(found))
