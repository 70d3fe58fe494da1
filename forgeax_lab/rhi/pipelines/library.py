"""The pipeline library: equal requests share one compiled object."""

import hashlib
import itertools
import json
import os
import time
import weakref
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ...backends.base import Future
from ...spec.aliases import Descriptor, FilePath
from ...spec.errors import RhiError
from ...spec.presentation import Presentable
from ..base.identity import Frozen, thaw

if TYPE_CHECKING:
    from ..device.device import Device

HISTORY_ROWS = 32
_library_ids = itertools.count(1)


@dataclass(frozen=True)
class Recipe:
    """Everything that decides what a shader or pipeline compiles to."""

    kind: str
    content: Frozen = field(repr=False)
    passes: tuple[Any, ...] = field(default=(), repr=False)  # such as checks, which are no part of its identity

    @property
    def descriptor(self) -> dict[str, Any]:
        return dict(thaw(self.content))

    @cached_property
    def identity(self) -> str:
        """The same in every process and on every machine: `sha256:<hex>`."""
        text = json.dumps([self.kind, self.descriptor], sort_keys=True, separators=(",", ":"))
        return "sha256:" + hashlib.sha256(text.encode()).hexdigest()


class Compiled:
    """One native shader or pipeline, finished or not. Handles keep it alive; the library does not."""

    def __init__(self, recipe: Recipe, future: Future[Any], needs: tuple[Any, ...]) -> None:
        self.recipe, self.future, self.needs = recipe, future, needs
        # False for the lab's own shaders that need a feature. A device without it uses others.
        self.is_exported: bool = all(module.is_exported for module in needs)


@dataclass(frozen=True)
class Request:
    """A request that missed. Times are `time.perf_counter()` values; `finished` is when its end was first seen."""

    library_id: int
    sequence: int
    kind: str
    label: str
    started: float
    finished: float | None
    outcome: str  # pending, compiled or failed
    recipe: Recipe | None  # None once nothing holds what was compiled


@dataclass(frozen=True, repr=False)
class Inspection(Presentable):
    """The library's counts, and its last runtime misses if they were asked for."""

    library_id: int
    shaders: int
    pipelines: int
    hits: int
    creations: int
    failures: int
    pending: int
    runtime_requests: tuple[Request, ...] | None = None
    overwritten: int = 0

    @property
    def complete(self) -> bool:
        """Whether the history shows every miss with its recipe."""
        return not self.overwritten and all(row.recipe for row in self.runtime_requests or ())


class _Row:
    def __init__(self, request: Request, compiled: Compiled) -> None:
        self.request, self.compiled = request, weakref.ref(compiled)


class Prepared(Presentable):
    """What `prepare` compiled. The device keeps it until `release()`."""

    def __init__(self, owner: "list[Prepared]", compiled: list[Compiled]) -> None:
        self._owner, self._compiled = owner, compiled
        self.identities = tuple({one.recipe.identity: None for one in compiled})

    @property
    def is_released(self) -> bool:
        return self not in self._owner

    def release(self) -> None:
        """Let go. What a handle still uses stays compiled."""
        self._compiled = []
        if not self.is_released:
            self._owner.remove(self)


class PipelineLibrary(Presentable):
    """Finds shaders and pipelines by content. A label is never part of it."""

    def __init__(self, device: "Device") -> None:
        self._device = device
        self._prepared: list[Prepared] = []
        self.library_id = next(_library_ids)
        self._index: weakref.WeakValueDictionary[Recipe, Compiled] = weakref.WeakValueDictionary()
        self._history: deque[_Row] = deque(maxlen=HISTORY_ROWS)
        self._pending: list[tuple[_Row, Future[Any]]] = []
        self._hits = self._creations = self._failures = self._misses = 0
        self._preparing = False

    def _obtain(
        self, recipe: Recipe, label: str, compile: Callable[[], Future[Any]], needs: tuple[Any, ...] = ()
    ) -> Compiled:
        compiled = self._index.get(recipe)
        if compiled is not None and compiled.future.error is None:
            self._hits += 1
            return compiled
        started = time.perf_counter()
        compiled = self._index[recipe] = Compiled(recipe, compile(), needs)
        row = _Row(Request(self.library_id, self._misses, recipe.kind, label, started, None, "pending", None), compiled)
        self._pending.append((row, compiled.future))
        if not self._preparing:
            self._misses += 1
            self._history.append(row)
        self._note_results()
        return compiled

    def _note_results(self) -> None:
        waiting = []
        for row, future in self._pending:
            if not future.done:
                waiting.append((row, future))
                continue
            failed: RhiError | None = future.error
            row.request = replace(row.request, finished=time.perf_counter(), outcome="failed" if failed else "compiled")
            self._failures += failed is not None
            self._creations += failed is None
        self._pending = waiting

    def _live(self) -> list[Compiled]:
        return [compiled for compiled in list(self._index.values()) if compiled.future.error is None]

    def inspect(self, runtime_requests: bool = False) -> Inspection:
        """Counts, and with `runtime_requests` the last 32 misses. It hashes and compiles nothing."""
        self._note_results()
        kinds = [compiled.recipe.kind for compiled in self._live()]
        shaders = kinds.count("shader_module")
        counts = shaders, len(kinds) - shaders, self._hits, self._creations, self._failures, len(self._pending)
        if not runtime_requests:
            return Inspection(self.library_id, *counts)
        rows = tuple(replace(row.request, recipe=getattr(row.compiled(), "recipe", None)) for row in self._history)
        return Inspection(self.library_id, *counts, rows, self._misses - len(rows))

    def export(self, path: str | os.PathLike[str] | None = None, *, limits: Mapping[str, int] | None = None) -> str:
        """The live shaders and pipelines as a JSON manifest, also saved at `path` if given. A failure changes nothing.

        `limits` may lower `max_bytes` (512 MiB), `max_temporary_bytes` (4 GiB) and `max_entries` (65,536).
        """
        from ..device import manifest

        with self._device._core.lock:
            self._device._core.check("exporting pipelines")
            return manifest.export(self._live(), path, limits)

    def prepare(
        self, manifest: FilePath | bytes | Descriptor, *, input_limits: Mapping[str, int] | None = None
    ) -> Prepared:
        """Check a whole manifest (its text, a path, or parsed JSON), then compile it, so that later requests hit."""
        from ..device.manifest import build, read, rehearsal_device

        entries = read(manifest, input_limits)
        with self._device._core.reservation:
            build(rehearsal_device(self._device), entries)
            self._preparing = True
            try:
                prepared = Prepared(self._prepared, build(self._device, entries))
            finally:
                self._preparing = False
        for earlier in [one for one in self._prepared if one.identities == prepared.identities]:
            earlier.release()  # the same cell was run again
        self._prepared.append(prepared)
        return prepared
