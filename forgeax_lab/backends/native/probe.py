"""A program that prints this machine's adapters as JSON, and tests the software ones for a known defect."""

import json
import os
import struct
from dataclasses import asdict
from pathlib import Path

from ...wgsl.link import packaged
from ..software.driver import load_loader
from ..software.survey import LOADER_SETTING
from .adapters import NativeAdapter, enumerate_adapters

_STEPS = 100_000


def _defect(adapter: NativeAdapter) -> str | None:
    try:
        device = adapter.open_native("probe", (), adapter.limits)
        module = device.create_shader_module(code=packaged(__package__, "probe"))
        pipeline = device.create_compute_pipeline(layout="auto", compute={"module": module})
        buffer = device.create_buffer_with_data(data=struct.pack("3I", _STEPS, 0, 0), usage="STORAGE|COPY_SRC")
        entries = [{"binding": 0, "resource": buffer}]
        encoder = device.create_command_encoder()
        compute = encoder.begin_compute_pass()
        compute.set_pipeline(pipeline)
        compute.set_bind_group(0, device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries))
        compute.dispatch_workgroups(1)
        compute.end()
        device.queue.submit([encoder.finish()])
        steps = struct.unpack("3I", device.queue.read_buffer(buffer))[1]
    except Exception as error:
        return f"it cannot run a compute shader ({error})"
    return None if steps == _STEPS else f"it silently ends every shader loop after {steps:,} iterations"


def main() -> None:
    if prefix := os.environ.get(LOADER_SETTING):
        load_loader(Path(prefix))
    adapters = enumerate_adapters()
    for adapter in adapters:
        adapter.mark(_defect(adapter) if adapter.info.software else None)
    print("\n" + json.dumps([asdict(adapter.info) for adapter in adapters]))


if __name__ == "__main__":
    main()
