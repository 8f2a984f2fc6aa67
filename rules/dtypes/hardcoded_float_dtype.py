from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from reviewer.api import (
    Example,
    Finding,
    Framework,
    Module,
    argument,
    frontend,
    guards,
    last_name,
    operator,
    reaching,
    rule,
)

from .._code import known_types
from .._context import converter_name, served
from ._floats import has_operand_dtype, operator_names, partners

# The operators of these take any float dtype. The others' are mostly defined for float32 alone.
_ANY_FLOAT = {Framework.ONNX, Framework.PYTORCH}
_FLOAT32_OPERANDS = re.compile(r"(?i:quant|qlinear|nms|nonmax|resize|upsample)|^Q[A-Z]")
_ABOUT_DTYPE = re.compile(r"dtype|float(16|32|64)|input_types")
_DTYPE_POSITION = {"const": 1, "astype": 1, "cast": 1, "zeros": 1, "ones": 1, "full": 2}
_PRODUCTS = ("linear", "matmul", "dense", "batch_matmul")
_CONVOLUTIONS = tuple(f"conv{rank}d{kind}" for rank in "123" for kind in ("", "_transpose"))
_OUT_DTYPE_POSITION = {"linear": 3, "matmul": 2}
_MAX_DEPTH = 6
_EXAMPLE = """
    from tvm import relax

    class Halve:
        @classmethod
        def _impl_v1(cls, bb, inputs, attr, params):
            return inputs[0] * relax.const({})
"""


def _float32_calls(module: Module) -> Iterator[ast.Call]:
    """The calls at fault. A formula is reported once, however many constants it has."""
    converter = frontend(module)
    if converter is None or not converter.frameworks <= _ANY_FLOAT:
        return
    reported = set()
    for call in module.names.calls(*_DTYPE_POSITION):
        statement = module.syntax.statement(call)
        is_candidate = statement not in reported and _makes_float32(module, call)
        if is_candidate and any(has_operand_dtype(module, e) for e in partners(module, call)):
            reported.add(statement)
            yield call
    for call in module.names.calls("partial", *_PRODUCTS, *_CONVOLUTIONS):
        if _forces_float32(module, call):
            yield call


@rule(
    "hardcoded-float-dtype",
    on=_float32_calls,
    bad=[
        Example(_EXAMPLE.format("0.5")),
        Example(
            """
            from torch import fx
            from tvm import relax

            def convert_product(self, node: fx.Node):
                left, right = self.retrieve_args(node)
                return relax.op.matmul(left, right, out_dtype="float32")
            """
        ),
    ],
    good=[Example(_EXAMPLE.format("0.5, inputs[0].struct_info.dtype"))],
)
def hardcoded_float_dtype(call: ast.Call, module: Module) -> Iterator[Finding]:
    """A converter uses float32 where the model's operand may have any float dtype.

    ## Why it matters

    TVM's operators do not promote dtypes, and `const(0.5)` is float32. Combined with a float16 or
    float64 operand it fails the type check, so the model does not import. `out_dtype="float32"`
    on a convolution or a matrix product gives such a model the wrong dtype, or fails at the bias.

    The rule follows a float32 constant or cast to the operator that combines it with a tensor whose
    dtype comes from the model. It checks ONNX and PyTorch converters. It is silent after a test of
    a dtype, where a result is cast back, and for quantisation, resizing and non-maximum
    suppression, which have operands that are always float32.
    """
    is_tested = any(_ABOUT_DTYPE.search(ast.unparse(each.test)) for each in guards(module, call))
    if is_tested or any(map(_FLOAT32_OPERANDS.search, served(module, call))):
        return
    if last_name(call.func) == "partial":
        name = f"`{last_name(call.args[0])}`"
    else:
        name = converter_name(module, call)
    if out_dtype := _out_dtype(call):
        yield Finding(
            out_dtype,
            f"`out_dtype` makes the result of {name} float32 whatever its operands are, so a "
            "float16 or float64 model gets the wrong dtype or fails to import. Leave it out.",
            identity=call,
        )
    else:
        yield Finding(
            call,
            f"This value is float32, and {name} combines it with an operand of any float dtype, "
            "so a float16 or float64 model fails TVM's type check. Give it the operand's dtype.",
        )


def _makes_float32(module: Module, call: ast.Call) -> bool:
    match call:
        case ast.Call(ast.Attribute(ast.Call() as tensor, "astype"), [ast.Constant("float32")]):
            return bool(operator(module, tensor))
    name = last_name(call.func) or ""
    if dtype := argument(call, _DTYPE_POSITION.get(name), "dtype"):
        return _is_float32(dtype) and bool(operator(module, call))
    if name != "const" or len(call.args) != 1 or call.keywords:
        return False
    return _is_python_float(module, call.args[0], _MAX_DEPTH) and bool(operator(module, call))


def _is_python_float(module: Module, value: ast.expr | None, depth: int) -> bool:
    match value:
        case ast.Constant(float()) | ast.Call(ast.Name("float")):
            return True
        case ast.BinOp(ast.Constant(), ast.Div(), ast.Constant()) | ast.Call(
            ast.Attribute(_, "float32")
        ):
            return True
        case ast.UnaryOp(_, inner) | ast.Call(ast.Attribute(_, "get"), [_, inner]):
            return _is_python_float(module, inner, depth)
        case ast.BinOp(left, _, right) if depth:
            return any(_is_python_float(module, each, depth - 1) for each in (left, right))
        case ast.Call(ast.Attribute(ast.Name("math"), "sqrt" | "log" | "exp")):
            return True
        case ast.Attribute(ast.Name(), "pi" | "inf"):
            return True
        case ast.Name() if depth:
            values = (each.value for each in reaching(module, value))
            is_assigned = any(_is_python_float(module, each, depth - 1) for each in values)
            return is_assigned or _is_tested_as_float(module, value)
    return False


def _is_tested_as_float(module: Module, value: ast.Name) -> bool:
    return any("float" in each for each in known_types(module, value, value))


def _forces_float32(module: Module, call: ast.Call) -> bool:
    if not _is_float32(_out_dtype(call)) or not call.args:
        return False
    if last_name(call.func) == "partial":
        built = operator(module, ast.Call(call.args[0], [], []))
        return built is not None and built.name.endswith((*_PRODUCTS, *_CONVOLUTIONS))
    is_of_operand = bool(operator_names(module, call)) and has_operand_dtype(module, call.args[0])
    return is_of_operand and not _is_cast_later(module, call)


def _is_cast_later(module: Module, call: ast.Call) -> bool:
    """Whether float32 may be only the accumulator."""
    function, line = module.syntax.function(call), module.syntax.statement(call).lineno
    casts = module.names.calls("astype", "cast")
    return any(each.lineno >= line and module.syntax.function(each) is function for each in casts)


def _out_dtype(call: ast.Call) -> ast.expr | None:
    return argument(call, _OUT_DTYPE_POSITION.get(last_name(call.func) or ""), "out_dtype")


def _is_float32(dtype: ast.expr | None) -> bool:
    return isinstance(dtype, ast.Constant) and dtype.value == "float32"
