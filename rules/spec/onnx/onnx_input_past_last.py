import ast
from collections.abc import Iterator

from reviewer.analysis.conditions import tested_classes
from reviewer.analysis.consumers import Use
from reviewer.api import Example, Finding, Module, Severity, rule
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.narrowing import arrives
from reviewer.converters.values import uses

from ._converters import Converter, files_with_converters
from ._failures import depends_on_class, failure, reached
from ._places import Slip, findings, taken
from ._schemas import all_inputs


@rule(
    "onnx-input-past-last",
    on=files_with_converters,
    severity=Severity.ERROR,
    bad=[
        Example(
            """
            from tvm import relax
            from tvm.relax.frontend.onnx.onnx_frontend import OnnxOpConverter

            class Pow(OnnxOpConverter):
                @classmethod
                def _impl_v7(cls, bb, inputs, attr, params):
                    return relax.op.power(inputs[1], inputs[2])
            """
        ),
    ],
    good=[
        Example(
            """
            from tvm import relax
            from tvm.relax.frontend.onnx.onnx_frontend import OnnxOpConverter

            class Pow(OnnxOpConverter):
                @classmethod
                def _impl_v7(cls, bb, inputs, attr, params):
                    return relax.op.power(inputs[0], inputs[1])
            """
        ),
    ],
)
def onnx_input_past_last(_: ast.Module, module: Module) -> Iterator[Finding]:
    """An ONNX converter uses an input that its operator does not have at any opset.

    ## Why it matters

    The importer gives None for a position past the end of `inputs`, where a list would raise. The
    mistake shows as an error far from the read, or an operator takes the None for a default and
    the input that was meant is ignored.

    The rule does not report a read that is only used once it has been tested, as in a converter
    that also serves another domain's form of the operator. Code that several operators share is
    reported only if one of them fails there, or none has the input.
    """
    reads = [*taken(module, Kind.OPERAND)]
    needed = {read.term.node for converter, read in reads if not _is_past(converter, read)}
    slips = (
        Slip(converter, read, _message(converter, read))
        for converter, read in reads
        if _is_past(converter, read) and not depends_on_class(read.term)
        if failure(converter, read)
        or (read.term.node not in needed and _is_passed_on(converter, read))
    )
    return findings(slips)


def _is_past(converter: Converter, read: Value) -> bool:
    inputs = all_inputs(converter.operator)
    return inputs is not None and isinstance(read.key, int) and read.key >= len(inputs)


def _is_passed_on(converter: Converter, read: Value) -> bool:
    """Whether the None gets to a call or to the result, and is tested nowhere."""
    case, found = converter.lacking(read.key), uses(read.term)
    if any(map(_is_test, found)):
        return False
    handed = (each.term for each in found if isinstance(each.user, ast.Call | ast.Return))
    return any(e.path or arrives(e, case) for each in handed for e in reached(each, case))


def _is_test(use: Use) -> bool:
    if isinstance(use.user, ast.Call):
        return tested_classes(use.term.at(use.user)) is not None
    return isinstance(use.user, ast.Compare | ast.If | ast.IfExp | ast.BoolOp | ast.Match)


def _message(converter: Converter, read: Value) -> str:
    names = all_inputs(converter.operator) or []
    positions = ", ".join(f"`{name}` at {position}" for position, name in enumerate(names))
    advice = f"Its inputs are {positions}." if names else "It has none."
    return f"{{operators}} has no input at position {read.key}, so this is always None. {advice}"
