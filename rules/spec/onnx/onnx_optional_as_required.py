import ast
from collections.abc import Iterator

from reviewer.analysis.conditions import Condition, Place, find_condition
from reviewer.analysis.sources import source
from reviewer.analysis.terms import Term
from reviewer.api import Example, Finding, Module, rule
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.narrowing import Verdict, verdict
from reviewer.converters.values import mentions, some

from .._absence import Absent
from ._converters import Converter, files_with_converters
from ._failures import depends_on_class, failure, reached
from ._places import Slip, findings, taken

# A model gives each of these or else another, so to demand one is to support only that form.
_ALTERNATIVES = {
    "Constant": {"value"},
    "Resize": {"scales", "sizes"},
    "Split": {"num_outputs"},
}


@rule(
    "onnx-optional-as-required",
    on=files_with_converters,
    bad=[
        Example(
            """
            from tvm import relax
            from tvm.relax.frontend.onnx.onnx_frontend import OnnxOpConverter

            class Flatten(OnnxOpConverter):
                @classmethod
                def _impl_v13(cls, bb, inputs, attr, params):
                    return flatten_from(inputs[0], attr["axis"])
            """
        ),
        Example(
            """
            from tvm import relax
            from tvm.relax.frontend.onnx.onnx_frontend import OnnxOpConverter

            class Gemm(OnnxOpConverter):
                @classmethod
                def _impl_v11(cls, bb, inputs, attr, params):
                    return relax.op.add(scaled_product(inputs[0], inputs[1], attr), inputs[2])
            """
        ),
    ],
    good=[
        Example(
            """
            from tvm import relax
            from tvm.relax.frontend.onnx.onnx_frontend import OnnxOpConverter

            class Gemm(OnnxOpConverter):
                @classmethod
                def _impl_v11(cls, bb, inputs, attr, params):
                    product = scaled_product(inputs[0], inputs[1], attr)
                    return product if inputs[2] is None else relax.op.add(product, inputs[2])
            """
        ),
    ],
)
def onnx_optional_as_required(_: ast.Module, module: Module) -> Iterator[Finding]:
    """An ONNX converter fails when a model leaves out an optional attribute or input.

    ## Why it matters

    The importer fills in no defaults. `attr["axis"]` raises KeyError for a model that relies on
    the default, and an input that is left out is None. A valid model then stops the import with an
    error that does not say what is unsupported.

    The rule reports a lookup that raises, an unpacking of more inputs than a model must give, and
    a None that reaches arithmetic, a field, or an operator's tensor argument.

    A test of the value, of `name in attr` or of `len(inputs)` counts as a guard, and so does a
    handler. Where the schema has no default, a branch on something else does too: one attribute
    or input may call for another. A converter may also support just one of two alternatives, such
    as Resize's `scales` and `sizes`.
    """
    reads = taken(module, Kind.ATTRIBUTE, Kind.OPERAND)
    return findings(slip for each in reads if (slip := _slip(*each)))


def _slip(converter: Converter, read: Value) -> Slip | None:
    key = read.key
    name, default = _optional(converter, key)
    if not name or name in _ALTERNATIVES.get(converter.operator, ()):
        return None
    fails = _unpacking(converter, read) or failure(converter, read)
    if fails is None or depends_on_class(fails):
        return None
    if not default and find_condition(fails, _may_call_for_it, converter.lacking(key)):
        return None
    remedy = f"Default to {default}." if default else "Test for it first."
    noun = "input" if read.kind is Kind.OPERAND else "attribute"
    return Slip(
        converter,
        read,
        f"The {noun} `{name}` of {{operators}} is "
        f"optional, but the import fails without it. {remedy}",
    )


def _optional(converter: Converter, key: object) -> tuple[str, str]:
    """The name and the default of an attribute or input, if a model may leave it out."""
    for opset, signature in converter.served.items():
        if opset < converter.start:
            continue
        if isinstance(key, int) and key in signature.optional:
            return signature.inputs[key], ""
        if (attribute := signature.attributes.get(str(key))) and not attribute.is_required:
            return str(key), attribute.default_text
    return "", ""


def _unpacking(converter: Converter, read: Value) -> Term | None:
    """Unlike an index, `a, b = inputs` does not give None for an input that is not there."""
    targets = read.term.parent
    if not isinstance(targets, ast.Tuple | ast.List) or isinstance(read.term.node, ast.Subscript):
        return None
    if not isinstance(targets.ctx, ast.Store) or not some(read.term.at(targets), Kind.OPERANDS):
        return None
    return next(reached(read.term, converter.lacking(read.key), ValueError), None)


def _may_call_for_it(condition: Condition, case: Absent) -> bool:
    """Whether the test may let only those models pass that have to give the value."""
    test, _, place = condition
    if place is Place.NESTED or verdict(test, case) is not Verdict.UNRELATED:
        return False
    if place is Place.AROUND or some(test, Kind.OPERAND):
        return True
    match source(test).node:
        case ast.Compare(_, [ast.Is() | ast.IsNot() | ast.In() | ast.NotIn()]):
            return True
    syntax = test.module.syntax
    may_return = len(syntax.nodes_in(syntax.function(test.node), ast.Return)) > 1
    return may_return and mentions(test, _is_attribute)


def _is_attribute(value: Value) -> bool:
    return value.kind is Kind.ATTRIBUTE
