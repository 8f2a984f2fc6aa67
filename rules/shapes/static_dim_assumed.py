from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from reviewer.api import (
    IR,
    Example,
    Finding,
    Framework,
    Function,
    Module,
    always_exits,
    frontend,
    is_caught,
    last_name,
    only_value,
    operand,
    per_node,
    reaching,
    rule,
)

from .._code import known_types, tested_types
from .._context import converter_name, served
from ..constants.unresolved_initializer._demands import CONSTANT_CLASSES
from ._dimensions import Shape, as_shape, shape_around

_DATA_PARAMETERS = frozenset({"x", "data", "tensor", "input", "input_tensor", "input_data"})
# Weights fix these sizes. `scales` holds floats, so it is no shape in a valid model.
_FIXED = re.compile(r"channel|hidden|feature|ndim|rank|head|kernel|^scales$")
# One output for each slice: the exporter has had to fix the dimension.
_COUNTS_OUTPUTS = re.compile(r"_?(unbind|unstack)\b")
_CHECKS_STATIC = re.compile(r"static|symbolic|dynamic|is_const")
_DIMENSION_CLASS = re.compile(r"\b(IntImm|SizeVar|PrimExpr)\b|tirx?\.Var")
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
    for node in module.syntax.nodes(ast.Attribute):
        if node.attr == "value" and not isinstance(module.syntax.parent(node), ast.Attribute):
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

    The rule checks the shape of an operator's first operand, and operands that are shapes. It is
    silent for the other operands, which are mostly weights, for sizes that weights fix, such as
    channels, for `unbind`, for TFLite, where the error is caught, and after any test for static
    dimensions.
    """
    function = module.syntax.function(node)
    shape = _shape_converted(module, node)
    if function is None or shape is None or not _may_be_symbolic(module, shape):
        return
    if _is_fixed(module, node, shape) or _is_checked(module, function, node):
        return
    how = "`.value`" if isinstance(node, ast.Attribute) else "`int()`"
    yield Finding(
        node,
        f"{how} needs a static dimension of `{module.code(shape.owner)}`, so "
        f"{converter_name(module, node)} crashes on a model where it is symbolic. Keep the "
        "dimension as it is, or test for `IntImm` and refuse it with a message.",
    )


def _shape_converted(module: Module, node: ast.Call | ast.Attribute) -> Shape | None:
    match node:
        case ast.Call(args=[_, whole]):
            return as_shape(module, whole)
        case ast.Call(args=[dimension]) | ast.Attribute(dimension):
            return shape_around(module, dimension)
    return None


def _may_be_symbolic(module: Module, shape: Shape) -> bool:
    if found := operand(module, _before_normalizing(module, shape.owner)):
        return shape.is_value or found.position == 0
    if not isinstance(shape.owner, ast.Name) or shape.owner.id not in _DATA_PARAMETERS:
        return False
    return all(isinstance(each.node, ast.arg) for each in reaching(module, shape.owner))


def _before_normalizing(module: Module, tensor: ast.expr) -> ast.expr:
    match only_value(module, tensor):
        case ast.Call(ast.Attribute(_, "normalize" | "emit"), [inner]):
            return inner
    return tensor


def _is_fixed(module: Module, node: ast.expr, shape: Shape) -> bool:
    names = [last_name(shape.owner)]
    if isinstance(statement := module.syntax.statement(node), ast.Assign):
        names += map(last_name, statement.targets)
    if any(_FIXED.search(each) for each in names if each):
        return True
    if any(each <= CONSTANT_CLASSES for each in known_types(module, shape.owner, node)):
        return True
    return any(map(_COUNTS_OUTPUTS.match, served(module, node)))


def _is_checked(module: Module, function: Function, node: ast.expr) -> bool:
    """Whether a test for static dimensions, of whichever shape, may have run before `node`."""
    if is_caught(module, node, AttributeError, TypeError):
        return True
    path = {node, *module.syntax.ancestors(node)}
    statement = module.syntax.statement(node)
    for test in _dimension_tests(module, function):
        is_before = module.syntax.statement(test).lineno <= statement.lineno
        if is_before and not _is_off_path(module, test, path):
            return True
    return False


@per_node
def _dimension_tests(module: Module, function: Function) -> list[ast.expr]:
    classes = (each.cls for each in module.syntax.nodes_in(function, ast.MatchClass))
    calls = filter(_tests_dimension, module.syntax.nodes_in(function, ast.Call))
    return [*calls, *filter(_has_dimension_class, classes)]


def _has_dimension_class(classes: ast.expr) -> bool:
    return bool(_DIMENSION_CLASS.search(ast.unparse(classes)))


def _tests_dimension(call: ast.Call) -> bool:
    if tested_types(call):
        return _has_dimension_class(call.args[1])
    match call:
        case ast.Call(ast.Name("hasattr"), [_, ast.Constant("value" | "__int__")]):
            return True
    return bool(_CHECKS_STATIC.search(last_name(call.func) or ""))


def _is_off_path(module: Module, test: ast.AST, path: set[ast.AST]) -> bool:
    """Whether `test` is in a branch that does not lead on to the end of `path`."""
    child = test
    for parent in module.syntax.ancestors(test):
        if isinstance(parent, ast.If) and child is not parent.test:
            branch = parent.body if child in parent.body else parent.orelse
            if path.isdisjoint(branch) and (parent in path or always_exits(branch)):
                return True
        child = parent
    return False
