"""Where control can go from a statement."""

from ..syntax import nodes as n


def left_by(jump: n.Jump) -> n.Node | None:
    """The loop or switch that a `break` or `continue` belongs to."""
    kinds = (n.Loop, n.Switch) if jump.kind == "break" else n.Loop
    return next((node for node in jump.around(n.Node) if isinstance(node, kinds)), None)


def _ways(node: n.Node | None) -> set[str]:
    """How it can end: with next, return, break or continue."""
    match node:
        case n.Block():
            ways = {"next"}
            for statement in node.statements:
                if "next" in ways:
                    ways = ways - {"next"} | _ways(statement)
            return ways
        case n.Jump(kind="return" | "break" | "continue"):
            return {node.kind, "next"} if node.kind == "break" and node.value else {node.kind}
        case n.If():
            return _ways(node.otherwise).union(*(_ways(block) for _, block in node.branches))
        case n.Switch():
            ways = set[str]().union(*(_ways(case.body) for case in node.cases))
            return ways - {"break"} | ({"next"} if "break" in ways else set())
        case n.Loop():
            ways = _ways(node.body) | _ways(node.continuing)
            return ways & {"return"} | ({"next"} if "break" in ways or node.condition else set())
    return {"next"}


def falls_through(block: n.Block) -> bool:
    """Whether control can reach its closing brace."""
    return "next" in _ways(block)
