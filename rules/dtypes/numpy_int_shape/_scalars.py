"""Follows an argument backwards, to the NumPy arrays that its scalars were taken out of."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

from reviewer.analysis.containers import changes_before
from reviewer.analysis.helpers import returned
from reviewer.analysis.sources import is_sequence, key, source
from reviewer.analysis.terms import Found, Term, transitive
from reviewer.api import Module, argument, last_name, per_module
from reviewer.converters.idioms import READ_CONSTANT, callee_name, first_argument
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.narrowing import Supposition, Verdict, narrowed
from reviewer.converters.operators import NARROW_INTEGERS, Role, describe, dtype_name
from reviewer.converters.values import ANY_ITEM, only, step

_SAME_ITEMS = frozenset(
    {"abs", "atleast_1d", "copy", "cumsum", "flatten", "flip", "ravel", "reshape", "squeeze"}
)
_COLLECT = frozenset({"enumerate", "extend", "list", "map", "reversed", "sorted", "tuple", "zip"})
_INTEGRAL = ast.Add | ast.Sub | ast.Mult | ast.FloorDiv | ast.Mod
_SCALAR_CLASSES = frozenset({"Integral", "Number", "generic", "int32", "int64", "integer"})


class Array(Enum):
    AS_STORED = auto()
    CAST_TO_INT64 = auto()
    CAST_TO_NARROW = auto()
    FLATBUFFER_VECTOR = auto()
    TFLITE_CONSTANT = auto()


@dataclass(frozen=True)
class Inferred(Supposition):
    """Supposes that inference has succeeded, so that the arrays exist."""

    when_left_open = Verdict.UNRELATED

    def is_instance(self, term: Term, classes: frozenset[str]) -> Verdict:
        if taken_from(term, None):
            return Verdict.of(bool(classes & _SCALAR_CLASSES))
        if taken_from(term.at(term.node, ANY_ITEM), None):
            return Verdict.of(bool(classes & {"Iterable", "Sequence", "list", "tuple"}))
        if any(arrays(term, None)):
            return Verdict.of(bool(classes & {"Iterable", "ndarray"}))
        return Verdict.UNRELATED

    def decide(self, test: Value) -> Verdict:
        is_flag = test.kind is Kind.ITEM and test.key == 1 and test.of and _is_resolver(test.of)
        return Verdict.TRUE if is_flag else Verdict.UNRELATED


INFERRED = Inferred((Kind.ARRAY, None), frozenset())


@transitive
def taken_from(term: Term, case: Inferred | None) -> Iterable[Term | Found]:
    """The arrays that the scalar `term` may be an item of, each where it is taken apart.

    Without a `case` this is a quick first look, which ignores tests and conversions in place.
    """
    if term.path and is_taken_apart(term) and any(arrays(term.whole, case)):
        return [Found(term.whole)]
    if case and term.path and _is_converted_in_place(term):
        return []
    found = narrowed(term, case) if case else step(term)
    if not isinstance(found, Value):
        return found
    if _is_resolver(term.whole) and term.path and term.path[0].value == 0:
        return _called_back(term._replace(path=term.path[1:]))
    match term.node:
        case ast.BinOp(left, how, right) | ast.AugAssign(left, how, right):
            is_list = is_sequence(term.at(left)) or is_sequence(term.at(right))
            is_kept = isinstance(how, _INTEGRAL) and not is_list
            return [term.moved(left), term.moved(right)] if is_kept else []
        case ast.UnaryOp(ast.USub(), inner):
            return [term.moved(inner)]
        case ast.Call(ast.Name("abs" | "max" | "min" | "sum"), given) if not term.path:
            return [term.at(each, ANY_ITEM if len(given) == 1 else ()) for each in given]
    return []


@transitive
def arrays(term: Term, case: Inferred | None) -> Iterable[Term | Array | None]:
    """The NumPy arrays from the model that `term` may be. None is for anything else."""
    match None if term.path else term.node:
        case ast.Subscript(inner, ast.Tuple(parts)) if ast.Slice in map(type, parts):
            return [term.at(inner)]
    found = narrowed(term, case) if case else step(term)
    if not isinstance(found, Value):
        return found
    if found.kind is Kind.ARRAY:
        return [Array.AS_STORED if found.of else Array.FLATBUFFER_VECTOR]
    if term.node in _callback_parameters(term.module):
        return [Array.AS_STORED] if not term.path else [None]
    if found.kind is Kind.CALL and callee_name(found.term) == READ_CONSTANT:
        return [Array.TFLITE_CONSTANT]
    if _is_resolver(term.whole) and [each.value for each in term.path] == [0]:
        return [None, *([] if _callback(term) else [Array.AS_STORED])]
    match None if term.path else term.node:
        case ast.Subscript(inner) | ast.UnaryOp(ast.USub(), inner):
            return [term.at(inner)]
        case ast.BinOp(left, how, right) if isinstance(how, _INTEGRAL):
            return [each for each in map(term.at, (left, right)) if not only(each, Kind.LITERAL)]
        case ast.Call(ast.Attribute(_, "array" | "asarray" | "astype")):
            call = describe(term)
            given = call.first(Role.CONVERTED)
            name = (dtype_name(call.dtype) or source(call.dtype).code) if call.dtype else None
            if given and name in ("int64", *NARROW_INTEGERS) and any(arrays(given, case)):
                return [Array.CAST_TO_INT64 if name == "int64" else Array.CAST_TO_NARROW]
            return [given if name in (None, "int") else None]  # NumPy reads `int` as int64.
        case ast.Call(ast.Attribute(inner, method)) if method in _SAME_ITEMS:
            is_function = describe(term).name.startswith("numpy.")
            return [first_argument(term) if is_function else term.at(inner)]
    return [None]


def is_taken_apart(term: Term) -> bool:
    match parent := term.parent:
        case ast.Subscript(whole, index):
            parts = index.elts if isinstance(index, ast.Tuple) else [index]
            return whole is term.node and not any(isinstance(each, ast.Slice) for each in parts)
        case ast.Call():
            return callee_name(term.at(parent)) in _COLLECT and term.node is not parent.func
        case ast.For(iter=whole) | ast.comprehension(iter=whole):
            return whole is term.node
        case ast.Assign([ast.Tuple() | ast.List() as targets]):
            return term.node is not targets
    return isinstance(parent, ast.Starred)


def _is_converted_in_place(term: Term) -> bool:
    """As after `sizes[i] = int(sizes[i])`."""
    node = term.node
    changes = changes_before(term.module, node, node) if isinstance(node, ast.Name) else []
    fitting = (each for each in changes if term.path[0].may_be(key(term, each.key).value))
    stores = (e.value for e in fitting if e.value and isinstance(e.node, ast.Subscript))
    calls = (call for each in stores for call in only(term.at(each), Kind.CALL))
    return any(callee_name(each.term) in ("int", "item") for each in calls)


def _is_resolver(term: Term) -> bool:
    helper = term.module.project.settings.resolver.helper
    return isinstance(term.node, ast.Call) and not term.path and callee_name(term) == helper


def _callback(call: Term) -> Term | None:
    """The resolver's `on_success`: a lambda, a definition, or a name that is neither."""
    given = argument(describe(call.whole).node, 1, "on_success")
    found = source(call.at(given)) if given else None
    if found and isinstance(name := found.node, ast.Name):
        defined = found.module.names.bindings(name.id, name)
        return found.at(defined[0].node) if len(defined) == 1 else found
    return found


def _called_back(result: Term) -> Iterable[Term | Found]:
    """What the resolver's callback makes of the array."""
    callback = _callback(result)
    if callback and last_name(callback.node) in ("list", "tuple"):
        return [Found(callback)] if result.path else []
    return (callback and returned(callback._replace(path=result.path))) or []


@per_module
def _callback_parameters(module: Module) -> set[ast.AST]:
    calls = module.names.calls(module.project.settings.resolver.helper)
    callbacks = (each.node for call in calls if (each := _callback(Term(module, call))))
    functions = (each for each in callbacks if isinstance(each, ast.Lambda | ast.FunctionDef))
    return {parameter for each in functions for parameter in each.args.args[:1]}
