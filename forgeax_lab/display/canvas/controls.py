"""Sliders for a uniform."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import ipywidgets
import numpy as np
import traitlets
from numpy.typing import ArrayLike
from PIL import ImageColor

from ...backends.kernel_channel import preview
from ...spec.aliases import Data
from ...spec.errors import brief, invalid, suggest
from ...wgsl.host.convert import convert
from ...wgsl.host.layout import element_of
from ...wgsl.host.values import LiveValue
from ...wgsl.reflection import Binding
from ...wgsl.semantics.types import DataType, Scalar, Struct, Vector
from ..notebook.cells import cells
from ..units import value_text

Wish: TypeAlias = Data | Sequence[Any] | ipywidgets.ValueWidget | None  # a value, a range, choices or a widget
DOING = "making controls"
_COLOR_WORDS = ("color", "colour", "tint", "albedo", "rgb")
_FIRST_COLOR = "#e8803a"
_LABELS = {"style": {"description_width": "9em"}, "layout": {"width": "30em", "max_width": "98%"}}


def to_rgb(color: str) -> list[float]:
    return [part / 255 for part in ImageColor.getrgb(color)[:3]]


def to_hex(rgb: ArrayLike) -> str:
    return "#" + np.rint(np.clip(rgb, 0, 1) * 255).astype("u1").tobytes().hex()


def _slider(name: str, scalar: Scalar, wish: Wish) -> ipywidgets.ValueWidget:
    whole = scalar.name in ("i32", "u32")
    numbers: Any = convert(wish, np.dtype("i8" if whole else "f8"), DOING, name).tolist() if wish is not None else None
    if isinstance(wish, tuple):
        is_range = len(wish) in (2, 3) and np.isfinite(numbers).all() and numbers[0] < numbers[1]
        if not is_range or min(numbers[2:], default=1) <= 0:
            raise invalid(DOING, f"(low, high) or (low, high, step) for {name}", f"got {brief(wish)}")
        low, high, *step = numbers
        start = (low + high) / 2
    elif isinstance(numbers, list) or not np.isfinite(numbers or 0):
        raise invalid(DOING, f"a number, a range, a list of choices or a widget for {name}", f"got {brief(wish)}")
    else:
        start = (1 if whole else 0.5) if numbers is None else numbers
        low, high, step = min(2 * start, 0), max(2 * abs(start), 10 if whole else 1), []
    if scalar.name == "u32" and low < 0:
        raise invalid(DOING, f"no negative values for {name}, a u32", f"got {brief(wish)}")
    common = {"min": low, "max": high, "description": name, **_LABELS}
    if whole:
        return ipywidgets.IntSlider(int(start), step=step[0] if step else 1, **common)
    fine = step[0] if step else 10 ** float(np.floor(np.log10((high - low) / 100)))
    return ipywidgets.FloatSlider(start, step=fine, readout_format=".3g", **common)


def _scalar_widget(name: str, scalar: Scalar, wish: Wish) -> ipywidgets.ValueWidget:
    if isinstance(wish, ipywidgets.ValueWidget):
        return wish
    if isinstance(wish, bool):
        return ipywidgets.Checkbox(wish, description=name, **_LABELS)
    if isinstance(wish, (list, dict)) and wish:
        if isinstance(wish, list):
            wish = {str(item): n if isinstance(item, str) else item for n, item in enumerate(wish)}
        return ipywidgets.Dropdown(options=list(wish.items()), description=name, **_LABELS)
    return _slider(name, scalar, wish)


def _vector_widgets(name: str, vector: Vector, wish: Wish) -> list[ipywidgets.ValueWidget]:
    color = _FIRST_COLOR if wish is None and any(word in name.lower() for word in _COLOR_WORDS) else wish
    if vector.count >= 3 and vector.scalar.name[0] == "f" and isinstance(color, (str, ipywidgets.ColorPicker)):
        if isinstance(color, str):
            try:
                color = ipywidgets.ColorPicker(value=to_hex(to_rgb(color or _FIRST_COLOR)), description=name, **_LABELS)
            except ValueError:
                raise invalid(DOING, f"a colour for {name}", f"got {brief(wish)}") from None
        alpha = {"max": 1, "step": 0.01, "description": f"{name}.a", **_LABELS}
        return [color, ipywidgets.FloatSlider(1, **alpha)] if vector.count == 4 else [color]
    each = list(wish) if isinstance(wish, (list, np.ndarray)) else [wish] * vector.count
    if len(each) != vector.count:
        raise invalid(DOING, f"a range, or a list of {vector.count}, for {name}", f"got {brief(wish)}")
    return [_scalar_widget(f"{name}.{axis}", vector.scalar, one) for axis, one in zip("xyzw", each, strict=False)]


def _fields(binding: Binding) -> dict[str, DataType]:
    type: Any = binding.type  # a uniform's is data
    return {member.name: member.type for member in type.members} if isinstance(type, Struct) else {binding.name: type}


class _Value(traitlets.Any):
    def get(self, obj: ipywidgets.ValueWidget, cls: type | None = None) -> Any:
        return obj._current()  # which may be ahead of the last notification


class Controls(ipywidgets.VBox, ipywidgets.ValueWidget, LiveValue):
    """Widgets for a uniform's fields. Pass it as that binding; `controls["gloss"]` reads or sets one field.

    `value` has every field, and `widgets` each field's widgets. Matrices, arrays and structs get no widget: set them.
    """

    value = _Value()

    def __init__(self, binding: Binding, wishes: Mapping[str, Wish]) -> None:
        if not isinstance(binding, Binding) or binding.kind != "uniform":
            hint = f"got {brief(getattr(binding, 'declaration', binding))}"
            raise invalid(DOING, "a uniform binding, such as pipeline.bindings['name']", hint)
        self._binding, self._wishes = binding, dict(wishes)
        self._types = _fields(binding)
        self._check_names(wishes)
        self._fixed: dict[str, Any] = {}
        self._previews: dict[str, Any] = {}
        self.widgets: dict[str, list[Any]] = {}
        for name, type in self._types.items():
            if isinstance(type, Scalar):
                self.widgets[name] = [_scalar_widget(name, type, wishes.get(name))]
            elif isinstance(type, Vector):
                self.widgets[name] = _vector_widgets(name, type, wishes.get(name))
            elif name in wishes:
                self._fixed[name] = wishes[name]
        self._values = self._read()
        super().__init__([widget for widgets in self.widgets.values() for widget in widgets])
        for widget in self.children:
            widget.observe(self._settle, "value")
            if widget.__class__ in (ipywidgets.FloatSlider, ipywidgets.IntSlider):
                preview(widget.model_id, self._preview)
        self._gather()

    @classmethod
    def _from_comments(cls, binding: Binding, ranges: Mapping[str, tuple[float, ...]]) -> "Controls":
        """`ranges` has (low, high) or (low, high, first value) for some names."""
        types = _fields(binding)
        mine = {name: numbers for name, numbers in ranges.items() if isinstance(types.get(name), (Scalar, Vector))}
        controls = cls(binding, {name: numbers[:2] for name, numbers in mine.items()})
        for name in types.keys() - controls.widgets.keys():
            hint = f"{name} is {types[name]}; define {binding.name} in Python, as a dict or a buffer"
            raise invalid(DOING, "scalars and vectors, which get sliders", hint)
        for name, numbers in mine.items():
            if len(numbers) > 2:
                controls[name] = np.full(element_of(types[name]).dtype.shape, numbers[2])
        controls._wishes = dict(mine)
        return controls

    def _check_names(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self._types:
                hint = f"got {brief(name)}; {suggest(name, self._types)}"
                raise invalid(DOING, f"the fields of {self._binding.declaration}", hint)

    def _preview(self, model_id: str, state: Mapping[str, Any]) -> float:
        """Let the canvas answer a slider before the kernel does, whose status messages keep the page busy."""
        if "value" not in state:
            return 0.0
        self._previews[model_id] = state["value"]
        self._values = self._read()
        return cells.input_changed()

    def _settle(self, change: traitlets.Bunch) -> None:
        self._previews.pop(change.owner.model_id, None)
        self._gather()

    def _read(self) -> dict[str, Any]:
        values = dict(self._fixed)
        for name, widgets in self.widgets.items():
            numbers: list[Any] = []
            for one in widgets:
                is_color = isinstance(one, ipywidgets.ColorPicker)
                numbers += to_rgb(one.value) if is_color else [self._previews.get(one.model_id, one.value)]
            values[name] = tuple(numbers) if isinstance(self._types[name], Vector) else numbers[0]
        return values

    def _gather(self) -> None:
        self._values = self._read()
        self.value = self._current()

    def _current(self) -> Any:
        return self._values if isinstance(self._binding.type, Struct) else self._values.get(self._binding.name)

    def __repr__(self) -> str:
        fields = (f"{name} = {value_text(value)}" for name, value in self._values.items() if name in self.widgets)
        return f"Controls for {self._binding.name}: {', '.join(fields)}"

    def __getitem__(self, name: str) -> Any:
        self._check_names([name])
        return self._values.get(name)

    def __setitem__(self, name: str, value: Data) -> None:
        self._check_names([name])
        if name not in self.widgets:
            self._fixed[name] = value
            self._gather()
            cells.input_changed()
            return
        numbers, type = convert(value, np.dtype("f8"), "setting a control", name), self._types[name]
        if numbers.shape != element_of(type).dtype.shape or not np.isfinite(numbers).all():
            raise invalid("setting a control", f"a finite {type} for {name}", f"got {brief(value)}")
        scalar = element_of(type).dtype.base
        rest = (numbers if scalar.kind == "f" else convert(numbers, scalar, "setting a control", name)).ravel().tolist()
        for widget in self.widgets[name]:
            if isinstance(widget, ipywidgets.ColorPicker):
                widget.value, rest = to_hex(rest[:3]), rest[3:]
                continue
            number = rest.pop(0)
            if widget.has_trait("max"):  # a slider would clamp the value without a word
                widget.max, widget.min = max(widget.max, number), min(widget.min, number)
            widget.value = bool(number) if isinstance(widget.value, bool) else number

    def _continue_from(self, older: "Controls") -> None:
        """Keep the positions of the widgets that were asked for in the same way."""
        for name in self.widgets.keys() & older.widgets.keys():
            wishes = [controls._wishes.get(name) for controls in (self, older)]
            if self._types[name] == older._types[name] and repr(wishes[0]) == repr(wishes[1]):
                self[name] = older[name]
