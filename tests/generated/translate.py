"""The statements and declarations of a generated program, read from its text and written as Python.

The result defines `workgroup(group)`, which gives a generator for each thread. A thread yields at every barrier.
"""

import math
from contextlib import contextmanager

from .datatypes import I32, Type
from .translate_expressions import ABSTRACT, Expressions, Term, binary, zero


def translate(source):
    return "\n".join(_Translator(source).module())


def _indented(lines):
    return [f" {line}" for line in lines or ["pass"]]


class _Translator(Expressions):
    _count = 0
    _continue = ("continue",)

    def _fresh(self):
        self._count += 1
        return f"v{self._count}"

    @contextmanager
    def _scope(self):
        self.names = self.names.new_child()
        yield
        self.names = self.names.parents

    def module(self):
        shared, private, functions = [], [], []
        while word := self.peek():
            if self.skip("@"):
                name = self.take()
                numbers = self.listed(self.take, ")") if self.skip("(") else ()
                if name == "workgroup_size":
                    size = math.prod(map(int, numbers))
            elif self.skip("struct"):
                name, _ = self.take(), self.take("{")
                members = self.listed(lambda: (self.take(), self.take(":"), self.type())[2], "}")
                self.names[name] = Type("struct", name, tuple(members))
            elif self.skip("fn"):
                functions.append(self._header())
            else:
                space = self.tokens[self.at + 2] if word == "var" else "private"
                (private if space == "private" else shared).extend(self._declaration(bound=space == "storage"))
                self.take(";")
        for function in functions:
            private += self._function(*function)
        thread = ["def thread(lane):", *_indented([*private, "return main(lane, (group, 0, 0))"])]
        body = [*shared, *thread, f"return [thread(lane) for lane in range({size})]"]
        return ["def workgroup(group):", *_indented(body)]

    def _header(self):
        """Bodies are read once all functions are known."""
        name, _ = self.take(), self.take("(")
        parameters, code = self.listed(self._parameter, ")"), name if name == "main" else self._fresh()
        self.names[name] = Term(code, self.type() if self.skip("->") else None)
        start, depth = self.at, 0
        while depth := depth + {"{": 1, "}": -1}.get(self.take(), 0):
            pass
        return code, parameters, start

    def _parameter(self):
        if self.skip("@"):
            self.listed(self.take, ")")
        name, _, code = self.take(), self.take(":"), self._fresh()
        if not self.skip("ptr"):
            return name, code, Term(code, self.type())
        self.take("<"), self.take(), self.take(",")
        type = self.type()
        self.close_template()
        return name, code, Term(f"{code}[0]", type, f"{code}[1]", pointer=True)

    def _function(self, code, parameters, start):
        self.at = start
        with self._scope():
            self.names.update({name: term for name, _, term in parameters})
            body = ["yield"] * (code == "main") + self._block()
        return [f"def {code}({', '.join(one[1] for one in parameters)}):", *_indented(body)]

    def _declaration(self, bound=False):
        word = self.take()
        if self.skip("<"):
            self.listed(self.take, ">")
        name, code = self.take(), self._fresh()
        type = self.type() if self.skip(":") else None
        if bound:
            self.names[name] = Term(name, type, "0")
            return []
        start = self.expression() if self.skip("=") else Term(repr(zero(type)), type)
        type = type or (I32 if start.type == ABSTRACT and word != "const" else start.type)
        if start.pointer:
            self.names[name] = Term(f"{code}[0]", type, f"{code}[1]", pointer=True)
        else:
            self.names[name] = Term(code, type, "0" if word == "var" else None)
        return [f"{code} = [allocate({start.value})]" if word == "var" else f"{code} = {start.value}"]

    def _block(self):
        self.take("{")
        with self._scope():
            return [line for lines in self.listed(self._statement, "}") for line in lines]

    def _statement(self):
        if self.peek() == "{":
            return self._block()
        if self.peek() in ("if", "switch", "for", "while", "loop"):
            return getattr(self, f"_{self.take()}")()
        lines = self._simple()
        self.take(";")
        return lines

    def _simple(self):
        if self.peek() in (";", ")"):
            return []
        if self.peek() in ("var", "let", "const"):
            return self._declaration()
        if self.skip("return"):
            return ["return" if self.peek() == ";" else f"return {self.expression().value}"]
        if self.skip("continue"):
            return list(self._continue)
        if self.skip("break"):
            return [f"if {self.expression().value}: break" if self.skip("if") else "break"]
        if self.skip("_") and self.take("="):
            return [self.expression().value]
        target = self.unary()
        if target.key is None:
            return [target.code]
        operator = self.take()
        right = Term("1", ABSTRACT) if operator in ("++", "--") else self.expression()
        if operator == "=":
            return [f"store({target.code}, {target.key}, {right.value})"]
        new = binary(operator[:-1], Term("memory", target.type, "key"), right)
        return [f"memory, key = {target.code}, {target.key}", f"store(memory, key, {new.value})"]

    def _if(self):
        lines = [f"if {self.expression().value}:", *_indented(self._block())]
        return [*lines, "else:", *_indented(self._statement())] if self.skip("else") else lines

    def _switch(self):
        """A loop of one round, for `break` to leave. `continue` leaves it too, and is then repeated outside."""
        chosen, skipping, outer = self._fresh(), self._fresh(), self._continue
        lines, cases, default = [f"{chosen}, {skipping} = {self.expression().value}, False"], [], []
        self._continue, continues = (f"{skipping} = True", "break"), False
        self.take("{")
        while not self.skip("}"):
            self.skip("case")
            labels = []
            while not self.skip(":") and self.peek() != "{":
                labels.append(self.skip("default") or self.expression().value)
                self.skip(",")
            body = [*self._block(), "break"]
            continues |= any(self._continue[0] in line for line in body)
            if "default" in labels:
                default = body
            else:
                cases += [f"if {chosen} in [{', '.join(labels)}]:", *_indented(body)]
        self._continue = outer
        after = [f"if {skipping}:", *_indented(outer)] * continues
        return [*lines, "while True:", *_indented(cases + default), *after]

    def _repeat(self, read):
        """`read` gives the body and what continues it."""
        begun, outer, self._continue = self._fresh(), self._continue, ("continue",)
        body, continuing = read()
        self._continue = outer
        inside = [f"if {begun}:", *_indented(continuing), f"{begun} = True", "count_round()", *body]
        return [f"{begun} = False", "while True:", *_indented(inside)]

    def _while(self):
        return self._repeat(lambda: ([f"if not {self.expression().value}: break", *self._block()], []))

    def _for(self):
        with self._scope():
            _, start, _ = self.take("("), self._simple(), self.take(";")
            test, _, step, _ = self.expression(), self.take(";"), self._simple(), self.take(")")
            return start + self._repeat(lambda: ([f"if not {test.value}: break", *self._block()], step))

    def _loop(self):
        def read():
            body, continuing = [], []
            self.take("{")
            with self._scope():
                while not self.skip("}"):
                    if self.skip("continuing"):
                        continuing = self._block()
                    else:
                        body += self._statement()
            return body, continuing

        return self._repeat(read)
