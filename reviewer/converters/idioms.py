"""How each frontend spells an operand, an attribute, an array and a shape."""

from __future__ import annotations

import ast

from reviewer.analysis import vocabulary
from reviewer.analysis.helpers import given
from reviewer.analysis.sources import literal, source
from reviewer.analysis.syntax import last_name
from reviewer.analysis.terms import Term, per_term
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.signatures import parameter_kind

# Each gives its first argument back in another form, with the same value, shape and dtype.
_HAND_BACK = frozenset(
    {"emit", "emit_output", "fold_constant", "match_cast", "normalize", "set_span"}
    | {"get_constant", "get_expr", "get_node", "get_tensor_expr"}
    | {"map_arg", "_retrieve_args"}
)
_GIVE_OPERANDS = frozenset({"get_input_tensors", "retrieve_args"})
_GIVE_ATTRIBUTE = frozenset({"attr", "get_float", "get_int"})
FX_OPERANDS = ("args", "kwargs")
TO_ARRAY = frozenset({"numpy", "asnumpy"})
# A flatbuffer has a method with this suffix for each of its vectors, as in `ShapeAsNumpy`.
VECTOR_SUFFIX = "AsNumpy"
# TFLite's way to the array of a constant operand.
READ_CONSTANT = "get_tensor_value"
# The frontends' own tools. Their names say more than their bodies.
_TOOLS = frozenset(
    {"get_name", "get_relay_op", READ_CONSTANT, "infer_shape", "infer_type", "new_var"}
)
IDIOM_NODES = frozenset({ast.arg, ast.Attribute, ast.Call, ast.Constant})
_TYPE_FIELDS = ("struct_info", "ty")


@per_term
def idiom(term: Term) -> Term | Value | None:
    """What the node is known to hold, or the term whose value it hands back."""
    match node := term.node:
        case ast.Constant(value):
            return Value(Kind.LITERAL, term, key=value)
        case ast.arg() if not given(term):
            return Value(parameter_kind(term.module, node) or Kind.PARAMETER, term)
        case ast.Attribute():
            return _attribute(term, node)
        case ast.Call():
            return _call(term, node)
    return None


def callee_name(call: Term) -> str:
    """The last name of the function, under whichever alias it is called."""
    function = vars(call.node)["func"]
    dotted = call.module.names.qualified(function) if isinstance(function, ast.Name) else None
    return dotted.rpartition(".")[2] if dotted else last_name(function) or ""


def arguments(call: Term) -> list[Term]:
    """What a call is given, as written. Anything else is given nothing."""
    if not isinstance(node := call.node, ast.Call):
        return []
    written = [*node.args, *(each.value for each in node.keywords)]
    return [call.at(each.value if isinstance(each, ast.Starred) else each) for each in written]


def first_argument(call: Term) -> Term | None:
    return next(iter(arguments(call)), None)


def _attribute(term: Term, node: ast.Attribute) -> Term | Value | None:
    owner = term.at(node.value)
    match node.attr:
        case "tensor_idx" | "values":
            return owner
        case "env":
            return Value(Kind.CONVERTED, term)
        case name if name in FX_OPERANDS and _is_node(owner):
            return Value(Kind.OPERANDS, term, key=node.attr)
        case "shape" if not (typed := source(owner)).path:
            if isinstance(typed.node, ast.Attribute) and typed.node.attr in _TYPE_FIELDS:
                return Value(Kind.SHAPE, term, typed.at(typed.node.value))
    return Value(Kind.WEIGHTS, term) if node.attr in vocabulary.WEIGHTS else None


def _is_node(term: Term) -> bool:
    module, node, _, path = source(term)
    return isinstance(node, ast.arg) and not path and parameter_kind(module, node) is Kind.NODE


def _call(term: Term, node: ast.Call) -> Term | Value | None:
    name, resolver = callee_name(term), term.module.project.settings.resolver
    if name in _HAND_BACK:
        return first_argument(term)
    if name in _GIVE_OPERANDS:
        return Value(Kind.OPERANDS, term)
    if name in vocabulary.WEIGHTS:
        return Value(Kind.WEIGHTS, term)
    if name == "shape_of" and not term.module.names.qualified(node.func):
        return Value(Kind.SHAPE, term, first_argument(term))
    if name in _TOOLS or name in ("shape_of", resolver.infer, resolver.helper):
        return Value(Kind.CALL, term)
    match node:
        case ast.Call(ast.Attribute(tensor), []) if name in TO_ARRAY:
            return Value(Kind.ARRAY, term, term.at(tensor))
        case ast.Call(ast.Attribute(), []) if name.endswith(VECTOR_SUFFIX):
            return Value(Kind.ARRAY, term, key=name)
        case ast.Call(ast.Attribute(), [first, *_]) if name in _GIVE_ATTRIBUTE or name == "input":
            if isinstance(key := literal(term.at(first)), str):
                kind = Kind.OPERANDS if name == "input" else Kind.ATTRIBUTE
                return Value(kind, term, key=key)
    return None
