"""A fragment shader that covers a live canvas."""

from collections.abc import Mapping
from itertools import count
from typing import Any

import numpy as np

from ...lab.bindable import BindableView
from ...lab.device import Device
from ...rhi import Handle
from ...spec.errors import invalid
from ...wgsl.link import packaged
from ...wgsl.reflection import Reflection
from ...wgsl.semantics.module import read
from ...wgsl.syntax import nodes as n
from ..canvas.canvas import Canvas
from ..canvas.controls import Controls
from ..canvas.frame import Frame
from .ranges import ranges_of

_CLOCK = ("time", "dt", "index")


def _completed(shader: Reflection) -> str:
    """The source with `frame` after it, so that its lines keep their numbers."""
    if "frame" in read(shader.source).declarations:
        return shader.source
    taken = {binding.binding for binding in shader.bindings.values() if binding.group == 0}
    number = next(number for number in count() if number not in taken)
    uniform = f"@group(0) @binding({number}) var<uniform> frame: FxFrame;"
    return shader.source + packaged(__package__, "frame") + uniform


class Screen:
    """A draw function. Making one changes no canvas, so a broken edit leaves the last good one drawing."""

    def __init__(self, device: Device, shader: Reflection, names: Mapping[str, Any], options: dict[str, Any]) -> None:
        self._pipeline, self._names = device.pipeline(_completed(shader), **options), names
        used = BindableView(self._pipeline).named.used
        self._has_frame = "frame" not in (module := read(shader.source)).declarations and "frame" in used
        names_in = (node for node in module.file.nodes if isinstance(node, n.Name))
        parts = {getattr(name.parent, "member", None) for name in names_in if name.name == "frame" and not name.target}
        self._clock = [part for part in _CLOCK if part in parts or None in parts]
        self._from_names: list[str] = []
        self._controls: dict[str, Controls] = {}
        for name, binding in used.items():
            if name == "frame" and self._has_frame:
                continue
            is_array = hasattr(given := names.get(name), "__dlpack__") and not isinstance(given, np.generic)
            if binding.kind == "uniform" and not (is_array or isinstance(given, (Handle, dict, Controls))):
                self._controls[name] = Controls._from_comments(binding, ranges_of(shader, binding))
            elif name in names:
                self._pipeline.bind({name: names[name]})
                self._from_names.append(name)
            else:
                maker = binding.kind if binding.kind in ("texture", "sampler") else "buffer"
                hint = f"define {name} in an earlier cell, such as {name} = dev.{maker}(...)"
                raise invalid("running %%wgsl", f"a Python variable for {binding.declaration}", hint)

    def take_over(self, canvas: Canvas) -> None:
        with canvas._drawing.lock:
            canvas._set_controls(self._controls)
            canvas.draw(self.__call__)

    def __call__(self, frame: Frame) -> None:
        values: dict[str, Any] = {name: self._names[name] for name in self._from_names} | self._controls
        if self._has_frame:
            # Reading the clock tells the canvas that the picture moves.
            clock = {part: getattr(frame, part) if part in self._clock else 0 for part in _CLOCK}
            view = {"eye": frame.camera.eye, "rays": frame.camera.rays, "size": frame.size, "sample": frame.sample}
            values["frame"] = {**clock, **view, "pointer": frame.pointer.position, "down": frame.pointer.down}
        with frame.render_pass() as drawing:
            self._pipeline.bind(values).draw(drawing, vertices=3)
