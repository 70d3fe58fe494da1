"""An encoder that submits itself."""

from types import TracebackType
from typing import Any, Self

from ..rhi.encoder import CommandEncoder
from ..rhi.render_pass import RenderPassEncoder
from ..rhi.texture import Texture, TextureView


def _view(target: Any) -> Any:
    if isinstance(target, Texture):
        return target.create_view(dimension="2d", mip_level_count=1) if target.size[2] == 1 else target.create_view()
    return target


class Encoder(CommandEncoder):
    """A command encoder. In a `with` block it submits on exit, and discards its commands on an exception."""

    def __enter__(self) -> Self:
        self._check_open("entering a with block")
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        if self._recording.state == "open":
            try:
                if error is None:
                    self.submit()
            finally:
                if self._recording.state != "submitted":
                    self._discard()

    def submit(self) -> None:
        """Finish the recording and submit it."""
        self._device._queue.submit([self.finish()])

    def render_pass(
        self, target: Any, *, clear: Any = (0, 0, 0, 1), depth: Any = None, resolve: Any = None, **descriptor: Any
    ) -> RenderPassEncoder:
        """Begin a pass into a texture or a view, or a list of them. `clear=None` keeps the colours and the depth."""
        targets = target if isinstance(target, (list, tuple)) else [] if target is None else [target]
        if isinstance(clear, (list, tuple)) and len(clear) == 3:
            clear = (*clear, 1)
        load = "load" if clear is None else "clear"
        colors = [{"view": _view(one), "load_op": load, "store_op": "store", "clear_value": clear} for one in targets]
        if colors:
            colors[0]["resolve_target"] = _view(resolve)
        if depth is not None:
            view = _view(depth)
            attachment = {"view": view, "depth_clear_value": 1.0}
            for aspect in ("depth", "stencil"):
                if not isinstance(view, TextureView) or aspect in view.format:
                    attachment |= {f"{aspect}_load_op": load, f"{aspect}_store_op": "store"}
            descriptor["depth_stencil_attachment"] = attachment
        return self.begin_render_pass(color_attachments=colors, **descriptor)
