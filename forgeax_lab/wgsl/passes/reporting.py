"""The hidden buffer in which a checked shader reports a fault."""

from ..editor import Editor

REPORT = "report"


def need_report(editor: Editor) -> None:
    """Declare `fx_tell`, and have the entry point note which thread it is: for a fragment, its pixel."""
    if (entry := editor.entry) is not None and editor.hide(REPORT, "storage, read_write", editor.snippet("fault")):
        if entry.stage == "compute":
            editor.begin(entry, "fx_thread = ", *editor.builtin(entry, "global_invocation_id"), ";")
        else:
            editor.begin(entry, "fx_thread = vec3(vec2u(", *editor.builtin(entry, "position"), ".xy), 0u);")
