import ast
from collections.abc import Iterator

from reviewer.analysis import vocabulary
from reviewer.analysis.conditions import (
    Condition,
    find_condition,
    is_handled,
    known_classes,
    tested_classes,
)
from reviewer.analysis.sources import literal
from reviewer.analysis.terms import Term
from reviewer.api import IR, Example, Finding, Framework, Module, frontend, last_name, rule
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.labels import names_given
from reviewer.converters.narrowing import Supposition, is_ruled_out
from reviewer.converters.signatures import contexts
from reviewer.converters.values import (
    ANY_ITEM,
    mentions,
    only,
    some,
    spelling,
    supplied,
)

from .._context import converter_name, serves

_DIMENSION_CLASSES = frozenset({"IntImm", "PrimExpr", "SizeVar"})
_CONSTANT_CLASSES = frozenset({"Constant", "GenericConst"})
# Channels and features, whose number the weights fix.
_FIXED_AXES = (1, -1)
_EXAMPLE = """
    from tvm import relax, tir

    class Rows:
        @classmethod
        def _impl_v1(cls, bb, inputs, attr, params):
            rows = inputs[0].struct_info.shape[0]{}
            return relax.op.reshape(inputs[0], [rows, -1])
"""


def _conversions(module: Module) -> Iterator[ast.expr]:
    converter = frontend(module) if "relax" in module.source.text else None
    if converter is None or IR.RELAX not in converter.irs:
        return
    if Framework.TFLITE in converter.frameworks:  # The file gives every tensor a static shape.
        return
    yield from (each for each in module.names.calls("int") if len(each.args) == 1)
    for call in module.names.calls("map"):
        if len(call.args) == 2 and last_name(call.args[0]) == "int":
            yield call
    for node in module.syntax.attributes("value"):
        if not isinstance(module.syntax.parent(node), ast.Attribute):
            yield node


@rule(
    "static-dim-assumed",
    on=_conversions,
    bad=[Example(_EXAMPLE.format(".value"))],
    good=[Example(_EXAMPLE.format(""))],
)
def static_dim_assumed(node: ast.Call | ast.Attribute, module: Module) -> Iterator[Finding]:
    """A Relax converter takes `.value` or `int()` of a dimension that may be symbolic.

    ## Why it matters

    A dynamic batch size or sequence length is a symbolic variable, which has no number. The import
    then stops with an `AttributeError` or `TypeError` that names neither the operator nor the
    dimension. Most Relax operators accept the symbolic dimension as it is.

    The rule checks the shape of an operator's first operand, of any operand along an axis that an
    attribute chooses, and operands that are shapes. It does not report:

    - the other operands, which are mostly weights;
    - axes 1 and -1, which mostly hold channels, unless the code calls them a sequence's length;
    - `unbind`, and TFLite, whose dimensions are static;
    - code whose error is caught, or that follows any test for static dimensions.
    """
    owners = (_symbolic_owner(each) for each in contexts(Term(module, node)))
    if tensor := next(filter(None, owners), None):
        how = "`.value`" if isinstance(node, ast.Attribute) else "`int()`"
        yield Finding(
            node,
            f"{how} needs a static dimension of `{tensor.code}`, so "
            f"{converter_name(module, node)} crashes on a model where it is symbolic. Keep the "
            "dimension as it is, or test for `IntImm` and refuse it with a message.",
        )


def _symbolic_owner(term: Term) -> Term | None:
    """The tensor or the shape whose dimension `term` converts, if that may be symbolic."""
    match term.node:
        case ast.Call(args=[_, whole]):
            converted = term.at(whole, ANY_ITEM)
        case ast.Call(args=[dimension]) | ast.Attribute(dimension):
            converted = term.at(dimension)
    dimensions = only(converted, Kind.DIMENSION, Kind.ITEM)
    if not dimensions or not all(_may_be_symbolic(each, term) for each in dimensions):
        return None
    is_checked = is_handled(term, AttributeError, TypeError) or find_condition(term, _checks, None)
    if is_checked or serves(term, vocabulary.UNBINDING) or not (tensor := dimensions[0].of):
        return None
    return (tensor.path and tensor.path[-1].site) or tensor


def _may_be_symbolic(dimension: Value, at: Term) -> bool:
    if (tensor := dimension.of) is None:
        return False
    operands = supplied(tensor, Kind.OPERAND)
    if dimension.kind is Kind.ITEM:
        return any(_is_known_to_be_shape(each, at) for each in operands)
    is_fixed = dimension.key in _FIXED_AXES and not vocabulary.SEQUENCE.fits(*names_given(at))
    if is_fixed or _CONSTANT_CLASSES & known_classes(tensor, at):
        return False
    if operands and _has_axis_from_model(dimension.term):  # A weight's layout is fixed.
        return True
    is_data = any(spelling(each) in vocabulary.DATA for each in only(tensor, Kind.PARAMETER))
    return is_data or {each.key for each in operands if isinstance(each.key, int)} == {0}


def _has_axis_from_model(dimension: Term) -> bool:
    node = dimension.node
    return isinstance(node, ast.Subscript) and bool(some(dimension.at(node.slice), Kind.ATTRIBUTE))


def _is_known_to_be_shape(operand: Value, at: Term) -> bool:
    shape, variable = (Supposition.about(operand, each) for each in ({"ShapeExpr"}, {"Var"}))
    return is_ruled_out(at, variable) and not is_ruled_out(at, shape)


def _checks(condition: Condition, _: None) -> bool:
    """Whether it tests for static dimensions, of whichever shape."""
    return mentions(condition.test, _tests_dimension)


def _tests_dimension(value: Value) -> bool:
    match value.kind, value.term.node:
        case Kind.CALL, ast.Call(ast.Name("isinstance")) if tested := tested_classes(value.term):
            return bool(tested[1] & _DIMENSION_CLASSES) or mentions(value.term, _is_tir)
        case Kind.CALL, ast.Call(ast.Name("hasattr"), [_, name]):
            return literal(value.term.at(name)) in ("value", "__int__")
    return value.kind is Kind.CALL and vocabulary.STATIC.fits(spelling(value))


def _is_tir(value: Value) -> bool:
    """`tir.Var` is a dimension, and `relax.Var` is not."""
    return (
        value.key == "Var" and value.of is not None and last_name(value.of.node) in ("tir", "tirx")
    )
