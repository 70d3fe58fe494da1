"""The inspector's tabs. Each shows a `Place`, and its own errors."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import ipywidgets
import numpy as np

from ...lab.diff import diff
from ...rhi.extension import about, runtime
from ...spec.errors import RhiError
from ...tape.index import Entry, Work
from ...tape.replay import Replay
from ...tape.steps import Step
from ...tape.tape import TapeView
from ...tape.vertices import Stream, streams
from .. import dispatch, html
from ..describe import describe
from ..describe.tapes import place_text, work_blocks, work_text
from ..document import Document, Note, clip, facts
from ..units import value_text
from .paging import Pages, Rows

WIDE = {"width": "98%"}
_BESIDE = {"flex_flow": "row wrap", "grid_gap": "2em"}
_Observer = Callable[[Any], None]


@dataclass
class Place:
    """What is being looked at. `replay` has the edits that were applied, and `original` has none."""

    original: Replay
    replay: Replay
    step: Work | Step
    entry: Entry | None
    mip: int = 0

    def guard(self, output: ipywidgets.HTML, action: Callable[[], None]) -> None:
        """Run `action`, and show an error of it in `output`."""
        try:
            action()
        except RhiError as error:
            output.value = error.detail.get("error", error)._repr_html_()


def fill(select: ipywidgets.ValueWidget, options: list[tuple[str, Any]], value: object, observer: _Observer) -> None:
    """Change a list without telling its observer, which is there for the user's choices."""
    select.unobserve(observer, "value")
    try:
        if list(select.options) != options:
            select.options = options
        select.value = value
    finally:
        select.observe(observer, "value")


def _note(title: str, text: str) -> str:
    return html.render(Document(title, blocks=[Note(text)]))


class Pane(ipywidgets.VBox):
    def __init__(self, place: Place) -> None:
        super().__init__()
        self._place, self.output = place, ipywidgets.HTML()
        self.children = [self.output]

    def refresh(self) -> None:
        self._place.guard(self.output, self._show)

    def _show(self) -> None:
        raise NotImplementedError


class WorkPane(Pane):
    def __init__(self, place: Place) -> None:
        super().__init__(place)
        self.uniforms = Pages(place.guard)
        self.children = [ipywidgets.HBox([self.output, self.uniforms], layout=_BESIDE)]

    def _show(self) -> None:
        step, values = self._place.step, {}
        if isinstance(step, Work):
            self.output.value = html.render(Document("Work", "", f"{step.index}: {work_text(step)}", work_blocks(step)))
            values = self._place.replay.values(step)
        else:
            self.output.value = dispatch.html(step)
        if not values:
            return self.uniforms.clear()
        record = np.array(tuple(values.values()), [(name, value.dtype, value.shape) for name, value in values.items()])
        self.uniforms.show("Uniforms", Rows.single(record))


class ResourcePane(Pane):
    def __init__(self, place: Place) -> None:
        super().__init__(place)
        self.rows = Pages(place.guard)
        self.children = [ipywidgets.HBox([self.rows, self.output], layout=_BESIDE)]

    def _stream(self, entry: Entry) -> tuple[str, Stream] | None:
        """How the nearest draw that takes this buffer's vertices or indices reads it."""
        order = self._place.step.order
        for work in sorted(self._place.replay.tape.works, key=lambda work: abs(work.order - order)):
            if any(entry in command for command in work.state.values()):
                for name, stream in streams(work).items():
                    if stream.buffer is entry:
                        return name, stream
        return None

    def _show(self) -> None:
        replay, step, entry = self._place.replay, self._place.step, self._place.entry
        if entry is None:
            self.output.value = _note("Resource", "This tape has none.")
            return
        try:
            handle = replay.resource(entry, step)
        except RhiError:
            self.rows.clear()
            raise
        document = describe(handle)
        if entry.kind != "Buffer" or not runtime(replay.device).backend.executes:
            self.rows.clear()
        elif not handle.dtype.names and (found := self._stream(replay.tape[entry])):
            name, stream = found

            def read(start: int, stop: int) -> Any:
                return stream.read(replay.resource(entry, step), start, stop)

            self.rows.show(f"{entry.title}, as {name}", Rows(len(stream), read, read(0, 0).dtype))
            document = Document("Bound", blocks=[facts(offset=stream.offset, stride=stream.stride)])
        elif about(handle).layout.outer:
            rows = Rows(len(handle), lambda a, b: replay.resource(entry, step)[a:b], handle.dtype, handle.shape[1:])
            self.rows.show(entry.title, rows)
        else:
            self.rows.show(entry.title, Rows.single(handle.read()))
        self.output.value = html.render(document)


