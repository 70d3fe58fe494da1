"""Find out what a device's timestamps do, one kind of pass at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..lab.bindable import BindableView
from ..lab.buffer import Buffer
from ..lab.device import Device
from ..lab.encoder import Encoder
from ..rhi.extension import about, runtime
from ..spec import flags as f
from ..spec.aliases import Color
from ..spec.caps import AdapterInfo
from ..spec.errors import RhiError
from ..spec.presentation import Presentable
from ..timing.brackets import has_work
from ..timing.errors import why_untimed
from ..timing.ticks import FAULTS, UNWRITTEN, Counter
from ..wgsl.link import packaged

_TEXEL_OFFSETS = (4, 16, 256, 272)


@dataclass(frozen=True)
class Probe:
    """`raw` is what came back: two ticks, or the words of a copy. `problem` is None if that was right.

    `avoided` says that the lab's own timing does without what failed here.
    """

    name: str
    raw: tuple[int, ...]
    problem: str | None
    avoided: bool = False


@dataclass(frozen=True, repr=False)
class Diagnosis(Presentable):
    """True if every probe that timing relies on came out right, and the device reported no error."""

    adapter: AdapterInfo
    period: float | None
    rows: tuple[Probe, ...]
    errors: tuple[str, ...]

    @property
    def ok(self) -> bool:
        return not self.errors and all(row.problem is None or row.avoided for row in self.rows)

    def __bool__(self) -> bool:
        return self.ok


class _Probes:
    def __init__(self, device: Device) -> None:
        source = packaged(__package__, "counters")
        self._device, self._counter = device, Counter()
        self._queries = device.create_query_set(type="timestamp", count=2)
        self._writes = {"query_set": self._queries, "beginning_of_pass_write_index": 0, "end_of_pass_write_index": 1}
        self._kernel, self._pipeline = device.kernel(source).bind(data=device.zeros(4096)), device.pipeline(source)
        self._target = device.texture(size=(128, 128))

    def _render(self, vertices: int | None, clear: Color | None = (0, 0, 0, 1)) -> Callable[[Encoder], None]:
        def record(encoder: Encoder) -> None:
            with encoder.render_pass(self._target, clear=clear, timestamp_writes=self._writes) as drawing:
                if vertices is not None:
                    drawing.set_pipeline(self._pipeline)
                    drawing.draw(vertices)

        return record

    def _compute(self, more: Callable[[Any], object] | None = None, **size: Any) -> Callable[[Encoder], None]:
        def record(encoder: Encoder) -> None:
            with encoder.begin_compute_pass(timestamp_writes=self._writes) as computing:
                if size:
                    self._kernel(encoder=computing, **size)
                if more:  # the short form would record nothing for a count of zero
                    kernel = BindableView(self._kernel)
                    kernel.named.use(self._kernel, computing, kernel.bound)
                    more(computing)

        return record

    def _blank(self, words: int) -> Buffer:
        return self._device.buffer(np.full(8 * words, 255, "u1"), usage=f.QUERY_RESOLVE | f.COPY_SRC | f.COPY_DST)

    def _judged(self, name: str, ticks: NDArray[np.uint64], avoided: bool) -> Probe:
        problem = FAULTS[self._counter.judge(ticks[None])[0]] or None
        return Probe(name, tuple(ticks.tolist()), problem, avoided and problem is not None)

    def _one_pass(self, name: str, record: Callable[[Encoder], None]) -> Iterator[Probe]:
        resolved = self._blank(2)
        with self._device.encoder() as encoder:
            record(encoder)
            is_idle = not has_work(about(encoder).recording.commands, 0)
        self._device.queue.on_submitted_work_done_sync()
        with self._device.encoder() as encoder:
            encoder.resolve_query_set(self._queries, 0, 2, resolved, 0)
        yield self._judged(name, resolved.read(dtype="u8"), avoided=is_idle)

    def _resolves(self, name: str) -> Iterator[Probe]:
        resolved, kept = self._blank(96), self._blank(6)
        with self._device.encoder() as encoder:
            for number in range(3):
                self._compute(workgroups=64)(encoder)
                encoder.resolve_query_set(self._queries, 0, 2, resolved, 256 * number)
                encoder.copy_buffer_to_buffer(resolved, 256 * number, kept, 16 * number, 16)
        pairs = zip(kept.read(dtype="u8").reshape(3, 2), resolved.read(dtype="u8").reshape(3, 32), strict=True)
        for number, (copied, place) in enumerate(pairs):
            probe = self._judged(f"{name} {number}", copied, avoided=True)
            intact = (place[:2] == copied).all() and (place[2:] == UNWRITTEN).all()
            yield probe if intact else Probe(probe.name, probe.raw, "the copy differs from what was resolved")

    def _texel_copy(self, name: str, offset: int) -> Iterator[Probe]:
        texels, wanted = np.array([[11, 22, 33]], "u4"), np.zeros(80, "u4")
        source, out = self._device.texture(texels), self._device.zeros(80, "u4")
        with self._device.encoder() as encoder:
            encoder.copy_texture_to_buffer({"texture": source}, {"buffer": out, "offset": offset}, (3, 1, 1))
        got, wanted[offset // 4 : offset // 4 + 3] = out.read(), texels
        yield Probe(name, tuple(got[offset // 4 :][:3].tolist()), None if (got == wanted).all() else "misplaced texels")

    def all(self) -> dict[str, Callable[[str], Iterator[Probe]]]:
        passes = {
            "draw": self._render(3),
            "clear only": self._render(None),
            "zero draw": self._render(0),
            "load only": self._render(None, clear=None),
            "dispatch": self._compute(workgroups=64),
            "zero dispatch": self._compute(lambda computing: computing.dispatch_workgroups(0)),
            "indirect dispatch": self._compute(indirect=self._device.buffer(np.array([64, 1, 1], "u4"))),
            "empty compute": self._compute(),
        }
        return {
            **{name: partial(self._one_pass, record=record) for name, record in passes.items()},
            "resolve and copy": self._resolves,
            **{f"texel row at {offset}": partial(self._texel_copy, offset=offset) for offset in _TEXEL_OFFSETS},
        }


def diagnose_counters(device: Device) -> Diagnosis:
    """Time each kind of pass with one pair of queries, and check the copies that carry ticks. It raises nothing: the
    raw rows and the errors are kept whatever happens.
    """
    rows: list[Probe] = []
    errors: list[RhiError] = [*filter(None, [why_untimed(device)])]
    runtime(device).error_listeners.append(errors.append)
    try:
        with runtime(device).reservation:
            for name, probe in {}.items() if errors else _Probes(device).all().items():
                try:
                    rows.extend(probe(name))
                except RhiError as error:
                    rows.append(Probe(name, (), error.code))
                    errors.append(error)
    except RhiError as error:
        errors.append(error)
    finally:
        runtime(device).error_listeners.remove(errors.append)
    period = device.caps.timestamp_period_nanoseconds
    return Diagnosis(device.adapter_info, period, tuple(rows), tuple(map(str, errors)))
