"""The widget: rendercanvas's canvas and events, with frames sent as the page asks for them."""

from importlib.resources import files
from typing import Any

import anywidget
import numpy as np
import simplejpeg
import traitlets
from numpy.typing import NDArray
from rendercanvas.base import BaseRenderCanvas
from rendercanvas.core.events import valid_event_types

from ..pictures import png

_IN_FLIGHT = 2


def _joined(theirs: str, ours: str) -> str:
    parts = files("rendercanvas.core").joinpath(theirs), files(__package__).joinpath(ours)
    return "\n".join(part.read_text("utf-8") for part in parts)


class Stream(BaseRenderCanvas, anywidget.AnyWidget):
    """Knows whether a page is looking and whether it has room for a frame. Subclasses decide when to draw."""

    _esm = _joined("renderview.js", "view.js")
    _css = _joined("renderview.css", "view.css")
    _page_size = traitlets.Tuple((1, 1)).tag(sync=True)
    _cursor = traitlets.Unicode("default").tag(sync=True)
    _status = traitlets.Unicode("").tag(sync=True)

    def __init__(self) -> None:
        super().__init__(size=None, title=None)
        self._watchers: set[str] = set()
        self._sent = self._confirmed = 0
        self.on_msg(self._receive)

    def _receive(self, _: object, message: dict[str, Any], buffers: object) -> None:
        match message.get("type"):
            case "shown":
                self._confirmed = max(self._confirmed, message["index"])
                self._page_is_ready()
            case "views":
                (self._watchers.add if message["visible"] else self._watchers.discard)(message["page"])
                self._confirmed = self._sent  # a page that was reloaded never confirms its last frames
                self._views_changed()
            case "poke":
                self._poke()
            case "resize":
                self._page_resized(round(message["width"]), round(message["height"]))
            case kind if kind in valid_event_types:
                event = {key: tuple(value) if isinstance(value, list) else value for key, value in message.items()}
                event["event_type"], event["time_stamp"] = event.pop("type"), event.pop("timestamp")
                self.submit_event(event)
                self._poke()

    def _has_room(self) -> bool:
        return self._sent - self._confirmed < _IN_FLIGHT

    def _send_frame(self, pixels: NDArray[np.uint8], lossless: bool, overlay: str) -> None:
        if lossless:
            data = png(np.ascontiguousarray(pixels[..., :3]), level=1)
        else:
            data = simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), 85, "RGBA", "420", fastdct=True)
        self._sent += 1
        self.send(
            {"index": self._sent, "mimetype": "image/png" if lossless else "image/jpeg", "overlay": overlay}, [data]
        )

    def _page_is_ready(self) -> None:
        raise NotImplementedError

    def _views_changed(self) -> None:
        raise NotImplementedError

    def _page_resized(self, width: int, height: int) -> None:
        raise NotImplementedError

    def _poke(self) -> None:
        raise NotImplementedError

    def _rc_set_cursor(self, cursor: str) -> None:
        self._cursor = cursor

    def _rc_close(self) -> None:
        self._watchers.clear()
        anywidget.AnyWidget.close(self)
