"""Checks an existing helper, by following its code for each kind of call that a fix writes."""

import ast
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import product

from reviewer.analysis.calls import defaults
from reviewer.api import Module, NoFix, per_node

from ..._code import builtin_class
from .._inference import Inferrer
from .._resolver_signature import Signature, read_signature
from ._effects import needs_its_frame
from ._symbolic import Run, UnknownCodeError


class _Value(Enum):
    """Symbols for the helper's arguments, and for the results of the calls that it makes."""

    OPERAND = auto()
    WEIGHTS = auto()
    NO_WEIGHTS = auto()
    MOD = auto()
    INFERRER = auto()
    NDARRAY = auto()
    ARRAY = auto()
    ON_SUCCESS = auto()
    ON_FAILURE = auto()
    STATIC = auto()
    FALLBACK = auto()
    OTHER = auto()


_TRUE = (_Value.WEIGHTS, _Value.ON_SUCCESS, _Value.ON_FAILURE)
_MAY_BE_NONE = (_Value.OPERAND, _Value.STATIC, _Value.FALLBACK, _Value.OTHER)
_Arguments = dict[str | None, object]


class _Raised(Exception):
    """The call that was chosen to fail has been made."""


@per_node
def helper_risk(home: Module, helper: ast.FunctionDef) -> str | None:
    """Why using the helper may be unsafe, if it may. Raises NoFix if it cannot be used."""
    signature, inference = read_signature(home, helper)
    subject = f"`{helper.name}` in {home.path.name}"
    if helper.args.posonlyargs or needs_its_frame(helper):
        raise NoFix(f"{subject} does not work the way the fix expects.")
    risk = None
    left_out: _Arguments = {name: _literal(each) for name, each in defaults(helper.args).items()}
    for given, failing in product(_calls(signature), (None, _Value.INFERRER, _Value.ON_SUCCESS)):
        run = _Run(home, inference, failing, left_out | given)
        try:
            result = run.block(helper.body)
        except UnknownCodeError as unknown:
            risk = f"{subject} does more than the block did, on line {unknown.line}."
            continue
        except _Raised:
            result = None
        if not _is_as_promised(signature, given, failing, run.calls, result):
            raise NoFix(f"{subject} does not work the way the fix expects.")
    return risk


def _calls(signature: Signature) -> Iterator[_Arguments]:
    """Every combination of the optional arguments, each given or left out."""
    parameters: list[_Arguments] = [] if signature.needs_parameters else [{}]
    if name := signature.parameters:
        parameters += [{name: _Value.WEIGHTS}, {name: _Value.NO_WEIGHTS}]
    choices: list[list[_Arguments]] = [
        [{signature.operand: _Value.OPERAND}],
        [{}, {signature.on_success: _Value.ON_SUCCESS}],
        [{}, {signature.on_failure: _Value.ON_FAILURE}],
        [{}, {signature.mod: _Value.MOD}] if signature.mod else [{}],
        parameters,
    ]
    for parts in product(*choices):
        yield {name: value for part in parts for name, value in part.items()}


def _literal(node: ast.expr) -> object:
    match node:
        case ast.Constant(value):
            return value
        case ast.Dict([]):
            return _Value.NO_WEIGHTS
    return _Value.OTHER


def _is_as_promised(
    signature: Signature,
    given: _Arguments,
    failing: _Value | None,
    calls: list[tuple[object, ...]],
    result: object,
) -> bool:
    weights = given.get(signature.parameters, _Value.NO_WEIGHTS)
    mod = [_Value.MOD] if signature.mod in given else []
    expected: list[tuple[object, ...]] = [(_Value.INFERRER, _Value.OPERAND, weights, *mod)]
    value = _Value.ARRAY
    if failing is not _Value.INFERRER and signature.on_success in given:
        expected.append((_Value.ON_SUCCESS, _Value.ARRAY))
        value = _Value.STATIC
    if failing is not expected[-1][0]:
        return (calls, result) == (expected, (value, True))
    if signature.on_failure in given:
        return (calls, result) == ([*expected, (_Value.ON_FAILURE,)], (_Value.FALLBACK, False))
    if not (calls == expected and isinstance(result, tuple) and result[1:] == (False,)):
        return False
    return result[0] is _Value.OPERAND or not signature.returns_operand


class _Run(Run):
    """One call of the helper, in which a call of `failing` raises."""

    def __init__(
        self, home: Module, inference: ast.Call, failing: _Value | None, variables: _Arguments
    ) -> None:
        super().__init__(variables)
        self.calls: list[tuple[object, ...]] = []
        self._home = home
        self._inference = inference
        self._failing = failing

    def statement(self, statement: ast.stmt) -> object:
        match statement:
            case ast.Try(body, [handler], [], []) if self._is_main_block(statement, handler):
                try:
                    return self.block(body)
                except _Raised:
                    self.variables[handler.name] = _Value.OTHER
                    return self.block(handler.body)
        return super().statement(statement)

    def value(self, node: ast.expr) -> object:
        match node:
            case ast.Dict([]):
                return _Value.NO_WEIGHTS
            case ast.Call():
                return self._call(node)
        return super().value(node)

    def is_true(self, value: object, at: ast.expr) -> bool:
        return value is not _Value.NO_WEIGHTS and (value in _TRUE or super().is_true(value, at))

    def is_none(self, value: object, at: ast.expr) -> bool:
        if value in _MAY_BE_NONE:
            raise UnknownCodeError(at)
        return value is None

    def _is_main_block(self, block: ast.Try, handler: ast.ExceptHandler) -> bool:
        """Whether it is at the helper's top level and catches `Exception`."""
        caught = handler.type and builtin_class(self._home, handler.type)
        return caught is Exception and isinstance(self._home.syntax.parent(block), ast.FunctionDef)

    def _call(self, call: ast.Call) -> object:
        if call is self._inference:
            given = filter(None, Inferrer.behind(self._home, call).passed(call))
            operand, weights, *mod = map(self.value, given)
            passed = [operand, weights, *(each for each in mod if each is not None)]
            return self._make(_Value.INFERRER, passed, _Value.NDARRAY)
        arguments = [self.value(each) for each in (*call.args, *(k.value for k in call.keywords))]
        match call.func:
            case ast.Attribute(owner, "numpy" | "asnumpy") if not arguments:
                if self.value(owner) is _Value.NDARRAY:
                    return _Value.ARRAY
            case ast.Name() if not call.keywords:
                function = self.value(call.func)
                result = _Value.STATIC if function is _Value.ON_SUCCESS else _Value.FALLBACK
                return self._make(function, arguments, result)
        raise UnknownCodeError(call)

    def _make(self, function: object, arguments: Sequence[object], result: _Value) -> _Value:
        self.calls.append((function, *arguments))
        if self._failing and function is self._failing:
            raise _Raised
        return result
