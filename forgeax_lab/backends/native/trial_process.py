"""The program behind `trials`: it builds each blueprint that it is sent, and answers with one byte if it lives."""

import os
import pickle
import sys
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from ...spec.flags import STAGES
from ..software.driver import add_to_process
from . import objects, private, trials
from .adapters import enumerate_adapters
from .objects import Blueprint

_KEPT_DEVICES = 4
# wgpu-py takes a tenth of a second over the first object of each kind.
_GROUP = Blueprint("bind_group_layout", {"entries": [{"binding": 0, "visibility": STAGES["compute"], "buffer": {}}]})
_REHEARSAL = Blueprint(
    "compute_pipeline",
    {
        "layout": Blueprint("pipeline_layout", {"bind_group_layouts": [_GROUP]}),
        "compute": {"module": {"code": "@compute @workgroup_size(1) fn main() {}"}},
    },
)
_busy = threading.Event()
_caps = [0.0, 0]  # the time at which the present job has taken too long, and the most bytes that it may take


def _watch() -> None:
    """End the process when a job goes too far, or when whoever asked for it has gone."""
    process, parent = psutil.Process(), os.getppid()
    while _busy.wait():
        time.sleep(0.05)
        if _busy.is_set() and (time.monotonic() > _caps[0] or os.getppid() != parent):
            os._exit(trials.TOO_SLOW)
        if _busy.is_set() and process.memory_info().rss > _caps[1]:
            os._exit(trials.TOO_LARGE)


def _open(setting: trials.Setting) -> Any:
    try:
        if setting.loader:
            add_to_process(Path(setting.loader))
            private.forget_instance()
        adapter = next(adapter for adapter in enumerate_adapters() if adapter.identity == setting.adapter)
        device = adapter.open_native("trial", setting.features, setting.limits)
        with suppress(Exception):  # it may have no compute shaders
            objects.build(device, _REHEARSAL)
        return device
    except Exception:
        traceback.print_exc()
        os._exit(trials.NO_DEVICE)


def main() -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb", buffering=0)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # drivers print
    threading.Thread(target=_watch, daemon=True).start()
    devices: dict[str, Any] = {}
    at_rest = 0
    while True:
        try:
            setting, plan, seconds, most = pickle.load(sys.stdin.buffer)
        except EOFError:
            os._exit(0)
        key = repr(setting)
        devices[key] = devices.pop(key, None) or _open(setting)
        if len(devices) > _KEPT_DEVICES:
            del devices[next(iter(devices))]
        if plan is not None:
            _caps[:] = time.monotonic() + seconds, at_rest + most
            _busy.set()
            built = []  # released only after the answer, which someone waits for
            try:
                built.append(objects.build(devices[key], plan))
            except Exception as error:
                if "device is lost" in str(error).lower():
                    os._exit(trials.DEVICE_LOST)
            _busy.clear()
            answers.write(b"!")
            built.clear()
        at_rest = psutil.Process().memory_info().rss


if __name__ == "__main__":
    main()
