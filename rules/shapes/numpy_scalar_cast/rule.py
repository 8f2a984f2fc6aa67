import ast
from collections.abc import Iterator

from reviewer.analysis.conditions import is_handled
from reviewer.analysis.terms import Term
from reviewer.api import (
    Example,
    Finding,
    Fix,
    Framework,
    Module,
    NoFix,
    frontend,
    insert,
    rule,
)
from reviewer.converters.narrowing import can_reach
from reviewer.converters.signatures import contexts

from ..._context import converter_name
from ..._repairs import LETS_MODELS_THROUGH
from ._vectors import Vector, model_tensors, tensors_behind

# Their graphs give every scalar argument the rank 0.
_TRUE_SCALARS = {Framework.PYTORCH, Framework.TENSORFLOW}


def _casts(module: Module) -> list[ast.Call]:
    converter = frontend(module) if "numpy()" in module.source.text else None
    if converter is None or converter.frameworks & _TRUE_SCALARS:
        return []
    calls = (each for each in module.names.calls("int", "float") if len(each.args) == 1)
    return [
        e for e in calls if module.names.qualified(e.func) in ("builtins.int", "builtins.float")
    ]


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
    test that may turn the shape `[1]` away, where the error is caught, and for PyTorch and
    TensorFlow, whose scalars have rank 0.

    It is off by default, because it cannot tell where `[1]` is acceptable: for some operators,
    ONNX's own reference refuses such a model too.

    ## Fix

    The fix adds `.item()`, which gives the same number for one element of any rank. An array of
    another size still fails, with `ValueError` in place of `TypeError`. The fix is unsafe: a model
    that failed goes on to code that never saw it, where an old bug may give a wrong result.
    """
    for term in contexts(Term(module, cast)):
        tensors = tensors_behind(term.at(cast.args[0]))
        if not all(tensors) or is_handled(term, TypeError):
            continue
        for [tensor] in filter(None, tensors):
            if any(can_reach(term, Vector.about(each)) for each in model_tensors(tensor)):
                yield Finding(
                    cast,
                    f"If a model gives `{tensor.code}` the shape [1] in "
                    f"{converter_name(module, cast)}, `{module.code(cast.func)}()` raises "
                    "TypeError on NumPy 2.4 and later. Call `.item()` first.",
                    lambda: _add_item(module, cast),
                )
                return


def _add_item(module: Module, cast: ast.Call) -> Fix:
    [array] = cast.args
    if not all(tensors_behind(Term(module, array))):
        raise NoFix("Another caller may pass something that is not an array.")
    if not isinstance(array, ast.Call | ast.Name | ast.Subscript):
        raise NoFix("The argument would need brackets of its own.")
    edit = insert(module, module.source.span(array).end, ".item()")
    return Fix.unsafe("Add `.item()`", edit, risk=LETS_MODELS_THROUGH)
