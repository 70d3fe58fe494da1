"""The closed set of errors, and outcomes as values."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Generic, Literal, TypeVar, cast

from .presentation import Presentable, present

T = TypeVar("T")

ErrorCode = Literal[
    "adapter-unavailable",
    "feature-not-enabled",
    "limit-exceeded",
    "shader-compile-failed",
    "rhi-descriptor-invalid",
    "webgpu-runtime-error",
    "rhi-not-available",
    "destroy-after-destroy",
    "command-encoder-finished",
    "render-pass-not-ended",
    "queue-submit-failed",
    "queue-write-buffer-out-of-bounds",
    "device-lost",
    "oom",
    "internal-error",
]
SessionCode = Literal["busy", "not-ready", "invalid-state", "surface-failed"]
TimingCode = Literal[
    "gpu-timing-not-enabled",
    "invalid-timing-options",
    "timestamp-query-unsupported",
    "timestamp-period-unavailable",
    "timestamp-write-unavailable",
    "timestamp-owner-conflict",
    "timestamp-resolve-failed",
    "timestamp-readback-failed",
    "timestamp-range-invalid",
    "query-budget-exceeded",
    "timing-in-flight-exhausted",
    "timing-retention-expired",
    "timing-device-generation-stale",
    "timing-session-disposed",
]
TapeCode = Literal[
    "capture-busy",
    "capture-unavailable",
    "tape-invalid",
    "tape-version-unsupported",
    "replay-capability-mismatch",
    "replay-event-failed",
    "replay-position-invalid",
    "readback-unsupported",
]
FaultCode = Literal["shader-out-of-bounds", "shader-loop-budget", "shader-assert"]
VideoCode = Literal["video-upload-unsupported", "video-decode-failed"]


class Record(dict[str, Any]):
    """A dict whose keys also read as attributes."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class RhiError(Exception):
    """A refused call.

    `code` is one of a closed set, `doing` says what was attempted, `expected` is the rule, `hint` gives the
    offending values and the cure, and `detail` holds them as data.
    """

    __module__ = "forgeax_lab"

    def __init__(self, code: ErrorCode, doing: str, expected: str, hint: str, **detail: object) -> None:
        super().__init__(code, doing, expected, hint)
        self.code = code
        self.doing = doing
        self.expected = expected
        self.hint = hint
        self.detail = Record(detail)

    def __str__(self) -> str:
        hint = self.hint.replace("\n", "\n    ")
        return f"[{self.code}] {self.doing}\n  expected: {self.expected}\n  hint: {hint}"

    def __repr__(self) -> str:
        return f"{type(self).__name__} {self}"

    def _repr_html_(self) -> str:
        return str(present("html", self))

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return dict(present("bundle", self))

    def _render_traceback_(self) -> list[str]:
        return list(present("traceback", self))


class SessionError(RhiError):
    """A call that the session's state does not allow, or a surface that failed."""

    __module__ = "forgeax_lab"

    def __init__(self, code: SessionCode, doing: str, expected: str, hint: str, **detail: object) -> None:
        super().__init__(cast(Any, code), doing, expected, hint, **detail)


class TimingError(RhiError):
    """GPU time that cannot be measured. The lab never puts another number in its place."""

    __module__ = "forgeax_lab"

    def __init__(self, code: TimingCode, doing: str, expected: str, hint: str, **detail: object) -> None:
        super().__init__(cast(Any, code), doing, expected, hint, **detail)


class TapeError(RhiError):
    """A capture, a tape's file or a replay that is refused."""

    __module__ = "forgeax_lab"

    def __init__(self, code: TapeCode, doing: str, expected: str, hint: str, **detail: object) -> None:
        super().__init__(cast(Any, code), doing, expected, hint, **detail)


class VideoError(RhiError):
    """A video that cannot be decoded, or a frame that cannot reach the device."""

    __module__ = "forgeax_lab"

    def __init__(self, code: VideoCode, doing: str, expected: str, hint: str, **detail: object) -> None:
        super().__init__(cast(Any, code), doing, expected, hint, **detail)


class ShaderFault(RhiError):
    """A mistake that a checked shader made as it ran. The device goes on."""

    __module__ = "forgeax_lab"

    def __init__(self, code: FaultCode, doing: str, expected: str, hint: str, **detail: object) -> None:
        super().__init__(cast(Any, code), doing, expected, hint, **detail)

    @property
    def line(self) -> int:
        """The line of the shader's source, from 1."""
        return int(self.detail.line)

    @property
    def thread(self) -> tuple[int, int, int]:
        """The `global_invocation_id` of one thread that made the mistake, or a fragment's pixel as (x, y, 0)."""
        return cast(tuple[int, int, int], self.detail.thread)


