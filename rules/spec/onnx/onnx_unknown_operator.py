import ast
from collections.abc import Iterator
from itertools import starmap

from reviewer.analysis.typos import is_typo
from reviewer.analysis.vocabulary import words
from reviewer.api import Example, Finding, Module, Severity, rule

from ._converters import files_with_onnx_map, registered
from ._schemas import operators

# Operators of Microsoft's domain whose names are short for a standard one's.
_LOOKALIKES = frozenset({"GroupNorm"})


@rule(
    "onnx-unknown-operator",
    on=files_with_onnx_map,
    severity=Severity.ERROR,
    bad=[
        Example(
            """
            from tvm import relax
            from tvm.relax.frontend.onnx.onnx_frontend import OnnxOpConverter

            class HardSwish(OnnxOpConverter):
                @classmethod
                def _impl_v14(cls, bb, inputs, attr, params):
                    return relax.op.multiply(inputs[0], hard_sigmoid(inputs[0]))

            CONVERT_MAP = {"Hardswish": HardSwish}
            """
        ),
    ],
    good=[
        Example(
            """
            from tvm import relax
            from tvm.relax.frontend.onnx.onnx_frontend import OnnxOpConverter

            class HardSwish(OnnxOpConverter):
                @classmethod
                def _impl_v14(cls, bb, inputs, attr, params):
                    return relax.op.multiply(inputs[0], hard_sigmoid(inputs[0]))

            CONVERT_MAP = {"HardSwish": HardSwish, "VendorSwish": HardSwish}
            """
        ),
    ],
)
def onnx_unknown_operator(_: ast.Module, module: Module) -> Iterator[Finding]:
    """An ONNX converter is registered under a misspelt name, which no operator has.

    ## Why it matters

    The importer looks a node's `op_type` up exactly, case included. The converter never runs, and
    a model with the operator is still refused.

    Any domain may add operators, so a name that ONNX lacks is not wrong in itself. The rule reports
    one only if it is close to a standard operator that the file does not register: it differs in
    case, in one letter, or in how far a word is spelled out, as `BatchNorm` does. A name of one
    word may be another function, such as `Erfc`, so there a wrong letter counts only if the class
    has the operator's name.
    """
    listed = registered(module)
    keys = {entry.key for entry, _ in listed}
    missing = [each for each in operators() if each not in keys]
    for entry, owner in listed:
        if entry.key in operators() or entry.key in _LOOKALIKES:
            continue
        close = (each for each in missing if _is_meant(entry.key, each, owner.node.name))
        if meant := next(close, None):
            yield Finding(
                entry.written[0],
                f"ONNX has no operator `{entry.key}`, so `{owner.node.name}` never runs for it. "
                f"Did you mean `{meant}`?",
                identity=entry.key,
            )


def _is_meant(key: str, operator: str, class_name: str) -> bool:
    typed, meant = key.replace("_", "").lower(), operator.lower()
    if typed == meant:
        return True
    if typed[:1] != meant[:1] or [*filter(str.isdigit, key)] != [*filter(str.isdigit, operator)]:
        return False
    if len(words(operator)) == 1:
        return class_name == operator and is_typo(typed, meant)
    if is_typo(typed, meant):
        return True
    pairs = zip(words(key), words(operator), strict=False)
    return len(words(key)) == len(words(operator)) and all(starmap(_is_same_word, pairs))


def _is_same_word(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    return short == long or (len(short) > 2 and long.startswith(short))
