"""What a 1080p frame costs the kernel, streamed and presented in the page: python -m tests.benchmarks.page"""

import tempfile
from pathlib import Path

import numpy as np

from ..support import jupyter
from .canvas import OURS, SCENES, SHARED

COUNT = """
from ipykernel.comm.comm import BaseComm
import json
totals, publish = [0, 0], BaseComm.publish_msg
def counting(self, kind, data=None, metadata=None, buffers=None, **keys):
    totals[0] += 1
    totals[1] += len(json.dumps(data, default=str)) + sum(memoryview(part).nbytes for part in buffers or ())
    publish(self, kind, data, metadata, buffers, **keys)
BaseComm.publish_msg = counting
"""


def main():
    print(f"{'for each frame':28}{'kernel CPU, ms':>16}{'messages':>10}{'bytes':>10}{'frames':>8}")
    with (
        tempfile.TemporaryDirectory() as folder,
        jupyter.launched(Path(folder)) as server,
        jupyter.browser(True) as instance,
    ):
        for scene, shader in SCENES.items():
            for backend in ("native", "browser"):
                code = SHARED.format(*shader, (1920, 1080)) + OURS.replace("fx.device()", f"fx.device({backend!r})")
                notebook = jupyter.Notebook(instance, server, [COUNT, code], viewport=(2180, 1340))
                notebook.command("notebook:hide-all-cell-code")
                notebook.run_all()
                readings = []
                for seconds in (3, 20):
                    notebook.page.wait_for_timeout(1000 * seconds)
                    readings.append(notebook.evaluate("[1000 * time.process_time(), *totals, canvas._drawing.index]"))
                *costs, frames = np.subtract(readings[1], readings[0])
                cpu, messages, size = np.divide(costs, frames)
                print(f"{f'{scene}, {backend}':28}{cpu:16.2f}{messages:10.2f}{size:10.0f}{frames:8.0f}", flush=True)
                notebook.close()


if __name__ == "__main__":
    main()
