"""Turns the statements that work on an inferred value into the helper's `on_success`."""

import ast
from collections.abc import Sequence

from reviewer.api import NoFix, Span, is_bound, reaching, uses, walk_scope

from ..._code import names_in
from ._block import Block, Sink, endings, sink_of
from ._effects import needs_its_frame, runs_first
from ._raising import cannot_raise, starts_with
from ._text import BlockText
from ._variables import fresh_name, is_exposed, is_observed, reads_of, stores_in

_MOVABLE = (ast.Assign, ast.AugAssign, ast.Assert, ast.Expr, ast.If, ast.Pass, ast.Raise)
_TIGHT = (ast.Call, ast.Name, ast.Attribute, ast.Subscript, ast.List, ast.ListComp, ast.Tuple)


class Callback:
    """The first statements of a block, which end by handing one value to `sink`.

    With `stores`, the callback puts the value there itself, and otherwise it returns it. Raises
    NoFix if the statements would not do the same inside a function of their own.
    """

    def __init__(
        self, block: Block, statements: Sequence[ast.stmt], *, stores: bool = False
    ) -> None:
        self._stores = stores
        self._block = block
        self._module = block.module
        self._endings = list(endings(statements))
        sinks = [sink_of(statement) for statement in self._endings]
        if sinks[0] is None or not all(map(sinks[0].is_like, sinks)):
            raise NoFix("It does not end in one value that the helper could return.")
        self.sink: Sink = sinks[0]
        self.statements = statements
        self._moved, self.numpy_call = self._find_array(statements)
        outside = set(ast.walk(block.call)).union(
            *(ast.walk(sink.target) for sink in sinks if sink and sink.target and not stores)
        )
        self._names = [each for each in names_in(*statements) if each not in outside]
        self.temporaries = {n.id for n in stores_in(self._module, statements) if n not in outside}
        self._check_movable()
        self.parameter = fresh_name(["ret", "value", "array"], self._other_names())

    def as_lambda(self, text: BlockText) -> str | None:
        """The callback as an expression: "" if it changes nothing, None if it needs a `def`."""
        *steps, last = self._moved
        known: dict[ast.AST, str] = {self.numpy_call: self.parameter}
        for index, step in enumerate(steps):
            sink, following = sink_of(step), self._moved[index + 1]
            if not (sink and sink.variable):
                return None
            reads = self._uses(sink, self._moved[index + 1 :])
            if len(reads) != 1 or not runs_first(reads[0], following):
                return None
            if not starts_with(self._module, following, reads[0]):
                return None
            if self._module.syntax.enclosing(reads[0], ast.JoinedStr):
                return None  # In an f-string, quotes may clash and `{name=}` prints the code.
            code = text.one_line(sink.value, known)
            known[reads[0]] = code if isinstance(sink.value, _TIGHT) else f"({code})"
        result = self._expression(last, text, known)
        return None if result is None else self._shorten(result)

    def as_def(self, name: str, text: BlockText) -> list[str]:
        span = self._module.source.span
        replacements = {span(self.numpy_call): self.parameter}
        for statement in () if self._stores else self._endings:
            if (sink := sink_of(statement)) and sink.target:
                # With the call taken off `sizes.append(value)`, its brackets remain.
                method = self._module.syntax.parent(sink.target) if sink.kind is ast.Expr else None
                after = span(method or sink.target)
                rest = self._module.source.read(Span(after.end, span(statement).end))
                gap = len(rest) - len(rest.lstrip(" \t="))
                end = after.end._replace(column=after.end.column + gap)
                replacements[Span(span(statement).start, end)] = "return "
        parameter, body = self.parameter, self._moved
        if len(body) > 1 and (variable := self._name_of_array()):
            parameter, body = variable, body[1:]
        return [f"{text.outer}def {name}({parameter}):", *text.copy(body, replacements)]

    def _find_array(self, statements: Sequence[ast.stmt]) -> tuple[Sequence[ast.stmt], ast.Call]:
        """What the callback does, and the call in it that its parameter stands for."""
        block, first = self._block, sink_of(statements[0])
        if first and first.value is block.call and first.variable and len(statements) > 1:
            reads = self._uses(first, statements[1:])
            if len(reads) == 1 and runs_first(reads[0], statements[1]):
                return statements[1:], block.numpy_call(reads[0])
        converted = block.numpy_call(block.call)
        if not runs_first(block.call, statements[0]):
            raise NoFix("The inference is not the first thing that the `try` does.")
        return statements, converted

    def _check_movable(self) -> None:
        inner = (each for each in walk_scope(*self.statements) if isinstance(each, ast.stmt))
        if any(map(needs_its_frame, self.statements)) or not all(
            isinstance(each, _MOVABLE) or each in self._endings for each in inner
        ):
            raise NoFix("Its body would not work inside a callback.")
        target = names_in(self.sink.target) if self.sink.target and not self._stores else []
        if self.temporaries & {each.id for each in target if isinstance(each.ctx, ast.Load)}:
            raise NoFix("Its target depends on the inferred value.")
        for name in self.temporaries:
            if self._is_shared(name) or self._reads_old_value(name):
                raise NoFix(f"It sets `{name}`, which a callback would keep to itself.")

    def _is_shared(self, name: str) -> bool:
        """Whether code outside the callback may see one of the values that it gives to `name`."""
        module, node = self._module, self._block.node
        if name == self.sink.variable:
            return is_exposed(module, name, node)
        reads = module.names.reads(name, node)
        binders = (each.node for each in module.names.bindings(name, node))
        has_other_binding = any(each not in self._names for each in binders)
        if not has_other_binding and any(each not in self._names for each in reads):
            return True  # Once it is the callback's, reads outside would look for a global.
        # A closure that is made in the callback would no longer see a later value.
        is_set_again = has_other_binding or module.syntax.enclosing(
            node, ast.For, ast.AsyncFor, ast.While
        )
        if is_set_again and reads_of(module, name, node).captured:
            return True
        return is_observed(module, name, node, self._names)

    def _reads_old_value(self, name: str) -> bool:
        module = self._module
        reads = set(module.names.reads(name, self._block.node)).intersection(self._names)
        is_set_here = all(b.node in self._names for each in reads for b in reaching(module, each))
        return not (is_set_here and all(is_bound(module, name, each) for each in reads))

    def _uses(self, sink: Sink, statements: Sequence[ast.stmt]) -> list[ast.Name]:
        """The reads in `statements` that may see the variable which `sink` sets."""
        reads = uses(self._module, sink.target) if isinstance(sink.target, ast.Name) else []
        return [each for each in names_in(*statements) if each in reads]

    def _other_names(self) -> set[str]:
        """A temporary's name is free if it stands for the array itself."""
        return {each.id for each in self._names if each.id != self._name_of_array()}

    def _name_of_array(self) -> str | None:
        """The temporary in which the first statement puts the array as it is."""
        first = sink_of(self._moved[0])
        if first and first.value is self.numpy_call and first.variable in self.temporaries:
            return first.variable
        return None

    def _expression(self, last: ast.stmt, text: BlockText, known: dict[ast.AST, str]) -> str | None:
        if sink := sink_of(last):
            return text.one_line(sink.value, known)
        match last:
            case ast.If(test, [if_true], [if_false]):
                parts = [test, *(s.value for s in map(sink_of, (if_true, if_false)) if s)]
                if len(parts) == 3 and not any(
                    isinstance(p, ast.IfExp | ast.Lambda) for p in parts
                ):
                    return "{1} if {0} else {2}".format(*(text.one_line(p, known) for p in parts))
        return None

    def _shorten(self, code: str) -> str:
        if code == self.parameter:
            return ""
        function = code.removesuffix(f"({self.parameter})")
        named = (each for each in self._names if each.id == function)
        # Left as a call, `list(ret)` is still seen by numpy-int-shape, which can then fix it.
        if function not in (code, "list", "tuple") and any(map(self._is_function, named)):
            return function
        return f"lambda {self.parameter}: {code}"

    def _is_function(self, name: ast.Name) -> bool:
        """Whether it is surely a function. It is read outside the `try`, and None is skipped."""
        bindings = self._module.names.bindings(name.id, name)
        is_defined = all(isinstance(each.node, ast.FunctionDef) for each in bindings)
        return is_defined and cannot_raise(self._module, name)
