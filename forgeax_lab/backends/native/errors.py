"""Turn wgpu-native's error texts into structured errors."""

import re

from ...spec.errors import ErrorCode, RhiError, compile_failed
from .wording import in_plain_words

_NOISE = re.compile(r"^(Validation Error|Caused by:|In wgpu\w+.*)$")
_SNIPPET = re.compile(r"^ *(\d+) │(.*)\n(?:^ *│.*\n)*?^ *│([ │]*)(\^+)(.*)$", re.MULTILINE)
_HEADLINE = re.compile(r"Shader (?:'.*' parsing|validation) error: (.*)")


def native_error(kind: str, text: str, doing: str, code: ErrorCode) -> RhiError:
    """The error for a report of this `kind`. `code` is used if it is a validation error."""
    lines = [line.strip() for line in text.splitlines()]
    causes = [line for line in lines if line and not _NOISE.match(line)]
    message = (in_plain_words(causes) if "pipeline" in doing else "; ".join(causes)) or text
    if "OutOfMemory" in kind or "not enough memory" in text.lower():
        return RhiError("oom", doing, "enough free GPU memory", f"{message}; drop or destroy what is no longer needed")
    if "device is lost" in text.lower():
        return RhiError("device-lost", doing, "a working device", message, reason="unknown", message=message)
    if flags := re.search(r"DownlevelFlags\((.*?)\)", text):
        return RhiError("feature-not-enabled", doing, "an adapter that is fully WebGPU", f"this one lacks {flags[1]}")
    if "due to downlevel restrictions" in text:
        return RhiError("feature-not-enabled", doing, "an adapter that is fully WebGPU", message)
    if "Internal" in kind:
        return RhiError("internal-error", doing, "the driver to succeed", message)
    return RhiError(code, doing, "a call that WebGPU allows", message)


def shader_error(text: str, code: str) -> RhiError:
    """The compiler's message, at the narrowest span that it underlines and explains."""
    doing = "compiling a shader"
    headline = _HEADLINE.search(text)
    if headline is None:
        return compile_failed(doing, code, native_error("", text, doing, "shader-compile-failed").hint)
    notes = re.findall(r"^ *= (.*)$", text, re.MULTILINE)
    message = in_plain_words([headline[1].strip(), *notes])
    spans = list(_SNIPPET.finditer(text))
    position = re.search(r"┌─ .*:(\d+):(\d+)$", text, re.MULTILINE)
    if position is None:
        entry = re.match(r"Entry point (\S+) at", headline[1].strip())
        name = entry and re.search(rf"\bfn\s+({re.escape(entry[1])})\s*\(", code)
        return compile_failed(doing, code, message, *((name.start(1), len(name[1])) if name else ()))
    line, column, length = int(position[1]), int(position[2]) - 1, 1
    lines = code.split("\n")
    if spans:
        labelled = [match for match in spans if match[5].strip() and "naga::" not in match[5]]
        span = min(reversed(labelled or spans), key=lambda match: len(match[4]))
        line, length = int(span[1]), len(span[4])
        # The snippet has a gutter and expanded tabs, so count only visible characters to find the column.
        visible = len(re.sub(r"[\s│╭╰─]", "", span[2][: len(span[3])]))
        columns = [match.start() for match in re.finditer(r"\S", lines[line - 1])]
        column = columns[visible] if visible < len(columns) else len(lines[line - 1])
    return compile_failed(doing, code, message, sum(len(text) + 1 for text in lines[: line - 1]) + column, length)
