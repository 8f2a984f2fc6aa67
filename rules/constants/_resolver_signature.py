"""Reads what an existing helper's parameters are for, from what it does with them."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from reviewer.analysis.consumers import consumers
from reviewer.analysis.helpers import callers
from reviewer.analysis.sources import literal, source, sources
from reviewer.analysis.terms import Term
from reviewer.api import Module, NoFix, caught_names, per_node, walk_scope

from .._code import names_in
from .._parameters import read_parameters
from ._inference import Inferrer, inference_calls, to_numpy

if TYPE_CHECKING:
    from .infer_value_try._text import Argument


class Signature(NamedTuple):
    """The helper's name for each thing that it takes. The defaults are those of a new helper."""

    positional: Sequence[str] = ("val", "on_success", "on_failure")
    operand: str = "val"
    on_success: str = "on_success"
    on_failure: str = "on_failure"
    parameters: str | None = "parameters"
    mod: str | None = "mod"
    needs_parameters: bool = False
    returns_operand: bool = True

    def arguments(
        self,
        operand: Argument,
        on_success: Argument | None,
        on_failure: Argument | None,
        parameters: Argument | None,
        mod: Argument | None,
    ) -> list[Argument]:
        """The operand and callbacks go by position while they can, and the rest by keyword."""
        if self.needs_parameters and parameters is None:
            parameters = operand._replace(code="{}")
        by_name = {self.operand: operand, self.on_success: on_success, self.on_failure: on_failure}
        listed = []
        for name in self.positional:
            if not (given := by_name.pop(name, None)):
                break
            listed.append(given)
        by_name |= {self.parameters or "parameters": parameters, self.mod or "mod": mod}
        keywords = (a._replace(code=f"{name}={a.code}") for name, a in by_name.items() if a)
        return [*listed, *keywords]


@per_node
def read_signature(module: Module, helper: ast.FunctionDef) -> tuple[Signature, ast.Call]:
    """The helper's signature and its inference. Raises NoFix unless it works the usual way."""
    unusual = NoFix(f"`{helper.name}` in {module.path.name} does not work the way the fix expects.")
    inferences, block = list(_inferences_in(module, helper)), helper.body[-1]
    if len(inferences) != 1 or helper.decorator_list or not isinstance(block, ast.Try):
        raise unusual
    [(call, inference)] = inferences
    passed = Inferrer.behind(module, call).passed(call)
    operand, parameters, mod = (_parameter_behind(inference.at(e)) if e else None for e in passed)
    on_success, plain_successes = _outcomes(module, block.body, succeeded=True)
    on_failure, plain_failures = _outcomes(module, block.handlers, succeeded=False)
    arrays = {to_numpy(module, each.term.node) for each in consumers(inference)}
    takes = read_parameters(helper.args)
    if not (operand and on_success and on_failure and plain_successes and plain_failures) or (
        [caught_names(each) for each in block.handlers] != [{"Exception"}]
        or block.orelse
        or block.finalbody
        or set(takes.required) - {operand, parameters}
        or plain_successes != arrays
        or any(isinstance(each, ast.Raise | ast.Assert) for each in ast.walk(helper))
    ):
        raise unusual
    # Parameters that are passed on as they came may not be left as None.
    is_bare = passed[1] is not None and isinstance(source(inference.at(passed[1])).node, ast.arg)
    signature = Signature(
        positional=takes.positional,
        operand=operand,
        on_success=on_success,
        on_failure=on_failure,
        parameters=parameters,
        mod=mod,
        needs_parameters=parameters in takes.required or is_bare,
        returns_operand=all(isinstance(e, ast.arg) and e.arg == operand for e in plain_failures),
    )
    return signature, call


def _inferences_in(module: Module, helper: ast.FunctionDef) -> Iterator[tuple[ast.Call, Term]]:
    """The inferences that the helper makes, itself or by one call, each with its context."""
    for call in inference_calls(module):
        for each in (Term(module, call), *callers(Term(module, call))):
            if module.names.scope(each.outermost.node) is helper:
                yield call, each


def _parameter_behind(value: Term) -> str | None:
    """The one parameter that `value` is made from, as in `dict(parameters or {})`."""
    parts = (each.at(part) for each in sources(value) for part in [each.node, *names_in(each.node)])
    used = {e.node.arg for part in parts for e in sources(part) if isinstance(e.node, ast.arg)}
    return used.pop() if len(used) == 1 else None


def _outcomes(
    module: Module, code: Sequence[ast.AST], *, succeeded: bool
) -> tuple[str | None, set[ast.AST]]:
    """The callback whose result `code` returns with the flag, and what it returns otherwise."""
    callbacks, plain = set(), set[ast.AST]()
    returned = (each.value or each for each in walk_scope(*code) if isinstance(each, ast.Return))
    for pair in (found for each in returned for found in sources(Term(module, each))):
        items = pair.node.elts if isinstance(pair.node, ast.Tuple) else []
        if len(items) != 2 or literal(pair.at(items[1])) is not succeeded:
            return None, set()
        for result in sources(pair.at(items[0])):
            match result.node:
                case ast.Call(ast.Name() as callee, given, []):
                    fits = len(given) == succeeded
                    callbacks.add(_parameter_behind(result.at(callee)) if fits else None)
                    plain.update(source(result.at(each)).node for each in given)
                case other:
                    plain.add(other)
    return (callbacks.pop() if len(callbacks) == 1 else None), plain