class RhiWarning(UserWarning):
    """Legal, but probably not what was meant."""

    __module__ = "forgeax_lab"


def invalid(doing: str, expected: str, hint: str, **detail: object) -> RhiError:
    """The error for malformed caller data."""
    return RhiError("rhi-descriptor-invalid", doing, expected, hint, **detail)


def refused(doing: str, expected: str, hint: str, **detail: object) -> RhiError:
    """The error for a well-formed call that the present state does not allow."""
    return RhiError("webgpu-runtime-error", doing, expected, hint, **detail)


def suggest(word: object, known: Iterable[object]) -> str:
    """Name the nearest known word, or else list them."""
    names = [str(name) for name in known]
    nearest = get_close_matches(str(word)[:100].lower(), {name.lower() for name in names}, n=1)
    if nearest:
        return f"did you mean {next(name for name in names if name.lower() == nearest[0])!r}?"
    if not names:
        return "there are none"
    return "known: " + ", ".join(names[:16]) + (", ..." if len(names) > 16 else "")


def brief(value: object) -> str:
    """A short description of any value, for a hint. It never reads from the GPU."""
    if value.__class__ is str and len(value) < 50:
        return repr(value)
    if isinstance(value, Presentable):
        return str(getattr(value, "title", type(value).__name__))
    if isinstance(value, (list, tuple)) and len(value) <= 6 and not any(isinstance(v, (list, tuple)) for v in value):
        return "(" + ", ".join(map(brief, value)) + ")"
    if isinstance(value, type):
        return f"the class {value.__name__}"
    dtype, shape = getattr(value, "dtype", None), getattr(value, "shape", None)
    if dtype is not None and shape:
        return f"a {dtype} array of shape {shape}"
    if isinstance(value, int) and value.bit_length() > 128:
        return f"an integer of {value.bit_length()} bits"
    if value is None or isinstance(value, (int, float, str)) or dtype is not None:
        text = repr(value)
        return text if len(text) <= 60 else text[:57] + "..."
    return f"a {type(value).__name__}"


@dataclass(frozen=True)
class CompilerMessage:
    """One message about a shader. Lines and columns count from 1; 0 means that no position is known."""

    message: str
    type: Literal["error", "warning", "info"] = "error"
    line_num: int = 0
    line_pos: int = 0
    offset: int = 0
    length: int = 0

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)


def underlined(source: str, message: str, offset: int, length: int) -> tuple[CompilerMessage, str, str]:
    """A message about a range of a shader, the line in which that begins, and carets to go under the line."""
    start, end = source.rfind("\n", 0, offset) + 1, source.find("\n", offset) % (len(source) + 1)
    line, column = source.count("\n", 0, offset) + 1, offset - start
    skipped = max(0, column - 100)
    text = source[start:end].rstrip("\r").replace("\t", " ")[skipped : skipped + 200]
    carets = " " * (column - skipped) + "^" * max(1, min(length, len(text) - column + skipped))
    return CompilerMessage(message, "error", line, column + 1, offset, max(length, 1)), text, carets


def compile_failed(doing: str, source: str, message: str, offset: int | None = None, length: int = 1) -> RhiError:
    """The error for a shader, quoting the line at `offset` with a caret under it."""
    if offset is None or offset > len(source):
        found, hint = CompilerMessage(message), message
    else:
        found, text, carets = underlined(source, message, offset, length)
        hint = f"line {found.line_num}, column {found.line_pos}: {message}\n{text}\n{carets}"
    return RhiError("shader-compile-failed", doing, "valid WGSL", hint, compiler_messages=[found], source=source)


@dataclass(frozen=True, repr=False)
class Outcome(Presentable, Generic[T]):
    """What `attempt` returns: a `value` if `ok`, otherwise an `error`."""

    ok: bool
    value: T | None = None
    error: RhiError | None = None

    def __bool__(self) -> bool:
        return self.ok


def attempt(function: Callable[..., T], /, *args: object, **kwargs: object) -> Outcome[T]:
    """Call `function`, and return its result or its `RhiError` as a value. Other exceptions pass through."""
    try:
        return Outcome(True, function(*args, **kwargs))
    except RhiError as error:
        return Outcome(False, error=error)
