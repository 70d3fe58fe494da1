"""Build a user's shader or pipeline in another process first.

naga and the drivers panic, crash or run away on some shaders, which would end Python or cost the device.
"""

import atexit
import os
import pickle
import subprocess
import tempfile
import threading
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from ...spec.caps import AdapterInfo
from ...spec.errors import CompilerMessage, RhiError
from ..software.survey import program

if TYPE_CHECKING:
    from .objects import Blueprint

SECONDS, BYTES = 60.0, 4 << 30
# The trial process's exit statuses, and what each says of the shader.
TOO_SLOW, TOO_LARGE, DEVICE_LOST, NO_DEVICE = 71, 72, 73, 74
_CURE = "keep large tables in a storage buffer, and split very long functions"


class Setting(NamedTuple):
    """How to open a device like the one that the pipeline is for."""

    loader: str | None  # the folder of the Lavapipe that had to be added, if any
    adapter: tuple[AdapterInfo, int]
    features: tuple[str, ...]
    limits: dict[str, int]


class _Process:
    def __init__(self) -> None:
        self.log = tempfile.TemporaryFile()  # noqa: SIM115
        command, environment = program("forgeax_lab.backends.native.trial_process", {"RUST_BACKTRACE": "0"})
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self.log}
        # In a session of its own, Ctrl-C at a terminal leaves it warm.
        self.child = subprocess.Popen(command, env=environment, start_new_session=True, bufsize=0, **pipes)

    def ask(self, job: tuple[Setting, "Blueprint | None", float, int]) -> bool:
        """Whether it lived through the job."""
        assert self.child.stdin is not None and self.child.stdout is not None
        with suppress(OSError):
            data = memoryview(pickle.dumps(job))
            while data:
                data = data[self.child.stdin.write(data) :]
            return bool(job[1] is None or self.child.stdout.read(1))
        return False

    def end(self) -> tuple[int, str]:
        """Its exit status, and its last words."""
        with self.child, self.log:
            with suppress(subprocess.TimeoutExpired):
                self.child.wait(0.2)  # one that has closed its pipe is about to give its own status
            self.child.kill()
            self.log.seek(0)
            return self.child.wait(), self.log.read()[-2000:].decode(errors="replace")


_lock = threading.Lock()
_process: _Process | None = None


def _running() -> _Process:
    global _process
    if _process is not None and _process.child.poll() is not None:
        _process.end()
        _process = None
    _process = _process or _Process()
    return _process


def warm_up(setting: Setting | None = None) -> None:
    """Start the process, and have it open its device if that is known, without waiting for either."""
    if _lock.acquire(blocking=False):
        try:
            process = _running()
            if setting is not None:
                process.ask((setting, None, SECONDS, BYTES))
        finally:
            _lock.release()


def _death(status: int, output: str) -> RhiError:
    if status == NO_DEVICE:
        hint = f"it could not open the adapter; run forgeax-lab doctor\n{output}"
        return RhiError("internal-error", "compiling a shader", "a second process to try it in", hint)
    message = {
        TOO_SLOW: f"compiling it took more than {SECONDS:g} s; {_CURE}",
        TOO_LARGE: f"compiling it took more than {BYTES / 2**30:.3g} GiB of memory; {_CURE}",
        DEVICE_LOST: f"the driver gave up on it; {_CURE}",
    }.get(status, "the compiler crashed on it, by a fault of its own; write what you last changed in another way")
    hint = f"{message}. It was tried in another process, so Python and the device are unharmed"
    detail = {"compiler_messages": [CompilerMessage(hint)], "output": output, "status": status}
    expected = "a shader that the compiler can build"
    return RhiError("shader-compile-failed", "compiling a shader", expected, hint, **detail)


class Trial:
    """`run` raises if the process dies. If wgpu merely refuses, it will again for the real device, which reports it."""

    def __init__(self, setting: Setting, plan: "Blueprint") -> None:
        self._job = setting, plan, SECONDS, BYTES
        self._process: _Process | None = None
        self._cancelled = self._passed = False

    def run(self) -> None:
        global _process
        with _lock:
            self._process = process = _running()
            try:
                self._passed = not self._cancelled and process.ask(self._job)
            except BaseException:
                process.child.kill()
                raise
            finally:
                if not self._passed:
                    _process, ending = None, process.end()
                self._process = None
        if not self._passed:
            warm_up(self._job[0])
            raise _death(*ending)

    def cancel(self) -> bool:
        """End it from another thread. False if it has already passed."""
        self._cancelled = True
        if (process := self._process) is not None and not self._passed:
            process.child.kill()
        return not self._passed


@atexit.register
def _stop() -> None:
    if _process is not None:
        _process.child.kill()
        _process.child.wait()


def _forget() -> None:
    global _lock, _process
    _lock, _process = threading.Lock(), None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)
