"""The hidden buffer in which a checked shader reports a fault."""

from ..draft import Draft

REPORT = "report"


def need_report(draft: Draft) -> None:
    """Declare `fx_tell`, and have the entry point note which thread it is: for a fragment, its pixel."""
    if (entry := draft.entry) is not None and draft.hide(REPORT, "storage, read_write", draft.snippet("fault")):
        if entry.stage == "compute":
            draft.begin(entry, "fx_thread = ", *draft.builtin(entry, "global_invocation_id"), ";")
        else:
            draft.begin(entry, "fx_thread = vec3(vec2u(", *draft.builtin(entry, "position"), ".xy), 0u);")
