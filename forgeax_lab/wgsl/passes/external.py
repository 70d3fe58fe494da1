"""`texture_external` as `texture_2d<f32>`, for a compiler that lacks it."""

from ..editor import Editor
from ..semantics.types import Opaque
from ..syntax import nodes as n

_EXTERNAL = Opaque("texture_external")


def lower_external_textures(editor: Editor) -> None:
    for name in editor.find(n.Name):
        if name.target is None and name.type == _EXTERNAL:
            editor.edits.replace(name, "texture_2d<f32>")
    for call in editor.find(n.Call):
        if call.builtin == "textureLoad" and len(call.arguments) == 2 and call.arguments[0].type == _EXTERNAL:
            editor.edits.after(call.arguments[1], ", 0")  # the mip level that it had no need of
