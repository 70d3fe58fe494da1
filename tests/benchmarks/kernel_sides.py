"""One case in wgpu-py, in the lab and in CUDA. Each side has `sample()`, in nanoseconds, and `result()`."""

import numpy as np

from .harness import compute_pipeline, group

STAMPS = {"beginning_of_pass_write_index": 0, "end_of_pass_write_index": 1}


class _WebGpu:
    """Both WebGPU sides are timed by this code, with timestamps around one pass."""

    def __init__(self, device, caps, case):
        self.device, self.case, self._caps = device, case, caps
        self._queries = device.create_query_set(type="timestamp", count=2)
        self._ticks = device.create_buffer(size=16, usage="QUERY_RESOLVE|COPY_SRC")

    def _draws_into(self, device):
        usage, size = "RENDER_ATTACHMENT|COPY_SRC", (*self.case.size, 1)
        self.target = device.create_texture(size=size, format="rgba8unorm", usage=usage)
        colour = {"view": self.target.create_view(), "load_op": "clear", "store_op": "store", "clear_value": (0,) * 4}
        self._attachments = {"color_attachments": [colour]}
        if self.case.layers > 1:
            self._attachments["depth_stencil_attachment"] = {
                "view": device.create_texture(size=size, format="depth32float", usage=usage).create_view(),
                "depth_load_op": "clear",
                "depth_store_op": "store",
                "depth_clear_value": 1.0,
            }

    def _pass(self, encoder, **stamps):
        if self.case.workgroup:
            work = encoder.begin_compute_pass(**stamps)
        else:
            work = encoder.begin_render_pass(**self._attachments, **stamps)
        for _ in range(self.case.repeats):
            self.record(work)
        work.end()

    def sample(self):
        encoder = self.device.create_command_encoder()
        if not self._caps.software:  # another side had the GPU, and its caches, until now
            self._pass(encoder)
        self._pass(encoder, timestamp_writes={"query_set": self._queries, **STAMPS})
        encoder.resolve_query_set(self._queries, 0, 2, self._ticks, 0)
        self.device.queue.submit([encoder.finish()])
        begin, end = np.frombuffer(self.device.queue.read_buffer(self._ticks), "u8").tolist()
        assert 0 < begin < end, f"{self.case.name}: the timestamps are {begin} and {end}"
        return (end - begin) * self._caps.timestamp_period_nanoseconds


class Plain(_WebGpu):
    def __init__(self, peer, caps, case, inputs):
        super().__init__(peer, caps, case)
        buffers = [peer.create_buffer_with_data(data=array.view("u1"), usage="STORAGE") for array in inputs.values()]
        if case.workgroup:
            self._output = peer.create_buffer(size=4 * int(np.prod(case.shape)), usage="STORAGE|COPY_SRC")
            buffers.append(self._output)
            self._pipeline = compute_pipeline(peer, case.source("wgsl"))
        else:
            self._draws_into(peer)
            module = peer.create_shader_module(code=case.source("wgsl"))
            depth = {"format": "depth32float", "depth_write_enabled": True, "depth_compare": "less"}
            self._pipeline = peer.create_render_pipeline(
                layout="auto",
                vertex={"module": module},
                fragment={"module": module, "targets": [{"format": "rgba8unorm"}]},
                depth_stencil=depth if case.layers > 1 else None,
            )
        params = b"".join(value.tobytes() for value in case.params.values()).ljust(16, b"\0")
        self._buffers = [*buffers, peer.create_buffer_with_data(data=params, usage="UNIFORM")]
        self._group = group(peer, self._pipeline.get_bind_group_layout(0), *self._buffers)

    def record(self, work):
        work.set_pipeline(self._pipeline)
        work.set_bind_group(0, self._group)
        if self.case.workgroup:
            work.dispatch_workgroups(*self.case.workgroups)
        else:
            work.draw(3, self.case.layers)

    def result(self):
        queue, size = self.device.queue, self.case.size
        if self.case.workgroup:
            return np.frombuffer(queue.read_buffer(self._output), self.case.dtype)
        pixels = queue.read_texture({"texture": self.target}, {"bytes_per_row": 4 * size[0]}, (*size, 1))
        return np.frombuffer(pixels, "u1")


class Lab(_WebGpu):
    def __init__(self, dev, case, inputs, checks):
        super().__init__(dev, dev.caps, case)
        self._shader = (dev.kernel if case.workgroup else dev.pipeline)(case.source("wgsl"), checks=checks)
        self._bindings = {name: dev.buffer(array, layout=self._shader.bindings[name]) for name, array in inputs.items()}
        self._bindings["params"] = {name: value.item() for name, value in case.params.items()}
        if case.workgroup:
            self._bindings["result"] = dev.zeros(case.shape, case.dtype)
        else:
            self._draws_into(dev)

    def record(self, work):
        if self.case.workgroup:
            self._shader(**self._bindings, threads=self.case.size, encoder=work)
        else:
            self._shader.draw(work, vertices=3, instances=self.case.layers, **self._bindings)

    def result(self):
        return (self._bindings["result"] if self.case.workgroup else self.target).read()


class Cuda:
    def __init__(self, cupy, case, inputs):
        self._cupy, self.case = cupy, case
        self._kernel, self._output = cupy.RawKernel(case.source("cu"), "run"), cupy.zeros(case.shape, case.dtype)
        self._arguments = (*map(cupy.asarray, inputs.values()), self._output, *case.params.values())

    def _launch(self):
        for _ in range(self.case.repeats):
            self._kernel(self.case.workgroups, self.case.workgroup, self._arguments)

    def sample(self):
        begin, end = self._cupy.cuda.Event(), self._cupy.cuda.Event()
        self._launch()  # as for the other sides; it also hides the time that Python takes to launch
        begin.record()
        self._launch()
        end.record()
        end.synchronize()
        return self._cupy.cuda.get_elapsed_time(begin, end) * 1e6

    def result(self):
        return self._output.get()


def find_cupy():
    """CuPy, if it is here and has a device."""
    try:
        import cupy

        return cupy if cupy.cuda.runtime.getDeviceCount() else None
    except (ImportError, RuntimeError):
        return None
