"""The inspector: a list of steps, a picture, and tabs."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import Any

import ipywidgets
import numpy as np

from ...rhi.extension import about
from ...tape.index import RESOURCES, StepKey, Work
from ...tape.replay import Replay
from ...tape.steps import Step
from ...tape.tape import TapeView
from ..describe.tapes import pass_title, place_text, work_text
from ..document import clip
from ..explorer import TextureExplorer
from .panes import WIDE, Pane, PixelPane, Place, ResourcePane, ShaderPane, TimesPane, WorkPane, fill

_LISTED = 400  # steps around the present one
_INDENT = "\N{NO-BREAK SPACE}" * 3


class Inspector(ipywidgets.VBox):
    """Everything is shown as it stands after one step. Click a pixel to list the works that changed it.

    `slider` chooses a work, with -1 for the start and one past the last for the end. `tree` chooses any step.
    `fault` shows the first fault of a checked shader.
    """

    def __init__(self, replay: Replay) -> None:
        tape = replay.tape
        resources = [entry for entry in tape.objects if entry.kind in RESOURCES]
        entry = TapeView(tape).as_drawn(tape.output) if tape.output else next(iter(resources), None)
        works = (work for work in tape.works[::-1] if entry is tape.output or entry in work.outputs)  # not a canvas's
        self._place = place = Place(replay, replay, next(works, tape.steps[-1]), entry)
        self.slider = ipywidgets.IntSlider(min=-1, max=len(tape.works), readout=False, layout={"flex": "1"})
        self._where = ipywidgets.Label(layout={"width": "26em"})
        self.tree = ipywidgets.Select(rows=16, layout={"width": "26em"})
        self.resource = ipywidgets.Dropdown(
            options=[(clip(e.title, 60), e.id) for e in resources], value=entry and entry.id, layout={"width": "26em"}
        )
        self._pixel, shader = PixelPane(place, self.go), ShaderPane(place, self._show)
        self.history, self.editor, self.apply = self._pixel.history, shader.editor, shader.apply
        self.panes: dict[str, Pane] = {
            "Work": WorkPane(place),
            "Resource": ResourcePane(place),
            "Pixel": self._pixel,
            "Shader": shader,
            "Times": TimesPane(place),
        }
        self.tabs = ipywidgets.Tab(list(self.panes.values()), titles=tuple(self.panes))
        self.explorer: TextureExplorer | None = None
        self._explored: dict[int, TextureExplorer] = {}
        self._problem, self.fault = ipywidgets.HTML(), ipywidgets.HTML()
        self._picture = ipywidgets.VBox([self._problem], layout={"flex": "1", "margin": "0 0 0 8px"})
        top = ipywidgets.HBox([self._where, self.slider], layout=WIDE)
        middle = ipywidgets.HBox([ipywidgets.VBox([self.tree, self.resource]), self._picture])
        super().__init__([top, middle, self.fault, self.tabs])
        self.tree.observe(self._chosen, "value")
        self.slider.observe(self._slid, "value")
        self.resource.observe(self._choose_resource, "value")
        self.tabs.observe(lambda _: self._show_tab(), "selected_index")
        self._choose_resource(None)

    @property
    def replay(self) -> Replay:
        """The replay that is shown, with the edits that were applied."""
        return self._place.replay

    @property
    def step(self) -> Work | Step:
        return self._place.step

    def go(self, after: StepKey) -> None:
        """Show what stands after a work or a step, or at "start" or "end"."""
        self._place.step = TapeView(self._place.original.tape).step(after)
        self._show()

    def pick(self, x: int, y: int) -> None:
        """List the works that changed this pixel of the mip and layer that are shown, as a click does."""
        mip, layer = (self.explorer.mip.value, self.explorer.layer.value) if self.explorer else (0, 0)
        self._pixel.pixel = x, y, mip, layer
        self._open(self._pixel)

    def _clicked(self, *_: int) -> None:
        """The explorer reports a texel of the first mip, which may straddle two of a smaller one."""
        if (explorer := self.explorer) is not None and explorer._pointer is not None:
            size = np.array(about(explorer.texture).mip_size(explorer.mip.value)[:2])
            shares = explorer._place(explorer._pointer.astype(int) + 0.5)
            self.pick(*(shares * size).astype(int).clip(0, size - 1).tolist())

    def _chosen(self, change: Any) -> None:
        if change.new is not None:
            self.go(self.replay.tape.steps[abs(change.new)])

    def _slid(self, change: Any) -> None:
        self.go("start" if change.new < 0 else "end" if change.new == self.slider.max else change.new)

    def _choose_resource(self, _: object) -> None:
        place, chosen = self._place, self.resource.value
        place.entry, self._pixel.pixel = None if chosen is None else place.original.tape[chosen], None
        self.explorer = None
        if place.entry is None or place.entry.kind != "Texture":
            self.tabs.selected_index = self.tabs.children.index(self.panes["Resource"])
        self._show()

    def _open(self, pane: Pane) -> None:
        self.tabs.selected_index = self.tabs.children.index(pane)
        pane.refresh()

    def _lines(self, first: int) -> Iterator[tuple[str, int]]:
        """Each step's line and order. A pass's heading leads to its first work, and its sign tells the two apart."""
        steps = self.replay.tape.steps
        if first:
            yield "… earlier steps", first - 1
        for step in steps[first : first + _LISTED]:
            if isinstance(step, Step):
                yield f"{step.title} [{step.order}]" if step.item else step.title, step.order
                continue
            if step.order == first or step is step.in_pass.works[0]:
                yield f"▾ {pass_title(step.in_pass)} [{step.in_pass.index}]", -step.order
            yield f"{_INDENT}{step.index}: {work_text(step)} {step.pipeline.label}", step.order
        if first + _LISTED < len(steps):
            yield "… later steps", first + _LISTED

    def _show_position(self) -> None:
        tape, order = self.replay.tape, self.step.order
        lines = self._lines(order // _LISTED * _LISTED)
        fill(self.tree, [(clip(text, 100), value) for text, value in lines], order, self._chosen)
        self.slider.unobserve(self._slid, "value")
        done = bisect_right(tape.works, order, key=lambda work: work.order)
        self.slider.value = done - (order < len(tape.steps) - 1)
        self.slider.observe(self._slid, "value")
        self._where.value = clip(place_text(self.step) + ", with edits" * (self.replay is not self._place.original), 80)

    def _show_picture(self) -> None:
        """The first explorer stays in the page, out of sight: without it, its saved picture would show below."""
        place, entry, self.explorer, self._problem.value = self._place, self._place.entry, None, ""
        try:
            if entry is not None and entry.kind == "Texture":
                texture = place.replay.resource(entry, place.step)
                if entry.id not in self._explored:
                    new = TextureExplorer(texture, on_click=self._clicked, before_drawing=self._seek)
                    new.mip.observe(lambda _: self._show_tab(), "value")
                    self._explored[entry.id] = new
                self.explorer = self._explored[entry.id]
                self.explorer.texture = texture
                self.explorer.canvas.request_draw()
        finally:
            for id, explorer in list(self._explored.items())[1:]:
                if explorer is not self.explorer:
                    self._explored.pop(id).canvas.close()
            for explorer in self._explored.values():
                explorer.layout.display = None if explorer is self.explorer else "none"
            self._picture.children = [self._problem, *self._explored.values()]

    def _seek(self) -> None:
        self._place.replay.seek(self._place.step)

    def _show_tab(self) -> None:
        self._place.mip = self.explorer.mip.value if self.explorer else 0
        self.tabs.children[self.tabs.selected_index or 0].refresh()

    def _show(self) -> None:
        self._show_position()
        self._place.guard(self._problem, self._show_picture)
        self._show_tab()
        self._place.guard(self.fault, self._show_fault)

    def _show_fault(self) -> None:
        self.fault.value = "".join(fault._repr_html_() for fault in self.replay.faults[:1])

    def __repr__(self) -> str:
        return f"Inspector of {len(self.replay.tape.works):,} works, {place_text(self.step)}"
