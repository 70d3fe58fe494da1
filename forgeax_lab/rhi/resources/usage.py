"""WebGPU's usage scopes: within one dispatch or render pass, what is written may be used in no other way."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from ...spec.errors import refused
from ..base.handle import Resource
from .buffer import Buffer
from .texture import TextureView

_READS = ("read", "read-only")


class Use(NamedTuple):
    """`parts` are ranges: of a buffer's bytes, or of a texture's mips, layers or slices, and aspects."""

    resource: Resource
    mode: str
    role: str
    parts: tuple[range, ...] = ()

    @property
    def writes(self) -> bool:
        return self.mode not in _READS


def view_use(view: TextureView, mode: str, role: str, aspect: str = "") -> Use:
    aspects = {"depth-only": range(1), "stencil-only": range(1, 2)}.get(aspect or view._descriptor["aspect"], range(2))
    layers = range(view._texture.size[2]) if view._dimension == "3d" else view._layers
    return Use(view._texture, mode, role, (view._mips, layers, aspects))


def input_use(buffer: Buffer) -> Use:
    return Use(buffer, "read", "a vertex, index or indirect buffer")


def _overlap(a: Use, b: Use) -> bool:
    return all(x.start < y.stop and y.start < x.stop for x, y in zip(a.parts, b.parts, strict=False))


class Scope:
    """The uses so far. With `one_work`, two writable bindings may not overlap either."""

    def __init__(self, one_work: bool) -> None:
        self._one_work = one_work
        self._uses: dict[tuple[int, bool], dict[Any, Use]] = {}
        self.written: set[int] = set()  # serial numbers
        # Reads of resources that are not in `written` may be put here unchecked, until a write arrives.
        self.quiet_reads: list[Iterable[Use]] = []
        self.quiet_inputs: set[Buffer] = set()

    def __iter__(self) -> Iterator[Use]:
        self._enter_quiet()
        return (use for uses in self._uses.values() for use in uses.values())

    def clear(self) -> None:
        for held in (self._uses, self.written, self.quiet_reads, self.quiet_inputs):
            held.clear()

    def add(self, uses: Sequence[Use], doing: str) -> None:
        """Add all of `uses`, or none."""
        if (self.quiet_reads or self.quiet_inputs) and any(use.writes for use in uses):
            self._enter_quiet()
        added: list[tuple[dict[Any, Use], Any]] = []
        for use in uses:
            serial = use.resource._serial
            rivals = [*self._uses.get((serial, True), {}).values()]
            if use.writes:
                rivals += self._uses.get((serial, False), {}).values()
            for other in rivals:
                if self._conflict(use, other):
                    for known, key in added:
                        del known[key]
                    expected = f"{use.resource.title} to be either written in one way, or only read"
                    where = "dispatch" if self._one_work else "render pass"
                    problem = f"it is both {other.role} and {use.role} in one {where}"
                    raise refused(doing, expected, f"{problem}; use two, and swap them between steps")
            added += self._enter(use)

    def _enter(self, use: Use) -> list[tuple[dict[Any, Use], Any]]:
        known = self._uses.setdefault((use.resource._serial, use.writes), {})
        key = (use.mode, use.parts) if self._one_work or len(use.parts) > 1 else use.mode
        if use.writes:
            self.written.add(use.resource._serial)
        if key in known:
            return []
        known[key] = use
        return [(known, key)]

    def _enter_quiet(self) -> None:
        for use in chain(*self.quiet_reads, map(input_use, self.quiet_inputs)):
            self._enter(use)
        self.quiet_reads.clear()
        self.quiet_inputs.clear()

    def _conflict(self, a: Use, b: Use) -> bool:
        if a.mode != b.mode:
            return len(a.parts) < 2 or _overlap(a, b)  # a buffer is one whole, whatever its ranges
        return (self._one_work or a.mode == "attachment") and _overlap(a, b)
