"""What every timing result can be saved as."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from ..spec.aliases import FilePath
from ..spec.caps import AdapterInfo
from ..spec.presentation import Presentable, present
from ..spec.records import save_record
from ..spec.storage import replacing, save_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FORMAT, VERSION = "forgeax-timing", 2
Span = tuple[str, str, float, float]  # a track, a name, and a start and a length in nanoseconds


def from_version_1(data: object) -> Any:
    """Its timings and frames do not say whether checks were on, because there were none."""
    if isinstance(data, list):
        return [from_version_1(item) for item in data] if data and isinstance(data[0], (dict, list)) else data
    if not isinstance(data, dict):
        return data
    is_timing = {"ns", "record_ns", "rejected"} <= data.keys() or {"passes", "last_good", "status"} <= data.keys()
    return {**{key: from_version_1(item) for key, item in data.items()}, **({"checks": False} if is_timing else {})}


def _as_text(value: object) -> object:
    """A spreadsheet would run a cell that begins like a formula."""
    if isinstance(value, str) and (value.lstrip()[:1] in ("=", "+", "-", "@") or value[:1] in ("\t", "\r")):
        return "'" + value
    return value


def where(adapter: AdapterInfo | None) -> dict[str, Any]:
    return {
        "adapter": adapter and adapter.device,
        "backend": adapter and adapter.backend_type,
        "software": adapter and adapter.software,
    }


class Exportable(Presentable):
    def _table(self) -> Iterable[dict[str, Any]]:
        raise NotImplementedError

    def _spans(self) -> Iterator[Span]:
        raise NotImplementedError

    def plot(self, ax: "Axes | None" = None, **options: object) -> "Axes":
        """Draw this with matplotlib, and return the axes."""
        return present("plot", self, ax=ax, **options)

    def save(self, path: FilePath) -> None:
        """Write all of it as versioned JSON, which `fx.load_timing` reads with no GPU."""
        save_record(path, FORMAT, VERSION, self)

    def to_dataframe(self) -> Any:
        """The rows of `to_csv`, as a pandas DataFrame."""
        import pandas

        return pandas.DataFrame(list(self._table()))

    def to_csv(self, path: FilePath | None = None) -> str | None:
        """Write a table, or return it as text. Text that begins like a formula gains an apostrophe."""
        rows, text = list(self._table()), io.StringIO()
        names = list({name: None for row in rows for name in row})
        lines: list[list[Any]] = [names, *([row.get(name) for name in names] for row in rows)]
        csv.writer(text).writerows(map(_as_text, line) for line in lines)
        if path is None:
            return text.getvalue()
        with replacing(path) as file:
            file.write(text.getvalue().encode(errors="replace"))
        return None

    def to_perfetto(self, path: FilePath) -> None:
        """Write a trace in Chrome's JSON format, which Perfetto opens."""
        tracks: dict[str, int] = {}
        events: list[dict[str, Any]] = []
        for track, name, start, ns in self._spans():
            tid = tracks.setdefault(track, len(tracks) + 1)
            events.append({"ph": "X", "name": name, "pid": 1, "tid": tid, "ts": start / 1000, "dur": ns / 1000})
        events += [
            {"ph": "M", "name": "thread_name", "pid": 1, "tid": tid, "args": {"name": track}}
            for track, tid in tracks.items()
        ]
        save_text(path, json.dumps({"traceEvents": events, "displayTimeUnit": "ns"}))
