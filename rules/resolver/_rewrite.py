"""The code that replaces a `try`."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reviewer.api import NoFix, last_line, last_name

from .._code import names_in, same_code
from ._block import Block, Sink, sink_of
from ._callback import Callback
from ._effects import is_harmless, is_list, is_lookup, is_repeatable, needs_its_frame
from ._signature import Signature
from ._text import Argument, BlockText
from ._variables import always_sets, fresh_name, is_observed, read_in, taken_in


class Rewrite(NamedTuple):
    lines: list[str]
    risks: list[str]


class Rewriter:
    """One attempt at a block. `function` is how the file spells the helper."""

    def __init__(self, block: Block, function: str, signature: Signature) -> None:
        self.block = block
        self.function = function
        self.text = BlockText(block.module, block.node)
        self._scope = block.module.names.scope(block.node)
        self.taken = taken_in(block.module, self._scope)
        self._signature = signature
        self._module = block.module

    def by_value(self) -> Rewrite:
        """`x, _ = helper(...)`, for a `try` and a handler that set the same thing."""
        block, text = self.block, self.text
        callback = Callback(block, block.body)
        sink, fallback = callback.sink, self._fallback_value(callback)
        comments = text.take_comments(block.handler.lineno + 1)
        is_default = same_code(fallback, block.operand) and is_repeatable(self._module, fallback)
        is_default &= all(sink_of(each) or isinstance(each, ast.If) for each in block.body)
        failure = None
        if comments or not (is_default and self._signature.returns_operand):
            failure = Argument(f"lambda: {text.one_line(fallback)}", comments)
            if not text.fits(f"{text.inner}on_failure={failure.code},"):
                raise NoFix("The fallback would not fit on a line.")
        definition, success = self._success(callback)
        arguments = self.arguments(success, failure)
        if sink.kind is ast.Assign and not isinstance(sink.target, ast.Tuple | ast.List):
            head, tail = f"{self._target(sink)}, _ = ", ""
            reads_underscore = "_" in read_in(self._module, self._scope)
            if reads_underscore or not self._module.syntax.function(block.node):
                head, tail = f"{self._target(sink)} = ", "[0]"
        else:
            head, tail = self._around(sink)
            tail = f"[0]{tail}"
        call = text.call(head + self.function, arguments, tail, text.outer)
        return Rewrite(self.assemble(definition, call, []), list(self._sink_risks(sink, True)))

    def by_flag(self, moved: int) -> Rewrite:
        """`x, success = helper(...)` and an `if`, with `moved` statements in the callback."""
        block, text = self.block, self.text
        callback = Callback(block, block.body[:moved])
        sink, rest = callback.sink, block.body[moved:]
        definition, success = self._success(callback)
        flag = fresh_name(["success", "is_static"], self.taken)
        result, on_success = sink.variable, []
        if not result or not self._may_clobber(result, callback):
            if result in callback.temporaries:
                raise NoFix(f"After a failure, `{result}` may hold a half-finished value.")
            result = fresh_name(["value", "inferred"], self.taken)
            head, tail = self._around(sink)
            on_success = [f"{text.inner}{head}{result}{tail}"]
        branches = self.branches(flag, on_success + text.copy([*rest, *block.node.orelse]))
        head = f"{result}, {flag if branches else '_'} = {self.function}"
        call = text.call(head, self.arguments(success, None), "", text.outer)
        risks = [*self._sink_risks(sink, False), *self.unprotected(rest)]
        return Rewrite(self.assemble(definition, call, branches), risks)

    def arguments(self, success: str, failure: Argument | None) -> list[Argument]:
        block, text = self.block, self.text
        values = [each and text.one_line(each) for each in (block.parameters, block.mod)]
        return self._signature.arguments(
            Argument(text.one_line(block.operand)),
            Argument(success) if success else None,
            failure,
            *(Argument(each) if each else None for each in values),
        )

    def branches(self, condition: str, on_success: list[str]) -> list[str]:
        outer, on_failure = self.text.outer, self.text.copy(self.block.fallback)
        if not on_success:
            return [f"{outer}if not {condition}:", *on_failure] if on_failure else []
        otherwise = [f"{outer}else:", *on_failure] if on_failure else []
        return [f"{outer}if {condition}:", *on_success, *otherwise]

    def unprotected(self, statements: Sequence[ast.stmt]) -> Iterator[str]:
        if risky := [each for each in statements if not is_harmless(self._module, each)]:
            yield f"An error on line {risky[0].lineno} no longer leads to the fallback."

    def assemble(self, definition: list[str], call: list[str], branches: list[str]) -> list[str]:
        """The parts in order, with every comment that none of them took."""
        text = self.text
        copied = [text.copy([statement]) for statement in self.block.leading]
        leading = [text.outer + line.removeprefix(text.inner) for part in copied for line in part]
        if any(last_line(each) > each.lineno for each in self.block.leading):
            raise NoFix("The inference is not the first thing that the `try` does.")
        on_handler = text.take_comments(self.block.handler.lineno, self.block.handler.lineno)
        if on_handler and text.fits(commented := f"{call[0]}  {on_handler[0]}"):
            call, on_handler = [commented, *call[1:]], []
        comments = [text.outer + each for each in [*text.take_comments(), *on_handler]]
        if definition:
            above = self._module.source.lines[self.block.node.lineno - 2].strip()
            is_set_off = not leading and above[:1] in ("", "#")
            definition = [*[""] * (not is_set_off), *definition, ""]
        return [*leading, *definition, *comments, *call, *branches]

    def _success(self, callback: Callback) -> tuple[list[str], str]:
        """The lines of a `def` if one is needed, and the argument."""
        short = callback.as_lambda(self.text)
        if short is not None and self.text.fits(f"{self.text.inner}{short},"):
            return [], short
        subject = callback.sink.target and last_name(callback.sink.target)
        name = fresh_name([f"static_{(subject or 'result').lstrip('_')}"], self.taken)
        return callback.as_def(name, self.text), name

    def _fallback_value(self, callback: Callback) -> ast.expr:
        block, sink = self.block, callback.sink
        fallback = sink_of(block.fallback[0]) if len(block.fallback) == 1 else None
        if not block.fallback and sink.variable and same_code(sink.target, block.operand):
            fallback = Sink(ast.Assign, sink.target, block.operand)
        if block.node.orelse or fallback is None or not sink.is_like(fallback):
            raise NoFix("The handler does not set what the `try` sets.")
        if needs_its_frame(fallback.value) or (sink.target and not is_lookup(sink.target)):
            raise NoFix("The fallback would not work inside a callback.")
        if any(each.id in callback.temporaries for each in names_in(fallback.value)):
            raise NoFix("The fallback may use a half-finished value.")
        return fallback.value

    def _may_clobber(self, name: str, callback: Callback) -> bool:
        """Whether it goes unseen that a failure leaves the operand in `name`."""
        block = self.block
        is_operand = isinstance(block.operand, ast.Name) and block.operand.id == name
        if is_operand and name not in callback.temporaries:
            return self._signature.returns_operand
        if name in read_in(self._module, block.handler):
            return False
        on_success = set(names_in(*block.body, *block.node.orelse)) - set(names_in(block.call))
        on_success -= set(names_in(callback.statements[0]))
        return always_sets(block.handler.body, name) or not is_observed(
            self._module, name, block.node, on_success
        )

    def _sink_risks(self, sink: Sink, is_shared: bool) -> Iterator[str]:
        """Storing the value is no longer protected. That is moot if the handler stores alike."""
        if sink.target is None or sink.variable:
            return
        if isinstance(sink.target, ast.Tuple | ast.List):
            yield "A value of the wrong length now raises, instead of leading to the fallback."
        elif not (
            is_shared
            or any(sink.is_like(sink_of(each)) for each in self.block.fallback)
            or (sink.kind is ast.Expr and is_list(self._module, sink.target))
        ):
            yield f"An error in storing to `{self._target(sink)}` no longer leads to the fallback."

    def _around(self, sink: Sink) -> tuple[str, str]:
        if sink.kind is ast.Expr:
            return f"{self._target(sink)}.append(", ")"
        return (f"{self._target(sink)} = " if sink.target else "return "), ""

    def _target(self, sink: Sink) -> str:
        return self.text.code(sink.target) if sink.target else ""
