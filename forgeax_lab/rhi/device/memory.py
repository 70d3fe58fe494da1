"""What a device's memory is spent on."""

from collections.abc import Sequence
from typing import overload

from ...spec.presentation import Presentable
from ..base.core import Core
from ..base.handle import Allocation


class Memory(Presentable, Sequence[Allocation]):
    """The live resources, largest first. `nbytes` is their sum; a driver adds padding of its own.

    `kept` is the bytes of dropped resources that wait to be used again.
    """

    def __init__(self, core: Core) -> None:
        rows = [] if core.lost else list(core.allocations)
        if staging := core.reader.nbytes:
            rows.append(Allocation("Buffer", "readback staging (internal)", staging))
        self.kept = core.pool.nbytes
        self._rows = sorted(rows, key=lambda row: (-row.nbytes, row.kind, row.label))
        self.nbytes = sum(row.nbytes for row in rows)

    @overload
    def __getitem__(self, index: int) -> Allocation: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Allocation]: ...
    def __getitem__(self, index: int | slice) -> Allocation | Sequence[Allocation]:
        return self._rows[index]

    def __len__(self) -> int:
        return len(self._rows)
