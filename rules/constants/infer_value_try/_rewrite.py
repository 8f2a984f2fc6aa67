"""The code that replaces a `try`."""

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reviewer.api import NoFix, is_bound, last_line, last_name

from ..._code import names_in, same_code
from .._resolver_signature import Signature
from ._block import Block, Sink, sink_of
from ._callback import Callback
from ._effects import is_lookup, is_repeatable, needs_its_frame
from ._handler import calls_exception_reader
from ._objects import is_list
from ._raising import cannot_raise, is_harmless, takes_all_or_nothing, takes_anything
from ._text import Argument, BlockText
from ._variables import (
    always_sets,
    can_discard,
    fresh_name,
    is_exposed,
    is_observed,
    is_set_elsewhere,
    read_in,
    taken_in,
)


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
        failure = None
        if comments or not self._is_operand_again(fallback):
            if any(map(self._may_be_unbound_local, names_in(fallback))):
                raise NoFix("The fallback reads a variable that may be unbound.")
            failure = Argument(f"lambda: {text.one_line(fallback)}", comments)
            if not text.fits(f"{text.inner}on_failure={failure.code},"):
                raise NoFix("The fallback would not fit on a line.")
        definition, success = self._success(callback)
        arguments = self.arguments(success, failure)
        if sink.kind is ast.Assign and not isinstance(sink.target, ast.Tuple | ast.List):
            head, tail = f"{self._target(sink)}, _ = ", ""
            if not can_discard(self._module, block.node):
                head, tail = f"{self._target(sink)} = ", "[0]"
        else:
            head, tail = self._around(sink)
            tail = f"[0]{tail}"
        call = text.call(head + self.function, arguments, tail, text.outer)
        return Rewrite(self.assemble(definition, call, []), list(self._sink_risks(sink)))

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
        is_discarded = not branches and can_discard(self._module, block.node)
        head = f"{result}, {'_' if is_discarded else flag} = {self.function}"
        call = text.call(head, self.arguments(success, None), "", text.outer)
        risks = [*self._sink_risks(sink), *self.unprotected(rest), *self._fallback_risks()]
        return Rewrite(self.assemble(definition, call, branches), risks)

    def by_effect(self, moved: int) -> Rewrite:
        """Like `by_flag`, but the callback stores the value, so that this is protected too."""
        block, text = self.block, self.text
        callback, rest = Callback(block, block.body[:moved], stores=True), block.body[moved:]
        target = callback.sink.target
        name = self._name("store", target.value if isinstance(target, ast.Subscript) else target)
        definition = callback.as_def(name, text)
        flag = fresh_name(["success", "is_static"], self.taken)
        branches = self.branches(flag, text.copy([*rest, *block.node.orelse]))
        head, tail = "", ""
        if branches:
            discards = can_discard(self._module, block.node)
            head, tail = (f"_, {flag} = ", "") if discards else (f"{flag} = ", "[1]")
        call = text.call(head + self.function, self.arguments(name, None), tail, text.outer)
        return Rewrite(self.assemble(definition, call, branches), list(self._fallback_risks()))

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
            definition = [*definition, ""] if is_set_off else ["", *definition, ""]
        return [*leading, *definition, *comments, *call, *branches]

    def _success(self, callback: Callback) -> tuple[list[str], str]:
        """The lines of a `def` if one is needed, and the argument."""
        short = callback.as_lambda(self.text)
        if short is not None and self.text.fits(f"{self.text.inner}{short},"):
            return [], short
        name = self._name("static", callback.sink.target)
        return callback.as_def(name, self.text), name

    def _name(self, prefix: str, target: ast.expr | None) -> str:
        subject = (target and last_name(target)) or "result"
        return fresh_name([f"{prefix}_{subject.lstrip('_')}"], self.taken)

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

    def _is_operand_again(self, fallback: ast.expr) -> bool:
        """Whether `fallback` equals the operand, which the helper returns after a failure."""
        block, module = self.block, self._module
        if not (self._signature.returns_operand and same_code(fallback, block.operand)):
            return False
        if any(is_set_elsewhere(module, each.id, each) for each in names_in(fallback)):
            return False
        if isinstance(fallback, ast.Name):
            return True
        if isinstance(fallback, ast.Call):
            arguments = [*fallback.args, *(each.value for each in fallback.keywords)]
            are_plain = all(isinstance(each, ast.Name | ast.Constant) for each in arguments)
            return are_plain and is_repeatable(module, fallback)
        is_plain = not any(isinstance(each, ast.Attribute) for each in ast.walk(fallback))
        return is_plain and is_lookup(fallback) and block.changes_only_its_value()

    def _may_be_unbound_local(self, read: ast.Name) -> bool:
        """In a lambda, reading it would raise NameError and not UnboundLocalError."""
        names = self._module.names
        is_local = any(names.scope(b.node) is self._scope for b in names.bindings(read.id, read))
        return is_local and not is_bound(self._module, read.id, read)

    def _fallback_risks(self) -> Iterator[str]:
        if calls_exception_reader(self._module, self.block.handler):
            yield "The fallback calls a function that uses the exception, which is gone by then."

    def _may_clobber(self, name: str, callback: Callback) -> bool:
        """Whether a failure may overwrite `name` with the operand, as nothing would read it."""
        block = self.block
        if is_exposed(self._module, name, block.node):
            return False
        if ast.unparse(block.operand) == name and name not in callback.temporaries:
            return self._signature.returns_operand
        if name in read_in(self._module, block.handler):
            return False
        on_success = set(names_in(*block.body, *block.node.orelse)) - set(names_in(block.call))
        on_success -= set(names_in(callback.statements[0]))
        return always_sets(block.handler.body, name) or not is_observed(
            self._module, name, block.node, on_success
        )

    def _sink_risks(self, sink: Sink) -> Iterator[str]:
        """The risks of storing the value outside the handler's protection."""
        if sink.target is None:
            return
        accepts = is_list if sink.kind is ast.Expr else takes_anything
        if isinstance(sink.target, ast.Tuple | ast.List):
            yield "A value of the wrong length now raises, instead of leading to the fallback."
        elif not (accepts(self._module, sink.target) or self._handler_fails_alike(sink)):
            yield f"An error in storing to `{self._target(sink)}` no longer leads to the fallback."

    def _handler_fails_alike(self, sink: Sink) -> bool:
        """Whether an error in the store would be raised again by the handler's first step."""
        block, module = self.block, self._module
        first = sink_of(block.handler.body[0])
        if not (first and first.target and first.kind is ast.Assign and sink.is_like(first)):
            return False
        is_quiet = cannot_raise(module, first.value) or self._is_operand_again(first.value)
        return is_quiet and takes_all_or_nothing(module, first.target)

    def _around(self, sink: Sink) -> tuple[str, str]:
        if sink.kind is ast.Expr:
            return f"{self._target(sink)}.append(", ")"
        return (f"{self._target(sink)} = " if sink.target else "return "), ""

    def _target(self, sink: Sink) -> str:
        return self.text.code(sink.target) if sink.target else ""
