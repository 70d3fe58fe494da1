"""An encoder that submits itself."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, repeat
from types import TracebackType
from typing import Any, Self, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from .. import rhi
from ..rhi import CommandEncoder, RenderPassEncoder
from ..rhi.extension import about, after_pass, check_open, discard
from ..spec import commands as op
from ..spec.aliases import Color, Field
from ..spec.errors import brief, invalid
from .texture import Texture, is_blank, mark_blank

Target: TypeAlias = rhi.Texture | rhi.TextureView
Clear: TypeAlias = "Color | ArrayLike | Sequence[Color | ArrayLike | None] | None"
_VALUES = (list, tuple, dict, np.ndarray, type(None))


def listed(given: object) -> list[Any]:
    return list(given) if isinstance(given, (list, tuple)) else [given]


def clear_values(clear: Clear, count: int) -> list[Any]:
    """One for each target. A list whose items are colours or None is one for each already."""
    is_each = isinstance(clear, (list, tuple)) and any(isinstance(one, _VALUES) for one in clear)
    values = listed(clear) if is_each else [clear] * count
    if len(values) != count:
        raise invalid(
            "beginning a render pass", f"one clear value, or one for each of {count} targets", f"got {len(values)}"
        )
    return [(*one, 1) if isinstance(one, (list, tuple)) and len(one) == 3 else one for one in values]


def _view(target: object) -> object:
    if isinstance(target, rhi.Texture):
        return target.create_view(dimension="2d", mip_level_count=1) if target.size[2] == 1 else target.create_view()
    return target


def _depth_attachment(view: object, load: str, clear_depth: float | None, clear_stencil: int | None) -> dict[str, Any]:
    if not isinstance(view, rhi.TextureView):
        hint = f'got {brief(view)}; make one with dev.texture(size=..., format="depth32float")'
        raise invalid("beginning a render pass", "a depth texture or a view of one for depth", hint)
    attachment = {"view": view, "depth_clear_value": 1.0 if clear_depth is None else clear_depth}
    for aspect in ("depth", "stencil"):
        if aspect in view.format:
            attachment |= {f"{aspect}_load_op": load, f"{aspect}_store_op": "store"}
    if clear_stencil is not None:
        attachment |= {"stencil_load_op": "clear", "stencil_clear_value": clear_stencil}
    keeps = clear_depth is None and not is_blank(view.texture)
    return attachment if keeps else attachment | {"depth_load_op": "clear"}


def _with_stale_mips(target: Any) -> Texture | None:
    """The texture, if its smaller levels have to follow a pass into `target`. A pass into one of them ends that."""
    texture = getattr(target, "texture", target)
    if not isinstance(texture, Texture) or not texture._renews_mips:
        return None
    texture._renews_mips = texture is target or not about(target).mips.start
    return texture if texture._renews_mips else None


def _far_depths(commands: Iterable[op.Command]) -> Iterator[float]:
    for code, *arguments in commands:
        if code is op.SET_PIPELINE and (far := about(cast(rhi.RenderPipeline, arguments[0])).far) is not None:
            yield far
        for bundle in arguments[0] if code is op.EXECUTE_BUNDLES else ():
            yield from _far_depths(about(bundle).recording.commands)


class Encoder(CommandEncoder):
    """A command encoder. In a `with` block it submits on exit, and discards its commands on an exception."""

    def __enter__(self) -> Self:
        check_open(self, "entering a with block")
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        if (recording := about(self).recording).state == "open":
            try:
                if error is None:
                    self.submit()
            finally:
                if recording.state != "submitted":
                    discard(self)

    def submit(self) -> None:
        """Finish the recording and submit it."""
        self.device.queue.submit([self.finish()])

    def render_pass(
        self,
        target: Target | Sequence[Target | None] | None,
        *,
        clear: Clear = (0, 0, 0, 1),
        depth: Target | None = None,
        clear_depth: float | None = None,
        clear_stencil: int | None = None,
        resolve: Target | Sequence[Target | None] | None = None,
        **descriptor: Field,
    ) -> RenderPassEncoder:
        """Begin a pass into a texture or a view, or a list of them. `clear=None` keeps what was drawn.

        `clear` and `resolve` may have an item for each target. A stencil clears to `clear_stencil`, or else to 0.
        Depth clears to `clear_depth`, or else to 1, or to 0 if the first pipeline that uses it tests `greater`.
        """
        targets, resolves = [] if target is None else listed(target), listed(resolve)
        colors: list[dict[str, Any] | None] = []
        if len(resolves) > max(1, len(targets)):
            raise invalid("beginning a render pass", "no more items in resolve than targets", f"got {len(resolves)}")
        for one, value, into in zip(
            targets, clear_values(clear, len(targets)), chain(resolves, repeat(None)), strict=False
        ):
            operations = {"load_op": "load" if value is None else "clear", "store_op": "store", "clear_value": value}
            colors.append(None if one is None else {"view": _view(one), "resolve_target": _view(into), **operations})
        load = "load" if all(value is None for value in listed(clear)) else "clear"
        if depth is not None:
            descriptor["depth_stencil_attachment"] = _depth_attachment(_view(depth), load, clear_depth, clear_stencil)
        drawing = self.begin_render_pass(color_attachments=colors, **descriptor)
        chooses = depth is not None and clear_depth is None
        stale = [texture for one in (*targets, *resolves) if (texture := _with_stale_mips(one))]
        if chooses or stale:
            after_pass(drawing, partial(self._complete, len(about(self).recording.commands) - 1, chooses, stale))
        return drawing

    def _complete(self, begin: int, chooses_depth: bool, stale: list[Texture]) -> None:
        """Do what had to wait for the end of the pass that began at this command."""
        commands = about(self).recording.commands
        if chooses_depth and (depth := commands[begin][1]["depth_stencil_attachment"])["depth_load_op"] == "clear":
            far = next(_far_depths(map(commands.__getitem__, range(begin, len(commands)))), None)
            if far is not None:
                depth["depth_clear_value"] = far
            else:
                mark_blank(depth["view"].texture)  # so the next pass chooses
        for texture in stale:
            texture.generate_mipmaps(encoder=self)
