"""Reads what an existing helper's parameters are for, from what it does with them."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from reviewer.api import Module, NoFix, argument, caught_names, walk_scope

from .._code import names_in
from .._parameters import read_parameters
from ._inference import inference_calls, to_numpy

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


def read_signature(
    module: Module, helper: ast.FunctionDef, infer_parameters: Sequence[str]
) -> tuple[Signature, ast.Call]:
    """The helper's signature and its inference. Raises NoFix unless it works the usual way."""
    unusual = NoFix(f"`{helper.name}` in {module.path.name} does not work the way the fix expects.")
    calls = [call for call in inference_calls(module) if module.syntax.function(call) is helper]
    block = helper.body[-1]
    if len(calls) != 1 or helper.decorator_list or not isinstance(block, ast.Try):
        raise unusual
    call, spec = calls[0], helper.args
    names = [each.arg for each in (*spec.posonlyargs, *spec.args, *spec.kwonlyargs)]
    operand, parameters, mod = (
        _parameter_behind(module, argument(call, *each), names)
        for each in enumerate(infer_parameters)
    )
    on_success, plain_successes = _outcomes(block.body, names, succeeded=True)
    on_failure, plain_failures = _outcomes(block.handlers, names, succeeded=False)
    array = to_numpy(module, call)
    takes = read_parameters(spec)
    required = set(takes.required)
    if not (operand and on_success and on_failure and array) or (
        [caught_names(each) for each in block.handlers] != [{"Exception"}]
        or block.orelse
        or block.finalbody
        or required - {operand, parameters}
        or not plain_failures
        or {_value_of(module, each) for each in plain_successes} != {array}
        or any(isinstance(each, ast.Raise | ast.Assert) for each in ast.walk(helper))
    ):
        raise unusual
    signature = Signature(
        positional=takes.positional,
        operand=operand,
        on_success=on_success,
        on_failure=on_failure,
        parameters=parameters,
        mod=mod,
        needs_parameters=parameters in required
        or _is_bare(argument(call, 1, infer_parameters[1]), parameters),
        returns_operand=all(ast.unparse(each) == operand for each in plain_failures),
    )
    return signature, call


def _is_bare(value: ast.expr | None, parameter: str | None) -> bool:
    """Whether the parameter is passed on as it came, so that its default may be None."""
    return isinstance(value, ast.Name) and value.id == parameter


def _parameter_behind(module: Module, value: ast.expr | None, names: Sequence[str]) -> str | None:
    if value is None:
        return None
    used = {each.id for each in names_in(_value_of(module, value))} & set(names)
    return used.pop() if len(used) == 1 else None


def _value_of(module: Module, expression: ast.expr) -> ast.expr:
    """What a variable that is set once was set to."""
    if isinstance(expression, ast.Name):
        bindings = module.names.bindings(expression.id, expression)
        if len(bindings) == 1 and bindings[0].value:
            return bindings[0].value
    return expression


def _outcomes(
    code: Sequence[ast.AST], names: Sequence[str], *, succeeded: bool
) -> tuple[str | None, list[ast.expr]]:
    """The callback whose result `code` returns with the flag, and what it returns otherwise."""
    callbacks, plain = set(), []
    for statement in walk_scope(*code):
        match statement:
            case ast.Return(ast.Tuple([result, ast.Constant(flag)])) if flag is succeeded:
                for each in _alternatives(result):
                    match each:
                        case ast.Call(ast.Name(name), given, []) if name in names:
                            callbacks.add(name if len(given) == succeeded else None)
                            plain += given
                        case _:
                            plain.append(each)
            case ast.Return():
                return None, []
    return (callbacks.pop() if len(callbacks) == 1 else None), plain


def _alternatives(expression: ast.expr) -> Iterator[ast.expr]:
    if isinstance(expression, ast.IfExp):
        yield from (expression.body, expression.orelse)
    else:
        yield expression
