"""A widget to step through a tape. Everything that it shows is also a call on `Replay`."""

from collections.abc import Callable
from typing import Any

import ipywidgets
import numpy as np

from ..lab.diff import diff
from ..spec.errors import RhiError
from ..tape.index import Entry
from ..tape.replay import Replay
from . import dispatch, html
from .describe.tapes import pass_title, work_blocks, work_text
from .document import Document, Note, clip, table
from .explorer import TextureExplorer
from .units import value_text

_LISTED = 400  # works around the present one
_INDENT = "\N{NO-BREAK SPACE}" * 3
_WIDE = {"width": "98%"}


class Inspector(ipywidgets.VBox):
    """`slider` is the work after which everything is shown. Click a pixel to list the works that changed it."""

    def __init__(self, replay: Replay) -> None:
        self.replay, tape = replay, replay.tape
        tape._work(0)
        self._busy = False
        self.slider = ipywidgets.IntSlider(
            len(tape.works) - 1, max=len(tape.works) - 1, description="after work", layout=_WIDE
        )
        self.tree = ipywidgets.Select(rows=14, layout={"width": "22em"})
        resources = [entry for entry in tape.objects if entry.kind in ("Buffer", "Texture", "Blas", "Tlas")]
        self.resource = ipywidgets.Dropdown(
            options=[(clip(e._name, 60), e.id) for e in resources[:2000]], description="resource"
        )
        self.history = ipywidgets.Select(rows=5, layout=_WIDE)
        self.editor = ipywidgets.Textarea(rows=14, layout=_WIDE).add_class("fx-editor")
        self.apply = ipywidgets.Button(description="Replay with this shader", layout={"width": "auto"})
        self._work, self._contents, self._times, self._outcome = (ipywidgets.HTML() for _ in range(4))
        self._pixel, self._picture = ipywidgets.Label("Click a pixel of the picture."), ipywidgets.Box()
        self.explorer: TextureExplorer | None = None
        pages = {
            "Work": [self._work],
            "Resource": [self._contents],
            "Pixel": [self._pixel, self.history],
            "Shader": [self.editor, self.apply, self._outcome],
            "Times": [self._times],
        }
        self.tabs = ipywidgets.Tab([ipywidgets.VBox(children) for children in pages.values()], titles=tuple(pages))
        self._picture.layout.flex = "1"
        left = ipywidgets.VBox([self.tree, self.resource])
        super().__init__([self.slider, ipywidgets.HBox([left, self._picture]), self.tabs])
        self.resource.value = (tape.output or resources[0]).id if resources else None
        for widget in (self.tree, self.history):
            widget.observe(self._chosen, "value")
        self.slider.observe(self._guarded(self._show), "value")
        self.resource.observe(self._guarded(self._show_resource), "value")
        self.tabs.observe(self._guarded(self._show_tab), "selected_index")
        self.apply.on_click(self._guarded(self._edit))
        self._guarded(self._show_resource)(None)

    def _guarded(self, action: Callable[[], None]) -> Callable[[Any], None]:
        def handle(_: Any) -> None:
            try:
                with self.replay.device._core.lock:
                    action()
            except RhiError as error:
                pane = {1: self._contents, 3: self._outcome, 4: self._times}.get(self.tabs.selected_index, self._work)
                pane.value = error.detail.get("error", error)._repr_html_()

        return handle

    def _chosen(self, change: Any) -> None:
        if not self._busy and change.new is not None and change.new >= 0:
            self.slider.value = change.new

    def _fill(self, select: Any, options: list[tuple[str, int]], value: int | None) -> None:
        self._busy = True
        try:
            if list(select.options) != options:
                select.options = options
            select.value = value
        finally:
            self._busy = False

    def _show_tree(self) -> None:
        first, lines = self.slider.value // _LISTED * _LISTED, []
        for number, work in enumerate(self.replay.tape.works[first : first + _LISTED]):
            if not number or work is work.in_pass.works[0]:
                lines.append((clip(f"▾ {pass_title(work.in_pass)} [{work.in_pass.index}]", 80), -1 - work.index))
            lines.append((clip(f"{_INDENT}{work.index}: {work_text(work)} {work.pipeline.label}", 80), work.index))
        self._fill(self.tree, lines, self.slider.value)

    def _show_resource(self) -> None:
        entry = None if self.resource.value is None else self.replay.tape[self.resource.value]
        self._entry: Entry | None = entry
        if self.explorer is not None:
            self.explorer.canvas.close()
        self.explorer = None
        if entry is not None and entry.kind == "Texture":
            self.explorer = TextureExplorer(
                self.replay.resource(entry, self.slider.value), on_click=self._clicked, before_drawing=self._seek
            )
        else:
            self.tabs.selected_index = 1
        self._picture.children = [self.explorer] * bool(self.explorer)
        self._show()

    def _seek(self) -> None:
        self.replay.seek(self.slider.value)

    def _show(self) -> None:
        self._seek()
        self._show_tree()
        self._show_tab()

    def _show_tab(self) -> None:
        replay, work = self.replay, self.replay.tape.works[self.slider.value]
        match self.tabs.selected_index:
            case 0:
                values = table(
                    ("uniform", "value"), ((name, value_text(value)) for name, value in replay.values(work).items())
                )
                self._work.value = html.render(
                    Document("Work", "", f"{work.index}: {work_text(work)}", [values, *work_blocks(work)])
                )
            case 1 if self._entry is not None:
                self._contents.value = dispatch.html(replay.resource(self._entry, work))
            case 3 if (module := list(work.shaders.values())[-1]) is not getattr(self, "_module", None):
                self._module, self.editor.value, self._outcome.value = module, module.descriptor["code"], ""
            case 4 if not self._times.value:
                self._times.value = dispatch.html(replay.times())

    def _clicked(self, x: int, y: int) -> None:
        self._guarded(lambda: self.pick(x, y))(None)

    def pick(self, x: int, y: int) -> None:
        """List the works that changed this pixel, as a click does."""
        changes = self.replay.pixel_history(x, y, self._entry)
        lines = [
            (
                clip(
                    f"{c.work.index}: {work_text(c.work)} {c.work.pipeline.label}: "
                    f"{value_text(c.before)} → {value_text(c.after)}"
                ),
                c.work.index,
            )
            for c in changes
        ]
        self._pixel.value = f"x {x}, y {y}: " + (
            "choose one of the works that changed it." if lines else "no work changed it."
        )
        self._fill(self.history, lines, None)
        self.tabs.selected_index = 2

    def _edit(self) -> None:
        edited = self.replay.tape.edit(self.slider.value, self.editor.value).replay(self.replay.device)
        if (first := self.replay.first_difference(edited)) is None:
            self._outcome.value = html.render(
                Document("No difference", blocks=[Note("Every work gives the same outputs.")])
            )
            return
        before, after = self.replay.read(self._entry), edited.read(self._entry)
        found = diff(after, before, atol=0) if not np.array_equal(before, after) else first
        note = html.render(Document("Edited", "", f"the first difference is after {first.work._name}"))
        self._outcome.value = note + dispatch.html(edited.resource(self._entry)) + dispatch.html(found)

    def __repr__(self) -> str:
        return f"Inspector of {len(self.replay.tape.works):,} works, after work {self.slider.value}"
