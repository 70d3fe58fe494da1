"""Shrinks a program that a device gets wrong, for as long as the device and the reference still differ."""

import signal
from dataclasses import replace

from forgeax_lab.wgsl.semantics.module import Module
from forgeax_lab.wgsl.syntax import nodes as n

from . import reference


def _edits(source):
    """Each simpler text for a part of the program, as `(start, end, text)`, with the largest gain first."""
    edits = []
    for node in Module(source).file.nodes:
        end = node.end + (source[node.end : node.end + 1] == ";")
        if isinstance(node.parent, n.Block) and not isinstance(node, n.Bracket):
            edits.append((node.start, end, ""))
            edits += [(node.start, end, part.text) for part in node.children if isinstance(part, n.Block)]
        elif node.parent is None or isinstance(node, n.Case):
            edits.append((node.start, end, ""))
        elif isinstance(node, n.Expression) and node.children and node.type and not node.is_type:
            parts = [part for part in node.find(n.Expression)[:-1] if part.type == node.type and not part.is_type]
            texts = [f"{node.type}()", f"{node.type}(1)", *(part.text for part in parts)]
            edits += [(node.start, node.end, text) for text in texts]
    gains = {edit: edit[1] - edit[0] - len(edit[2]) for edit in edits}
    return sorted((edit for edit, gain in gains.items() if gain > 0), key=gains.get, reverse=True)


def _give_up(*_):
    raise TimeoutError


def _is_wrong(program, outcome):
    signal.signal(signal.SIGALRM, _give_up)
    signal.alarm(3)
    try:
        expected = reference.evaluate(program)
    except Exception:  # the edit broke the program
        return False
    finally:
        signal.alarm(0)
    got = outcome(program)
    return not isinstance(got, str) and got != expected


def reduced(program, outcome):
    """`outcome(program)` runs one on the device."""
    failed = set()
    while True:
        source = program.source
        for start, end, text in _edits(source):
            if (key := (source[max(0, start - 8) : end], text)) not in failed:
                simpler = replace(program, source=source[:start] + text + source[end:])
                if _is_wrong(simpler, outcome):
                    program = simpler
                    break
                failed.add(key)
        else:
            return replace(program, source="".join(line for line in source.splitlines(True) if line.strip()))
