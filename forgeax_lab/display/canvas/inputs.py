"""The pointer, the keys and the camera, as the page's events leave them."""

from dataclasses import dataclass, replace
from typing import Any

from ...mesh.camera import OrbitCamera, drag, zoom

Event = dict[str, Any]  # as rendercanvas defines them


@dataclass(frozen=True)
class Pointer:
    """Where the pointer is, in pixels from the top left. Buttons are 1 (left), 2 (right) and 3 (middle)."""

    x: float = 0.0
    y: float = 0.0
    buttons: tuple[int, ...] = ()
    inside: bool = False

    @property
    def position(self) -> tuple[float, float]:
        return self.x, self.y

    @property
    def down(self) -> bool:
        return bool(self.buttons)


class Inputs:
    def __init__(self) -> None:
        self.pointer = Pointer()
        self.keys: frozenset[str] = frozenset()
        self.camera = OrbitCamera()
        self.height, self._pressed = 1, 0.0
        self.wheel_matters = False  # whether anyone has asked for the camera, or for the wheel's events

    def lend_camera(self) -> OrbitCamera:
        self.wheel_matters = True
        return self.camera

    def viewpoint(self) -> OrbitCamera:
        """A copy of the camera, to compare with later."""
        return replace(self.camera, target=tuple(self.camera.target))

    def handle(self, event: Event) -> None:
        kind, before = event["event_type"], self.pointer
        if kind in ("pointer_down", "pointer_move", "pointer_up"):
            moves, buttons = kind == "pointer_move", () if kind == "pointer_up" else tuple(event["buttons"])
            if moves and buttons != before.buttons and event["time_stamp"] <= self._pressed:
                return  # moves are throttled, so one from before a press or a release may come after it
            self._pressed = self._pressed if moves else event["time_stamp"]
            self.pointer = Pointer(event["x"], event["y"], buttons, True)
            if before.down and kind != "pointer_down":
                pan = 1 not in before.buttons or "Shift" in event["modifiers"]
                drag(self.camera, (event["x"] - before.x) / self.height, (event["y"] - before.y) / self.height, pan)
        elif kind in ("pointer_enter", "pointer_leave"):
            self.pointer = replace(before, inside=kind == "pointer_enter")
        elif kind == "wheel":
            zoom(self.camera, event["dy"])
        elif kind in ("key_down", "key_up"):
            key = event["key"].lower() if len(event["key"]) == 1 else event["key"]  # Shift may change in between
            self.keys = self.keys | {key} if kind == "key_down" else self.keys - {key}
        elif kind == "focus_out":
            self.keys = frozenset()
