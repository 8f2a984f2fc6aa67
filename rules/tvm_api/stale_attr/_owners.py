"""Which operators an `attrs` may belong to."""

import ast
from collections.abc import Hashable
from dataclasses import dataclass

from reviewer.analysis.conditions import Condition, Place, find_condition
from reviewer.analysis.sources import identity, literal, source, sources
from reviewer.analysis.terms import Term
from reviewer.api import Function, converter_parameters, frontend, last_name, served_operators
from reviewer.converters.idioms import callee_name, first_argument
from reviewer.converters.kinds import Value
from reviewer.converters.values import ANY_ITEM, is_tested, owner

_UNKNOWN: frozenset[str] = frozenset()


def owners(attrs: Term, read: Term) -> frozenset[str]:
    """The operators that a test before `read` allows, or else the hook's. Empty if unknown."""
    if not isinstance(attrs.node, ast.Attribute):
        return _received(attrs)
    call = attrs.at(attrs.node.value)
    if found := find_condition(read, _names_operators, identity(call)):
        return _operators(found, identity(call))
    # A test such as `"conv" in call.op.name` leaves the operators open.
    hooked = _received(call)
    return _UNKNOWN if hooked and is_tested(read, _OperatorOf(identity(call))) else hooked


@dataclass(frozen=True)
class _OperatorOf:
    call: Hashable

    def __call__(self, value: Value) -> bool:
        return value.key == "op" and value.of is not None and identity(value.of) == self.call


def _received(value: Term) -> frozenset[str]:
    """The operators of the hook that was handed `value` as its call or its attributes."""
    module, parameter, frames, path = source(value)
    hook = module.names.scope(parameter) if isinstance(parameter, ast.arg) else None
    if path or frames or not isinstance(hook, Function) or parameter is not _subject(hook):
        return _UNKNOWN
    # A frontend's tables hold another framework's operators, some of which share TVM's names.
    return _UNKNOWN if frontend(module) else served_operators(module, hook)


def _subject(hook: Function) -> ast.arg | None:
    parameters = converter_parameters(hook)
    match parameters:
        case [ast.arg(_, ast.expr() as first), ast.arg(_, ast.expr() as second) as call, *_]:
            if (last_name(first), last_name(second)) == ("Var", "Call"):  # A Relax gradient.
                return call
    return next(iter(parameters), None)


def _names_operators(condition: Condition, call: Hashable) -> bool:
    return condition.place is not Place.NESTED and bool(_operators(condition, call))


def _operators(condition: Condition, call: Hashable) -> frozenset[str]:
    """Those that a test such as `call.op.name == "take"` lets through."""
    match (test := source(condition.test)).node, condition.holds:
        case (ast.Compare(left, [ast.Eq() | ast.In() as how], [right]), True) | (
            ast.Compare(left, [ast.NotEq() | ast.NotIn() as how], [right]),
            False,
        ):
            named = owner(test.at(left), "name")
            tested = owner(named or test.at(left), "op")
            if not tested or identity(tested) != call:
                return _UNKNOWN
            listed = sources(
                test.at(right, ANY_ITEM if isinstance(how, ast.In | ast.NotIn) else ())
            )
            names = set(map(literal if named else _looked_up, listed))
            if all(isinstance(each, str) for each in names):
                return frozenset(map(str, names))
        case ast.BoolOp(ast.Or(), parts), True:
            choices = [_operators(condition._replace(test=test.at(e)), call) for e in parts]
            return _UNKNOWN.union(*choices) if all(choices) else _UNKNOWN
    return _UNKNOWN


def _looked_up(operator: Term) -> object:
    """The name in `op.get("take")`."""
    call = (operator.path and operator.path[-1].site) or operator
    name = first_argument(call)
    return literal(name) if name and callee_name(call) == "get" else None
