"""What a canvas shares with its views in the page."""

import secrets
from importlib.resources import files

import anywidget
import traitlets
from rendercanvas.base import BaseRenderCanvas


def _joined(theirs: str, ours: str) -> str:
    parts = files("rendercanvas.core").joinpath(theirs), files(__package__).joinpath(ours)
    return "\n".join(part.read_text("utf-8") for part in parts)


class Widget(BaseRenderCanvas, anywidget.AnyWidget):
    """rendercanvas's canvas and events, with the state that `view.js` shows."""

    _esm = _joined("renderview.js", "view.js")
    _css = _joined("renderview.css", "view.css")
    _page_size = traitlets.Tuple((1, 1)).tag(sync=True)
    _cursor = traitlets.Unicode("default").tag(sync=True)
    _status = traitlets.Unicode("").tag(sync=True)
    _note = traitlets.Unicode("").tag(sync=True)
    _zooms = traitlets.Bool(False).tag(sync=True)
    _still_style = traitlets.Unicode("").tag(sync=True)
    _paused = traitlets.Bool(False).tag(sync=True)
    _buttons = traitlets.Bool(True).tag(sync=True)
    _name = traitlets.Unicode("").tag(sync=True)

    def __init__(self, overlay: bool) -> None:
        self.overlay = overlay
        self.error: Exception | None = None
        super().__init__(size=None, title=None, _name=secrets.token_hex(8))

    def _rc_set_cursor(self, cursor: str) -> None:
        self._cursor = cursor
