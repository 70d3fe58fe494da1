"""The short form's options for drawing, as the fixed-function parts of WebGPU's descriptor."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from ..rhi.extension import Rules, Targets
from ..spec import descriptors as d
from ..spec.aliases import Field, Flags
from ..spec.errors import brief, suggest
from ..spec.formats import FORMATS

Blend: TypeAlias = str | Mapping[str, Field] | None
_OVER = {"src_factor": "one", "dst_factor": "one-minus-src-alpha"}
_SUM = {"src_factor": "one", "dst_factor": "one"}
_BLENDS = {
    "alpha": {"color": {**_OVER, "src_factor": "src-alpha"}, "alpha": _OVER},
    "add": {"color": _SUM, "alpha": _SUM},
}
_FACE = ("compare", "pass_op", "fail_op", "depth_fail_op")
_STENCIL = (*_FACE, "reference", "read_mask", "write_mask", "front", "back")


@dataclass
class DrawState:
    """`blend` and `write_mask` are for all targets, or are lists with an item for each."""

    topology: str
    cull_mode: str
    front_face: str
    blend: Blend | Sequence[Blend]
    write_mask: Flags | Sequence[Flags]
    alpha_to_coverage: bool
    depth_compare: str | None
    depth_write: bool | None
    depth_bias: int
    depth_bias_slope_scale: float
    depth_bias_clamp: float
    stencil: Mapping[str, Field] | None
    polygon_mode: str | None

    def check(self, rules: Rules, has_own_depth: bool) -> None:
        """What the long form cannot judge. It leaves copies, which later changes by the caller do not reach."""
        if self.depth_compare is None:
            self.depth_compare = "less" if has_own_depth else "always"
        self.depth_write = has_own_depth if self.depth_write is None else self.depth_write
        hint = f"got {brief(self.depth_bias)}; a step is about 6e-8 of the depth range, and 2 is a usual start"
        rules.need(not isinstance(self.depth_bias, float), "a whole number of depth steps for depth_bias", hint)
        self.blend = _each(self.blend, lambda blend: _blend(rules, blend))
        self.write_mask = _each(self.write_mask, _channels)
        self.alpha_to_coverage = rules.parse(d.BOOL, self.alpha_to_coverage, "alpha_to_coverage")
        if (stencil := self.stencil) is not None:
            rules.need(isinstance(stencil, Mapping), "a dict for stencil", f"got {brief(stencil)}")
            for key in stencil:
                rules.need(key in _STENCIL, "known keys in stencil", f"got {brief(key)}; {suggest(key, _STENCIL)}")
            for side in ("front", "back"):
                rules.need(isinstance(stencil.get(side, {}), Mapping), f"a dict for stencil.{side}", "got none")
            reference = rules.parse(d.U32, stencil.get("reference", 0), "stencil.reference")
            rules.need(reference < 256, "a stencil.reference from 0 to 255", f"got {reference}")
            self.stencil = {**stencil, "reference": reference}

    def natural_depth(self, writes_depth: bool) -> str | None:
        """The format of the depth buffer that it cannot do without."""
        writes_depth |= bool(self.depth_bias or self.depth_bias_slope_scale)
        return "depth24plus-stencil8" if self.stencil is not None else "depth32float" if writes_depth else None

    def colors(self, rules: Rules, targets: Targets, written: Collection[int | None]) -> list[dict[str, Any] | None]:
        count, made = len(targets.colors), list[dict[str, Any] | None]()
        blends, masks = (_for_each(rules, getattr(self, name), count, name) for name in ("blend", "write_mask"))
        for location, format in enumerate(targets.colors):
            state = {"blend": blends[location], "write_mask": masks[location]}
            made.append({"format": format, **(state if location in written else {"write_mask": 0})} if format else None)
        return made

    def descriptor(self, rules: Rules, targets: Targets, index_format: str | None) -> dict[str, Any]:
        primitive = {key: getattr(self, key) for key in ("topology", "cull_mode", "front_face", "polygon_mode")}
        made: dict[str, Any] = {
            "primitive": {**primitive, "strip_index_format": index_format},
            "multisample": {"count": targets.samples, "alpha_to_coverage_enabled": self.alpha_to_coverage},
        }
        format = FORMATS[targets.depth] if targets.depth else None
        if self.stencil is not None:
            hint = f'it has {targets.depth or "none"}; give depth= a texture of format "depth24plus-stencil8"'
            rules.need(format and format.has_stencil, "a pass with a stencil, for stencil=", hint)
        if self.depth_bias or self.depth_bias_slope_scale:
            rules.need(format and format.has_depth, "a pass with depth, for a depth bias", "give the pass depth=")
        if format is not None:
            made["depth_stencil"] = {"format": format.name, **self._depth(format.has_depth), **self._stencil()}
        return made

    def _depth(self, has_depth: bool) -> dict[str, Any]:
        bias = {key: getattr(self, key) for key in ("depth_bias", "depth_bias_slope_scale", "depth_bias_clamp")}
        return (
            {"depth_write_enabled": self.depth_write, "depth_compare": self.depth_compare, **bias} if has_depth else {}
        )

    def _stencil(self) -> dict[str, Any]:
        given = self.stencil or {}
        both = {key: given[key] for key in _FACE if key in given}
        masks = {f"stencil_{key}": given[key] for key in ("read_mask", "write_mask") if key in given}
        return masks | {f"stencil_{side}": both | dict(given.get(side, {})) for side in ("front", "back") if given}


def _each(given: Any, convert: Any) -> Any:
    return [*map(convert, given)] if isinstance(given, (list, tuple)) else convert(given)


def _for_each(rules: Rules, given: Any, count: int, name: str) -> list[Any]:
    if not isinstance(given, list):
        return [given] * count
    rules.need(len(given) >= count, f"an item in {name} for each of {count} targets", f"got {len(given)}")
    return given


def _blend(rules: Rules, blend: Blend) -> Blend:
    if blend is None or isinstance(blend, Mapping):
        return blend
    return _BLENDS[rules.parse(tuple(_BLENDS), blend, "blend")]


def _channels(mask: Flags) -> Flags:
    """Letters such as "rgb" become WebGPU's flags."""
    is_letters = isinstance(mask, str) and set(mask) <= set("rgba")
    return sum(1 << bit for bit, letter in enumerate("rgba") if letter in str(mask)) if is_letters else mask
