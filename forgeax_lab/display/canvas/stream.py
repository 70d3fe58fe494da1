"""The widget: rendercanvas's canvas and events, with frames sent as fast as the page takes them."""

import secrets
from importlib.resources import files
from typing import Any

import anywidget
import traitlets
from rendercanvas.base import BaseRenderCanvas
from rendercanvas.core.events import valid_event_types

from ...backends.kernel_channel import divert
from .flow import Flow


def _joined(theirs: str, ours: str) -> str:
    parts = files("rendercanvas.core").joinpath(theirs), files(__package__).joinpath(ours)
    return "\n".join(part.read_text("utf-8") for part in parts)


class Stream(BaseRenderCanvas, anywidget.AnyWidget):
    """Knows whether a page is looking and whether it has room for a frame. Subclasses decide when to draw.

    The page's messages arrive on a thread that must not wait, so they only leave notes for the painter.
    """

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

    def __init__(self) -> None:
        self._watchers: set[str] = set()
        self._flow = Flow()
        super().__init__(size=None, title=None, _name=secrets.token_hex(8))
        self.on_msg(lambda widget, message, buffers: widget._receive(message, buffers))
        self._hears_during_cells = divert(self.model_id, self._receive)

    def _receive(self, message: dict[str, Any], buffers: object) -> None:
        match message.get("type"):
            case "shown":
                self._flow.confirm(message["index"])
                self._page_is_ready()
            case "views":
                (self._watchers.add if message["visible"] else self._watchers.discard)(message["page"])
                self._flow.restart()
                self._order("refresh")
            case "poke":
                self._poke(later=True)
            case "pause" | "play" | "step":
                self._order(message["type"])
            case "save":
                self._order("save", message["page"])
            case "resize":
                self._order("resize", *(max(round(message[side]), 1) for side in ("width", "height")))
            case kind if kind in valid_event_types and kind != "close":
                event = {key: tuple(value) if isinstance(value, list) else value for key, value in message.items()}
                event["event_type"], event["time_stamp"] = event.pop("type"), event.pop("timestamp")
                self.submit_event(event)
                if self._flow.has_given_up:
                    self._flow.restart()
                    self._order("refresh")
                self._poke()

    def _send_frame(self, header: dict[str, Any], data: bytes, started: float) -> None:
        confirm = self._flow.send(started, header["exact"])
        self.send({**header, "index": self._flow.sent, "confirm": confirm}, [data])

    def _page_is_ready(self) -> None:
        raise NotImplementedError

    def _order(self, *order: Any) -> None:
        raise NotImplementedError

    def _poke(self, later: bool = False) -> None:
        raise NotImplementedError

    def _rc_set_cursor(self, cursor: str) -> None:
        self._cursor = cursor

    def _rc_close(self) -> None:
        self._watchers.clear()
        anywidget.AnyWidget.close(self)
