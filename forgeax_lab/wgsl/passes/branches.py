"""Cut a long `else if` chain or `switch` into several that follow each other.

Each branch nests one level deeper in Mesa's software drivers, which silently skip whatever lies below the 80th.
"""

from collections.abc import Sequence

from ..edit import Part, joined
from ..editor import Editor
from ..syntax import nodes as n

_MOST = 24
_Group = tuple[list[Part], list[Part]]


def _in_turn(editor: Editor, groups: Sequence[_Group]) -> list[Part]:
    """Each group has an opening and a closing, between which goes what is done if none of its branches is taken."""
    flag = editor.fresh("undecided")
    parts: list[Part] = [f"var {flag} = true; "]
    for opening, closing in groups:
        parts += [
            f"if {flag} {{ {flag} = false; ",
            *opening,
            *[f"{{ {flag} = true; }}"] * bool(closing),
            *closing,
            " } ",
        ]
    return parts


def shorten_branches(editor: Editor) -> None:
    for choice in editor.find(n.If):
        if len(choice.branches) > _MOST:
            branches: list[list[Part]] = [
                ["if ", condition, " ", block, " else "] for condition, block in choice.branches
            ]
            groups: list[_Group] = [
                (joined(branches[at : at + _MOST], ""), [" "]) for at in range(0, len(branches), _MOST)
            ]
            editor.edits.replace(choice, "{ ", *_in_turn(editor, [*groups, ([choice.otherwise or ""], [])]), "}")
    for switch in editor.find(n.Switch):
        values = [selector and selector.value for case in switch.cases for selector in case.selectors]
        is_sound = len(set(values)) == len(values) and switch.selector.stage == n.RUNTIME
        if len(switch.cases) > _MOST and is_sound and (last := [c for c in switch.cases if None in c.selectors]):
            name, cases = editor.fresh("selector"), [case for case in switch.cases if case not in last]
            opening = f"switch {name} {{ "
            groups = [([opening, *cases[at : at + _MOST], " default "], [" }"]) for at in range(0, len(cases), _MOST)]
            parts = _in_turn(editor, [*groups, ([opening, *last, " }"], [])])
            editor.edits.replace(switch, f"{{ let {name} = ", switch.selector, "; ", *parts, "}")
