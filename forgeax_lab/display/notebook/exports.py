"""Reprs that outlast a sanitised export.

nbconvert's sanitiser prints `style`, `img`, `details` and most other tags as text, drops every attribute but `class`
and `id`, and leaves `image/png` outputs alone. So a repr's output has its text too, and is followed by an output with
its pictures. The repr's own styles hide both, and in a page that has lost those a class of Jupyter's hides the rest.
"""

import io
from typing import TYPE_CHECKING, Any, NamedTuple

from markupsafe import escape

from .. import html, text
from ..document import Document
from ..marks import Mark
from ..sheet import sheet

if TYPE_CHECKING:
    from IPython import InteractiveShell

_MARK = Mark("fx-sheet", "1")
_HIDDEN = 'class="lm-Widget lm-mod-hidden"'  # by the styles of JupyterLab and of its exports
_STYLE = (
    f"{_MARK.selector},.jp-OutputArea-child:has(>.jp-RenderedImage>{_MARK.selector}){{display:none!important}}"
    ".fx figure{display:block!important}"
)
_NOTHING = {"text/plain": ""}


def _page(rich: str, plain: str) -> str:
    # In a notebook that it does not trust, JupyterLab drops the `style` element, and so shows the sheet instead.
    rich = rich.replace("<figure>", '<figure style="display:none">')
    return (
        f'<div {_HIDDEN} style="display:block!important;overflow:visible"><style>{_STYLE}</style>{rich}</div>'
        f'<pre style="display:none" hidden><code>{escape(plain)}</code></pre>'
    )


class _Waiting(NamedTuple):
    """The pictures of the repr that was made last, which may or may not be sent to the page."""

    subject: int
    html: str
    data: dict[str, str]
    metadata: dict[str, Any]


class Exports:
    def __init__(self) -> None:
        self._shell: Any = None
        self._waiting: _Waiting | None = None
        self._updatable: set[str] = set()  # the display ids that have an output of pictures

    def bundle(self, shell: "InteractiveShell", subject: object, document: Document) -> dict[str, str]:
        plain, rich = text.render(document), html.render(document)
        cell = str(getattr(shell, "parent_header", {}).get("metadata", {}).get("cellId"))
        # VS Code has no such export, and no way to hide one output from another.
        if not hasattr(getattr(shell, "display_pub", None), "register_hook") or cell.startswith("vscode"):
            return {"text/plain": plain, "text/html": rich}
        page = _page(rich, plain)
        self._waiting = None
        if (image := sheet(document)) is not None:
            image.save(file := io.BytesIO(), "PNG", compress_level=1)
            data = {"image/png": _MARK.on(file.getvalue()), "text/plain": ""}
            self._waiting = _Waiting(id(subject), page, data, {"image/png": {"width": image.width}})
            self._follow(shell)
        return {"text/plain": plain, "text/html": page}

    def _follow(self, shell: "InteractiveShell") -> None:
        if shell is not self._shell:
            self._shell = shell
            shell.events.register("post_run_cell", self._after_result)
        shell.display_pub.unregister_hook(self._after_display)  # each thread has its own hooks
        shell.display_pub.register_hook(self._after_display)

    def _after_result(self, result: Any) -> None:
        waiting, self._waiting = self._waiting, None
        if waiting and result is not None and id(result.result) == waiting.subject:
            self._shell.display_pub.publish(waiting.data, waiting.metadata)

    def _after_display(self, message: dict[str, Any]) -> dict[str, Any] | None:
        """A hook runs before its message is sent, so this one sends the message itself, and then the pictures."""
        content, waiting = message["content"], self._waiting
        name, update = content.get("transient", {}).get("display_id"), message["msg_type"] == "update_display_data"
        if waiting is None or content.get("data", {}).get("text/html") != waiting.html:
            if update and name in self._updatable:
                self._shell.display_pub.publish(_NOTHING, transient={"display_id": f"{name}-sheet"}, update=True)
            return message
        self._waiting, publish = None, self._shell.display_pub.publish
        self._updatable.discard(name)
        publish(content["data"], content["metadata"], transient=content["transient"], update=update)
        publish(waiting.data, waiting.metadata, transient=name and {"display_id": f"{name}-sheet"}, update=update)
        self._updatable.update([name] * bool(name))
        return None


exports = Exports()
