from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from reviewer.api import (
    Example,
    Finding,
    Fix,
    Framework,
    Module,
    frontend,
    guards,
    insert,
    is_caught,
    operand,
    per_module,
    reaching,
    rule,
)

from .._callers.catchers import catcher
from .._callers.importers import neighbours
from .._context import converter_name
from .._fstrings import ECHO_RISK, is_echoed

_TITLE = "Add `.item()`"
_TO_ARRAY = ("numpy", "asnumpy")
# Their graphs give every scalar argument the rank 0.
_TRUE_SCALARS = {Framework.PYTORCH, Framework.TENSORFLOW}
_ABOUT_RANK = re.compile(r"ndim|shape|rank|scalar")
_MAX_DEPTH = 6


def _casts(module: Module) -> list[ast.Call]:
    if "numpy()" not in module.source.text:
        return []
    converter = frontend(module)
    if converter is None or converter.frameworks & _TRUE_SCALARS:
        return []
    readers = {module.syntax.function(each) for each in module.names.calls(*_TO_ARRAY)}
    calls = module.names.calls("int", "float")
    casts = (each for each in calls if len(each.args) == 1 and not each.keywords)
    return [each for each in casts if module.syntax.function(each) in readers]


@rule(
    "numpy-scalar-cast",
    on=_casts,
    default=False,
    bad=[
        Example(
            """
            from tvm import relax

            class Largest:
                @classmethod
                def _impl_v1(cls, bb, inputs, attr, params):
                    count = int(inputs[1].data.numpy())
                    return relax.op.topk(inputs[0], count)
            """,
            fixed="""
            from tvm import relax

            class Largest:
                @classmethod
                def _impl_v1(cls, bb, inputs, attr, params):
                    count = int(inputs[1].data.numpy().item())
                    return relax.op.topk(inputs[0], count)
            """,
        )
    ],
    good=[
        Example(
            """
            from tvm import relax

            class Largest:
                @classmethod
                def _impl_v1(cls, bb, inputs, attr, params):
                    count = inputs[1].data.numpy()
                    if count.ndim != 0:
                        raise ValueError("The count must be a scalar.")
                    return relax.op.topk(inputs[0], int(count))
            """
        )
    ],
)
def numpy_scalar_cast(cast: ast.Call, module: Module) -> Iterator[Finding]:
    """`int()` or `float()` is applied to a model's tensor, which may have the shape `[1]`.

    ## Why it matters

    Exporters often write a single number as a vector of one element, even where ONNX asks for a
    scalar. NumPy 1.25 deprecated converting such an array to a number, and NumPy 2.4 raises
    `TypeError`, so the model no longer imports.

    The rule follows the array back to an operand or a parameter of the model. It is silent after a
    test of the rank, where the error is caught, and for PyTorch and TensorFlow, whose scalars have
    rank 0.

    It is off by default, because it cannot tell where `[1]` is acceptable: for some operators,
    ONNX's own reference refuses such a model too.

    ## Fix

    The fix adds `.item()`, which gives the same number for one element of any rank. An array of
    another size still fails, with `ValueError` in place of `TypeError`. So the fix is unsafe where
    a handler of either, in the converter or in a caller, may get the error. It is also unsafe
    where a class in the files around defines `numpy()` itself.
    """
    [array] = cast.args
    tensors = _tensors_behind(module, array, _MAX_DEPTH) or []
    supplied = [each for each in tensors if _is_from_model(module, each, _MAX_DEPTH)]
    if not supplied or module.names.qualified(cast.func) not in ("builtins.int", "builtins.float"):
        return
    if is_caught(module, cast, TypeError) or _rank_is_tested(module, cast, [array, *supplied]):
        return
    yield Finding(
        cast,
        f"If a model gives `{module.code(supplied[0])}` the shape [1] in "
        f"{converter_name(module, cast)}, `{module.code(cast.func)}()` raises TypeError on "
        "NumPy 2.4 and later. Call `.item()` first.",
        lambda: _add_item(module, cast),
    )


def _add_item(module: Module, cast: ast.Call) -> Fix:
    edit = insert(module, module.source.span(cast.args[0]).end, ".item()")
    if risk := next(_risks(module, cast), None):
        return Fix.unsafe(_TITLE, edit, risk=risk)
    return Fix.safe(_TITLE, edit)


def _risks(module: Module, cast: ast.Call) -> Iterator[str]:
    if is_echoed(module, cast):
        yield ECHO_RISK
    if name := _own_reader(module):
        yield f"A class here has a `{name}` of its own, which may not give an array."
    # With more elements than one, or none, `.item()` raises ValueError in place of TypeError.
    if where := catcher(module, cast, TypeError, ValueError):
        yield f"A handler around {where} may rely on the TypeError, or take a ValueError."


@per_module
def _own_reader(module: Module) -> str | None:
    for each in neighbours(module):
        for method in each.syntax.nodes(ast.FunctionDef):
            if method.name in _TO_ARRAY and isinstance(each.syntax.parent(method), ast.ClassDef):
                return method.name
    return None


def _tensors_behind(module: Module, array: ast.expr | None, depth: int) -> list[ast.expr] | None:
    """The tensors that `array` may be read from, or None unless it is an array on every path."""
    match array:
        case ast.Call(ast.Attribute(tensor, method), []) if method in _TO_ARRAY:
            match tensor:
                case ast.Attribute(constant, "data" | "value"):
                    return [constant]
            return [tensor]
        case ast.Call(ast.Attribute(whole, "astype" | "copy")):
            return _tensors_behind(module, whole, depth)
        case ast.Call(function) if module.names.qualified(function) == "numpy.array":
            return []
        case ast.Name() if depth and (bindings := reaching(module, array)):
            found: list[ast.expr] = []
            for binding in bindings:
                if (tensors := _tensors_behind(module, binding.value, depth - 1)) is None:
                    return None
                found += tensors
            return found
    return None


def _is_from_model(module: Module, tensor: ast.AST | None, depth: int) -> bool:
    infer = module.project.settings.resolver.infer
    match tensor:
        case ast.expr() if operand(module, tensor):
            return True
        case ast.Subscript(ast.Name("params") | ast.Subscript(ast.Name("params"))):
            return True
        case ast.Call(_, [first, *_]) if tensor in module.names.calls(infer):
            return _is_from_model(module, first, depth)
        case ast.Name() if depth:
            statements = (module.syntax.statement(each.node) for each in reaching(module, tensor))
            values = (each.value for each in statements if isinstance(each, ast.Assign))
            return any(_is_from_model(module, each, depth - 1) for each in values)
    return False


def _rank_is_tested(module: Module, cast: ast.Call, subjects: list[ast.expr]) -> bool:
    spellings = "|".join(re.escape(ast.unparse(each)) for each in subjects)
    for test, _, _ in guards(module, cast):
        if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And):
            continue  # It was false, which settles none of its parts.
        written = ast.unparse(test)
        if _ABOUT_RANK.search(written) and re.search(rf"(?<!\w)({spellings})(?!\w)", written):
            return True
    return False
