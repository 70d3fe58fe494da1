"""WGSL's grammar, by recursive descent. It accepts a little more than WGSL does, and leaves that to the compiler."""

from collections.abc import Callable
from typing import Any, TypeVar

from ...spec.errors import RhiError, compile_failed
from . import nodes as n
from .foreign import explain
from .tokens import CLOSE, DOING, END, NAME, NUMBER, OPEN, tokenize, words

T = TypeVar("T")

_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {operator: level for level, operators in enumerate(_LEVELS) for operator in operators.split()}
_PREFIXES = frozenset("-!~*&")
_ASSIGNMENTS = frozenset(("=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "++", "--"))
_KEYWORDS = words(
    "alias break case const const_assert continue continuing default diagnostic discard else enable false fn for if "
    "let loop override requires return struct switch true var while"
)
_WORDY_ATTRIBUTES = ("builtin", "interpolate", "diagnostic", "early_depth_test")


def parse(source: str) -> n.File:
    return _Parser(source).file()


class _Parser:
    def __init__(self, source: str) -> None:
        self._source, self._file, self._at = source, n.File(source), 0
        self._kinds, self._starts, self._ends = tokenize(source)
        self._orphans: list[n.Node] = []

    def _made(self, node: n.N, start: int) -> n.N:
        """Finish a node that began at `start` and ends with the last token taken. It adopts the nodes within it."""
        nodes, orphans = self._file.nodes, self._orphans
        node.file, node.start, node.end = self._file, start, self._ends[self._at - 1]
        node.first = node.last = len(nodes)
        count = len(orphans)
        while count and orphans[count - 1].start >= start:
            count -= 1
            orphans[count].parent = node
        if count < len(orphans):
            node.children, node.first = orphans[count:], orphans[count].first
            del orphans[count:]
        nodes.append(node)
        orphans.append(node)
        return node

    @property
    def _start(self) -> int:
        return self._starts[self._at]

    @property
    def _text(self) -> str:
        return self._source[self._starts[self._at] : self._ends[self._at]]

    def _take(self, kind: str) -> bool:
        found = self._kinds[self._at] == kind
        self._at += found
        return found

    def _take_word(self, word: str) -> bool:
        found = self._text == word
        self._at += found
        return found

    def _need(self, kind: str) -> None:
        if not self._take(kind):
            raise self._unexpected(f"`{kind.removeprefix('template ')}`")

    def _unexpected(self, wanted: str) -> RhiError:
        found = END if self._kinds[self._at] is END else f"`{self._text[:40]}`"
        start, end = self._start, self._ends[self._at]
        advice = explain(self._source, start, wanted)
        if wanted == "`;`" and "\n" in self._source[self._ends[self._at - 1] : start]:
            start = end = self._ends[self._at - 1]  # it belongs on the line before
        return compile_failed(DOING, self._source, advice or f"expected {wanted}, found {found}", start, end - start)

    def _operator(self) -> tuple[str, int]:
        """The next token, joined with those that touch it to spell one operator, and how many tokens that is."""
        kind, at = self._kinds[self._at], self._at
        if kind == ">":
            for joined in (">>=", ">>", ">="):
                if self._source.startswith(joined, self._starts[at]) and self._kinds[at + len(joined) - 1] in ">=":
                    return joined, len(joined)
        return kind, 1

    def _list(self, item: Callable[[], T], closer: str) -> list[T]:
        items = []
        while not self._take(closer):
            items.append(item())
            if not self._take(",") and self._kinds[self._at] != closer:
                raise self._unexpected(f"`,` or `{closer[-1]}`")
        return items

    def _identifier(self) -> str:
        text = self._text
        if self._kinds[self._at] is not NAME or text in _KEYWORDS:
            raise self._unexpected(NAME)
        self._at += 1
        return text

    def _word(self) -> n.Word:
        start, name = self._start, self._identifier()
        return self._made(n.Word(name), start)

    def _bracket(self, kind: str) -> n.Bracket:
        start = self._start
        self._need(kind)
        return self._made(n.Bracket(), start)

    def _rule(self) -> n.Word:
        """A word of a directive or an attribute, which may be a keyword or have a dot."""
        start = self._start
        if not self._take(NAME) or (self._take(".") and not self._take(NAME)):
            raise self._unexpected(NAME)
        return self._made(n.Word(self._source[start : self._ends[self._at - 1]]), start)

    # Expressions

    def _name(self) -> n.Name:
        start, name = self._start, self._identifier()
        return self._made(n.Name(name, self._list(self._expression, CLOSE) if self._take(OPEN) else ()), start)

    def _expression(self) -> n.Expression:
        right = self._operand()
        waiting: list[tuple[n.Expression, str]] = []
        while True:
            operator, count = self._operator()
            level = _PRECEDENCE.get(operator, -1)
            while waiting and _PRECEDENCE[waiting[-1][1]] >= level:
                left, earlier = waiting.pop()
                right = self._made(n.Binary(earlier, left, right), left.start)
            if level < 0:
                return right
            self._at += count
            waiting.append((right, operator))
            right = self._operand()

    def _operand(self) -> n.Expression:
        kinds, first = self._kinds, self._at
        while kinds[self._at] in _PREFIXES:
            self._at += 1
        at, start = self._at, self._start
        node: n.Expression
        if self._take(NUMBER) or (kinds[at] is NAME and (self._take_word("true") or self._take_word("false"))):
            node = self._made(n.Literal(), start)
        elif kinds[at] is NAME:
            node = name = self._name()
            if self._take("("):
                node = self._made(n.Call(name, self._list(self._expression, ")")), start)
        elif self._take("("):
            inner = self._expression()
            self._need(")")
            node = self._made(n.Parentheses(inner), start)
        else:
            raise self._unexpected("an expression")
        while kinds[self._at] in (".", "["):
            if self._take("."):
                node = self._made(n.Access(node, self._identifier()), start)
            else:
                self._at += 1
                index = self._expression()
                self._need("]")
                node = self._made(n.Index(node, index), start)
        for prefix in range(at - 1, first - 1, -1):
            node = self._made(n.Unary(kinds[prefix], node), self._starts[prefix])
        return node

    # Declarations

    def _attributes(self) -> dict[str, n.Attribute]:
        found = {}
        while self._kinds[self._at] == "@":
            start = self._start
            self._at += 1
            name = self._text
            if not self._take(NAME):
                raise self._unexpected("an attribute's name")
            argument: Callable[[], Any] = self._rule if name in _WORDY_ATTRIBUTES else self._expression
            found[name] = self._made(n.Attribute(name, self._list(argument, ")") if self._take("(") else ()), start)
        return found

    def _variable(self, start: int, attributes: dict[str, n.Attribute]) -> n.Declaration:
        kind = self._text
        self._at += 1
        template = self._list(self._word, CLOSE) if kind == "var" and self._take(OPEN) else ()
        word, declared = self._word(), self._name() if self._take(":") else None
        if kind in ("let", "const") and self._kinds[self._at] != "=":
            raise self._unexpected("`=`")
        initial = self._expression() if self._take("=") else None
        return self._made(n.Declaration(kind, word, attributes, declared, initial, template), start)

    def _member(self, kind: str) -> n.Declaration:
        start, attributes, word = self._start, self._attributes(), self._word()
        self._need(":")
        return self._made(n.Declaration(kind, word, attributes, self._name()), start)

    def _function(self, start: int, attributes: dict[str, n.Attribute]) -> n.Function:
        word, opening = self._word(), self._bracket("(")
        parameters = self._list(lambda: self._member("parameter"), ")")
        marks, result = (self._attributes(), self._name()) if self._take("->") else ({}, None)
        function = n.Function(
            "fn",
            word,
            attributes,
            result,
            members=parameters,
            opening=opening,
            result_attributes=marks,
            body=self._block(),
        )
        return self._made(function, start)

    def _item(self) -> n.Node:
        start, attributes, word = self._start, self._attributes(), self._text
        if self._take_word("fn"):
            return self._function(start, attributes)
        if self._take_word("struct"):
            name = self._word()
            self._need("{")
            members = self._list(lambda: self._member("member"), "}")
            return self._made(n.Declaration(word, name, attributes, members=members), start)
        item: n.Node
        if word in ("var", "const", "override"):
            item = self._variable(start, attributes)
        elif self._take_word("alias"):
            name = self._word()
            self._need("=")
            item = self._made(n.Declaration(word, name, attributes, self._name()), start)
        elif self._take_word("const_assert"):
            item = self._made(n.Evaluation(self._expression()), start)
        elif self._take_word("diagnostic"):
            self._need("(")
            rule = self._list(self._rule, ")")
            self._need(";")
            return self._made(n.Directive(word, rule), start)
        elif self._take_word("enable") or self._take_word("requires"):
            return self._made(n.Directive(word, self._list(self._rule, ";")), start)
        else:
            raise self._unexpected("a declaration, such as `fn`, `var`, `const` or `struct`")
        self._need(";")
        item.end = self._ends[self._at - 1]
        return item

    def file(self) -> n.File:
        while self._kinds[self._at] is not END:
            if not self._take(";"):
                self._file.items.append(self._item())
        return self._file

    # Statements

    def _block(self, continuing: list[n.Block] | None = None) -> n.Block:
        """A loop's body is given a list, for its `continuing` block."""
        self._attributes()
        opening, statements = self._bracket("{"), []
        while not self._take("}"):
            if continuing is not None and self._take_word("continuing"):
                continuing.append(self._block())
                self._need("}")
                break
            if not self._take(";"):
                statements.append(self._statement())
        return self._made(n.Block(opening, statements), opening.start)

    def _statement(self) -> n.Node:
        self._attributes()
        start, word = self._start, self._text
        if word == "{":
            return self._block()
        if word in ("if", "switch", "for", "while", "loop"):
            self._at += 1
            return self._made(getattr(self, f"_{word}")(), start)
        statement: n.Node
        if word in ("return", "break", "continue", "discard"):
            self._at += 1
            valued = self._kinds[self._at] != ";" if word == "return" else word == "break" and self._take_word("if")
            statement = self._made(n.Jump(word, self._expression() if valued else None), start)
        elif self._take_word("const_assert"):
            statement = self._made(n.Evaluation(self._expression()), start)
        else:
            statement = self._simple()
        self._need(";")
        return statement

    def _simple(self) -> n.Node:
        """A statement that may stand in the header of a `for`."""
        start, word = self._start, self._text
        if word in ("var", "let", "const"):
            return self._variable(start, {})
        if self._kinds[self._at] not in (NAME, "(", "*", "&") or word in _KEYWORDS:
            raise self._unexpected("`}`" if self._kinds[self._at] is END or word == "fn" else "a statement")
        target = None if self._take_word("_") else self._operand()
        if isinstance(target, n.Call):
            return self._made(n.Evaluation(target), start)
        operator, count = self._operator()
        if operator in ("+", "-") and self._source.startswith(operator * 2, self._start):
            operator, count = operator * 2, 2
        if operator not in _ASSIGNMENTS:
            raise self._unexpected("an assignment or a call")
        self._at += count
        value = None if operator in ("++", "--") else self._expression()
        return self._made(n.Assignment(target, operator[:-1], value), start)

    def _if(self) -> n.If:
        branches = [(self._expression(), self._block())]
        while self._take_word("else"):
            if not self._take_word("if"):
                return n.If(branches, self._block())
            branches.append((self._expression(), self._block()))
        return n.If(branches, None)

    def _switch(self) -> n.Switch:
        selector, cases = self._expression(), []
        self._attributes()
        self._need("{")
        while not self._take("}"):
            start, selectors = self._start, list[n.Expression | None]()
            if self._take_word("default"):
                selectors.append(None)
            elif not self._take_word("case"):
                raise self._unexpected("`case` or `default`")
            while not selectors or (self._take(",") and self._kinds[self._at] not in (":", "{", "@")):
                selectors.append(None if self._take_word("default") else self._expression())
            self._take(":")
            cases.append(self._made(n.Case(selectors, self._block()), start))
        return n.Switch(selector, cases)

    def _for(self) -> n.Loop:
        def part(read: Callable[[], T], closer: str) -> T | None:
            found = None if self._kinds[self._at] == closer else read()
            self._need(closer)
            return found

        self._need("(")
        header = part(self._simple, ";"), part(self._expression, ";"), part(self._simple, ")")
        return n.Loop(self._block(), *header)

    def _while(self) -> n.Loop:
        condition = self._expression()
        return n.Loop(self._block(), condition=condition)

    def _loop(self) -> n.Loop:
        continuing: list[n.Block] = []
        return n.Loop(self._block(continuing), continuing=continuing[0] if continuing else None)