class PixelPane(Pane):
    """`pixel` is an x, a y, a mip and a layer of the chosen texture."""

    def __init__(self, place: Place, go: Callable[[Work], None]) -> None:
        super().__init__(place)
        self._go, self._shown = go, dict[str, Any]()
        self.pixel: tuple[int, int, int, int] | None = None
        self.history = ipywidgets.Select(rows=5, layout=WIDE)
        self.history.observe(self._chosen, "value")
        self.children = [self.output, self.history]

    def _chosen(self, change: Any) -> None:
        if change.new is not None:
            self._go(self._place.replay.tape.works[change.new])

    def _show(self) -> None:
        replay, entry = self._place.replay, self._place.entry
        if self._shown == (wanted := {"replay": replay, "entry": entry, "pixel": self.pixel}):
            return
        self._shown = wanted
        fill(self.history, [], None, self._chosen)
        if self.pixel is None or entry is None:
            self.output.value = _note("Pixel", "Click a pixel of the picture.")
            return
        x, y, mip, layer = self.pixel
        changes = replay.pixel_history(x, y, entry, mip=mip, layer=layer)
        options = []
        for work, before, after in changes:
            text = f"{work.index}: {work_text(work)} {work.pipeline.label}: {value_text(before)} → {value_text(after)}"
            options.append((clip(text), work.index))
        fill(self.history, options, None, self._chosen)
        where = f"x {x}, y {y}, mip {mip}, layer {layer} of {TapeView(replay.tape).as_drawn(replay.tape[entry]).title}"
        advice = "Choose one of the works that changed it." if changes else "No work changed it."
        self.output.value = _note(where, advice)


class ShaderPane(Pane):
    """Each module keeps its draft, wherever the inspector goes. Applying replays with all the drafts."""

    def __init__(self, place: Place, replayed: Callable[[], None]) -> None:
        super().__init__(place)
        self._replayed = replayed
        self._drafts: dict[int, tuple[Work, str, str]] = {}  # by module: a work that uses it, its stage, and the text
        self._first, self._refusal = "", ipywidgets.HTML()
        self.stage = ipywidgets.ToggleButtons(style={"button_width": "auto"})
        self.editor = ipywidgets.Textarea(rows=14, layout=WIDE).add_class("fx-editor")
        self.apply = ipywidgets.Button(description="Replay with this shader", layout={"width": "auto"})
        self.revert = ipywidgets.Button(description="Discard all edits", layout={"width": "auto"})
        self.stage.observe(self._chosen, "value")
        self.editor.observe(self._typed, "value")
        self.apply.on_click(lambda _: place.guard(self._refusal, self._apply))
        self.revert.on_click(lambda _: place.guard(self._refusal, self._revert))
        buttons = ipywidgets.HBox([self.apply, self.revert])
        self.children = [self.stage, self.editor, buttons, self._refusal, self.output]
        self._editing: tuple[Work, str] | None = None

    def _chosen(self, _: object) -> None:
        self.refresh()

    def _typed(self, change: Any) -> None:
        if self._editing is not None:
            work, stage = self._editing
            if change.new == work.shaders[stage].descriptor["code"]:
                self._drafts.pop(work.shaders[stage].id, None)
            else:
                self._drafts[work.shaders[stage].id] = work, stage, change.new

    def _show_source(self) -> None:
        step = self._place.step
        shaders = step.shaders if isinstance(step, Work) else {}
        modules = {module: [stage for stage in shaders if shaders[stage] is module] for module in shaders.values()}
        options = [(" and ".join(stages), stages[-1]) for stages in modules.values()]
        offered = [stage for _, stage in options]
        stage = self.stage.value if self.stage.value in offered else offered[-1] if offered else None
        fill(self.stage, options, stage, self._chosen)
        self._editing, self.editor.disabled = None, stage is None
        self.stage.layout.display = None if options else "none"
        if not isinstance(step, Work) or stage is None:
            self.editor.value = "// Choose a draw or a dispatch."
            return
        draft = self._drafts.get(shaders[stage].id)
        self.editor.value = draft[2] if draft else shaders[stage].descriptor["code"]
        self._editing = step, stage

    def _show(self) -> None:
        self._show_source()
        place, entry = self._place, self._place.entry
        self.output.value = self._first
        if place.replay is place.original or entry is None:
            return
        if entry.kind in ("Buffer", "Texture") and entry.descriptor.get("sample_count", 1) == 1:
            edited, captured = (one.read(entry, place.step, mip=place.mip) for one in (place.replay, place.original))
            document = describe(diff(edited, captured, atol=0))
            document.label = entry.title + f", mip {place.mip}" * bool(place.mip) + f", {place_text(place.step)}"
            document.blocks.insert(0, Note("The edit gives “got”, and the captured shader the reference."))
            self.output.value += html.render(document)

    def _apply(self) -> None:
        original = self._place.original
        tape = original.tape
        for work, stage, code in self._drafts.values():
            tape = tape.edit(work, code, stage)
        edited = tape.replay(original.device) if self._drafts else original
        if first := self._drafts and edited.first_difference(original):
            summary = f"the first difference is after {first.work.title}, in {first.resource.title}"
            self._first = html.render(Document("Edited", "", summary))
        else:
            self._first = _note("No difference", "Every work gives the same outputs.")
        self._use(edited)

    def _revert(self) -> None:
        self._drafts, self._first = {}, ""
        self._use(self._place.original)

    def _use(self, replay: Replay) -> None:
        self._place.replay, self._refusal.value = replay, ""
        self._replayed()


class TimesPane(Pane):
    _timed: Replay | None = None

    def _show(self) -> None:
        if self._timed is not self._place.replay:
            self._timed = self._place.replay
            self.output.value = dispatch.html(self._timed.times())
