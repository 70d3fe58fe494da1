"""The lab's device: the RHI's, with the short form on top."""

from __future__ import annotations

import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from .. import rhi
from ..interop.page_video import PageVideo
from ..interop.video import Video, VideoSource
from ..rays.provider import ComputeRays
from ..rhi import CommandEncoder, Sampler
from ..rhi.extension import Checks, Classes, Opened, own, parse, runtime, takes
from ..spec import descriptors as d
from ..spec.aliases import Data, Field, Flags, Size
from ..spec.enums import AddressMode, FilterMode
from ..tape.tape import Tape, capturing
from ..timing.passes import PassTimer
from .bindable import Shader
from .buffer import Buffer, Shape, WgslLayout, buffer_of, zeros
from .draw_state import Blend, DrawState
from .encoder import Encoder
from .kernel import Kernel
from .pipeline import Pipeline, stage_modules
from .steps import Steps
from .structures import Blas, Faces, Placements, Surfaces, Tlas, blas_of, tlas_of
from .tapes import default_device
from .texture import Picture, Texture, texture_of
from .world import Objects, World

_CLASSES, _UNCHECKED = Classes(Buffer, Texture, Blas, Tlas, Encoder), Checks()
open_devices: list[weakref.ref[Device]] = []  # the newest last


class Device(rhi.Device):
    """A GPU to work with. The `create_*` methods are WebGPU's; the others are the short form."""

    def __init__(self, opened: Opened, ray_query: bool = True, checks: Checks = _UNCHECKED) -> None:
        super().__init__(opened, ray_query, _CLASSES, ComputeRays)
        self._opened, self._default_checks = opened, checks
        self._views: dict[tuple[bool, Checks], Device] = {}
        if runtime(self).device is self:
            open_devices.append(weakref.ref(self, open_devices.remove))

    def _viewed(self, ray_query: bool, checks: Checks) -> Device:
        """A device with the same handles, that has other checks or withholds ray queries."""
        key = ray_query or not self.caps.ray_query, checks
        if key == (True, self._default_checks):
            return self
        return self._views.get(key) or self._views.setdefault(key, Device(self._opened, *key))

    @property
    def pass_timer(self) -> PassTimer:
        """Times each pass of a frame. It is off until `enable()`."""
        return runtime(self).kept(PassTimer)

    @property
    def checks(self) -> bool:
        """Whether the short form checks shaders' indices and loops, unless a kernel or a pipeline says otherwise."""
        return self._default_checks.on

    def buffer(
        self,
        data: Data,
        layout: WgslLayout | None = None,
        *,
        dtype: DTypeLike | None = None,
        label: str = "",
        usage: Flags | None = None,
    ) -> Buffer:
        """A buffer that holds an array, a list or bytes.

        Without `layout`, values are packed tightly as `dtype`, or else float64 becomes f32 and int64 becomes i32. With
        a binding such as `kernel.bindings["name"]`, or a WGSL type such as `"array<vec3f>"`, they are converted and
        padded to match it.
        """
        return buffer_of(self, data, layout, label, usage, dtype)

    def zeros(
        self,
        shape: Shape = None,
        dtype: DTypeLike = "f4",
        layout: WgslLayout | None = None,
        *,
        label: str = "",
        usage: Flags | None = None,
    ) -> Buffer:
        """A buffer of zeros. With `layout`, `shape` counts the elements of its array."""
        return zeros(self, shape, dtype, layout, label, usage)

    def texture(
        self,
        data: Picture | None = None,
        *,
        size: Size | None = None,
        format: str | None = None,
        mipmaps: bool = False,
        samples: int = 1,
        dimension: str = "2d",
        label: str = "",
        usage: Flags | None = None,
    ) -> Texture:
        """A texture of an image, (height, width, channels), or an empty one of `size`, (width, height).

        RGB gains alpha. uint8 becomes `rgba8unorm` and floats `rgba32float`, unless `format` says otherwise.
        With `dimension="3d"`, three axes are a scalar volume, (depth, height, width).
        """
        options = {"sample_count": samples, "dimension": dimension, "label": label, "usage": usage}
        return texture_of(self, data, size, format, mipmaps, options)

    @takes(d.SAMPLER)
    def sampler(self, filter: str = "linear", address_mode: str = "clamp-to-edge", **descriptor: Field) -> Sampler:
        """A sampler with one filter and one address mode for everything that `descriptor` does not set."""
        filter = parse(FilterMode, filter, "creating a sampler", "filter")
        address_mode = parse(AddressMode, address_mode, "creating a sampler", "address_mode")
        filters = {f"{which}_filter": filter for which in ("mag", "min", "mipmap")}
        modes = {f"address_mode_{axis}": address_mode for axis in "uvw"}
        return self.create_sampler(**{**filters, **modes, **descriptor})

    def kernel(
        self,
        source: Shader,
        *,
        entry_point: str | None = None,
        constants: Mapping[str, float] | None = None,
        checks: bool | None = None,
        loop_budget: int | None = None,
        label: str = "",
    ) -> Kernel:
        """Compile a compute shader, from WGSL text, a `pathlib.Path` or a shader module.

        With `checks`, which default to the device's, a bad index or an endless loop raises `ShaderFault` at the next
        read. `loop_budget` is the rounds that one thread may spend in loops that do not count.
        """
        wanted = self._default_checks.changed(checks, loop_budget, "creating a kernel")
        return Kernel(self, source, entry_point, constants, label, wanted)

    def pipeline(
        self,
        source: Shader,
        fragment: Shader | None = None,
        *,
        topology: str = "triangle-list",
        cull_mode: str = "none",
        front_face: str = "ccw",
        polygon_mode: str | None = None,
        blend: Blend | Sequence[Blend] = None,
        write_mask: Flags | Sequence[Flags] = "rgba",
        alpha_to_coverage: bool = False,
        depth_compare: str | None = None,
        depth_write: bool | None = None,
        depth_bias: int = 0,
        depth_bias_slope_scale: float = 0.0,
        depth_bias_clamp: float = 0.0,
        stencil: Mapping[str, Field] | None = None,
        constants: Mapping[str, float] | None = None,
        vertex_entry_point: str | None = None,
        fragment_entry_point: str | None = None,
        checks: bool | None = None,
        loop_budget: int | None = None,
        label: str = "",
    ) -> Pipeline:
        """Compile a vertex and a fragment shader, from one source or two. A fragment shader alone covers its target.

        `blend` is "alpha", "add" or WebGPU's blend state, and `write_mask` is letters of "rgba"; either may be a list,
        with an item for each target. `stencil` has `compare`, `reference`, `pass_op`, `fail_op`, `depth_fail_op`,
        `read_mask` and `write_mask`, and in `front` or `back` what differs for those faces.

        Depth tests `less` and is written, by default. A fragment shader alone does neither, and lies on the far plane.
        `checks` and `loop_budget` are as for `kernel`, and apply to the fragment shader's loops.
        """
        wanted = self._default_checks.changed(checks, loop_budget, "creating a pipeline")
        depth = depth_compare, depth_write, depth_bias, depth_bias_slope_scale, depth_bias_clamp
        state = DrawState(
            topology, cull_mode, front_face, blend, write_mask, alpha_to_coverage, *depth, stencil, polygon_mode
        )
        entries = {"vertex": vertex_entry_point, "fragment": fragment_entry_point}
        return Pipeline(self, stage_modules(self, source, fragment, label), label, constants, entries, state, wanted)

    def encoder(self, label: str = "") -> Encoder:
        """An encoder for a `with` block, which submits on exit."""
        return Encoder(self, {"label": label} if label else {})

    def _recording_into(self, encoder: CommandEncoder | None, doing: str) -> AbstractContextManager[CommandEncoder]:
        """For a `with` block: the caller's encoder, or else one that is submitted on exit."""
        if encoder is None:
            return self.encoder()
        return nullcontext(own(runtime(self), encoder, "CommandEncoder", doing, "encoder"))

    def record(self, label: str = "") -> Steps:
        """An encoder for a `with` block. Afterwards its `run(times)` submits what was recorded, again and again."""
        return Steps(self, label)

    @contextmanager
    def capture(self) -> Iterator[Tape]:
        """For a `with` block: a tape of all that is written and submitted in it."""
        with ExitStack() as stack:
            with runtime(self).reservation:  # a canvas ends its frame first, and begins no other during a capture
                tape = stack.enter_context(capturing(Tape(default_device), self))
            yield tape

    def attach(self, library: object) -> Any:
        """Let "pygfx", or an onnxruntime session, work with this device's data. The result's `mode` says how."""
        from ..interop.attachments import attach

        return attach(self, library)

    def video(self, source: VideoSource, *, fps: float = 30, loop: bool = True) -> Video:
        """Frames for a `texture_external`, from a file or an iterable of images. `fps` is for those with no times."""
        fps = parse(d.REAL, fps, "opening a video", "fps")
        return PageVideo.open(self, source, fps, loop) or Video(self, source, fps, loop)

    def blas(
        self,
        vertices: Surfaces,
        faces: Faces | None = None,
        *,
        opaque: bool = True,
        preference: str = "fast-trace",
        update_mode: str = "rebuild",
        label: str = "",
        encoder: CommandEncoder | None = None,
    ) -> Blas:
        """Build a BLAS of a mesh, of a list of meshes (one geometry each), or of vertices and faces as arrays or
        buffers.
        """
        options = {"preference": preference, "update_mode": update_mode, "label": label}
        return blas_of(self, vertices, faces, opaque, encoder, options)

    def tlas(
        self,
        instances: Placements,
        *,
        max_instances: int | None = None,
        preference: str = "fast-trace",
        update_mode: str = "rebuild",
        label: str = "",
        encoder: CommandEncoder | None = None,
    ) -> Tlas:
        """Build a TLAS of a list of `Instance`, or of a dict whose `blas`, `transform`, `custom_index` and `mask`
        are arrays.
        """
        options = {"preference": preference, "update_mode": update_mode, "label": label}
        return tlas_of(self, instances, max_instances, encoder, options)

    def world(
        self,
        objects: Objects,
        *,
        traversal: str = "auto",
        resolution: int = 128,
        region: ArrayLike | None = None,
        max_steps: int = 256,
    ) -> World:
        """A scene for `traceWorld`, from a list of meshes or of (mesh, transform).

        "auto" takes the lane "ray-query" if the device and the scene allow it, and else "global-sdf". The other
        options are the distance field's: its samples along the longest axis, the box it covers, and a ray's steps.
        """
        return World(self, objects, traversal, resolution, region, max_steps)
