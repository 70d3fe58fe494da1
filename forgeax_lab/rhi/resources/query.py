"""Query sets, and the rule that only freshly written queries are resolved."""

from typing import TYPE_CHECKING, Any

from ...spec import descriptors as d
from ...spec.descriptors import Fields
from ...spec.enums import PipelineStatisticName
from ...spec.errors import RhiError, invalid, refused
from ...spec.limits import MAX_QUERIES
from ..base.arguments import Rules
from ..base.handle import Resource
from ..base.transaction import Transaction

if TYPE_CHECKING:
    from ..commands.recording import Recording
    from ..device.device import Device


def _check_statistics(rules: Rules, type: str, statistics: tuple[str, ...]) -> None:
    if type != "pipeline-statistics":
        return rules.need(not statistics, "statistics only with type='pipeline-statistics'", f"got {type}")
    rules.feature("pipeline-statistics-query", "a pipeline-statistics query set")
    in_order = statistics and statistics == tuple(name for name in PipelineStatisticName if name in statistics)
    expected = f"some of {', '.join(PipelineStatisticName)} for statistics, in that order, which their results have"
    rules.need(in_order, expected, f"got {', '.join(statistics) or 'none'}")


class QuerySet(Resource):
    """Slots that passes write timestamps, occlusion counts or pipeline statistics to."""

    _kind = "QuerySet"
    # Sets of queries, one bit each: those that any pass was recorded to write, and those submitted but not resolved.
    _recorded = 0
    _fresh = 0

    def __init__(self, device: "Device", descriptor: dict[str, Any]) -> None:
        rules = Rules(device._core, "a query set", descriptor)
        checked = rules.parse(d.QUERY_SET, descriptor)
        count = checked["count"]
        if checked["type"] == "timestamp":
            rules.feature("timestamp-query", "a timestamp query set")
        _check_statistics(rules, checked["type"], checked["statistics"])
        if count > MAX_QUERIES:
            raise RhiError("limit-exceeded", rules.doing, f"count <= {MAX_QUERIES}", f"got {count}; use several sets")
        rules.need(count, "a count of at least 1", "got 0")
        self._stride = 8 * max(1, len(checked["statistics"]))  # the bytes of one resolved query
        super().__init__(device, checked, device._core.backend.create("query_set", checked), self._stride * count)

    @property
    def type(self) -> str:
        return str(self._descriptor["type"])

    @property
    def count(self) -> int:
        return int(self._descriptor["count"])

    @property
    def statistics(self) -> tuple[str, ...]:
        """What each query of a pipeline-statistics set counts, as one u64 each."""
        return tuple(self._descriptor["statistics"])

    def _free(self) -> None:
        """The native set goes with the handle: releasing it sooner would leave recorded commands dangling."""

    def _record_write(self, recording: "Recording", bits: int) -> None:
        self._recorded |= bits
        recording.effects.append(lambda changes: changes.set(self, "_fresh", changes.get(self, "_fresh") | bits))

    def _record_resolve(self, recording: "Recording", first: int, count: int, doing: str) -> None:
        bits = (1 << count) - 1 << first

        def check(written: int, problem: str) -> None:
            if missing := bits & ~written:
                index = (missing & -missing).bit_length() - 1
                hint = f"query {index} of {self.title} {problem}, so it would read as zero or as an old value"
                raise refused(doing, "queries that a pass has written", f"{hint}; resolve only those that were")

        def resolve(changes: Transaction) -> None:
            again = changes.notes.get(self._serial, 0)  # within one submit, a query may be resolved several times
            check(changes.get(self, "_fresh") | again, "has not been written since it was last resolved")
            changes.notes[self._serial] = again | bits
            changes.set(self, "_fresh", changes.get(self, "_fresh") & ~bits)

        check(self._recorded, "is written by no pass")
        recording.effects.append(resolve)


def timestamp_bits(writes: Fields, doing: str) -> int:
    """Check a pass's `timestamp_writes`, and give the queries that it writes."""
    queries = writes["query_set"]
    if queries.type != "timestamp":
        raise invalid(doing, "a timestamp query set for timestamp_writes", f"{queries.title} is for {queries.type}")
    indices = [writes[key] for key in ("beginning_of_pass_write_index", "end_of_pass_write_index") if key in writes]
    if not indices or max(indices) >= queries.count or len(set(indices)) < len(indices):
        raise invalid(doing, f"one or two different timestamp indices below {queries.count}", f"got {indices}")
    return sum(1 << index for index in indices)
