from __future__ import annotations

from collections.abc import Iterator

from reviewer.api import Example, Finding, Function, Module, rule

from ._converters import Converter, converters
from ._harmless import is_harmless
from ._schemas import describe_opsets, moved_attributes


@rule(
    "onnx-opset-drift",
    on=converters,
    bad=[
        Example(
            """
            from tvm import relax
            from tvm.relax.frontend.onnx.onnx_frontend import OnnxOpConverter

            class Squeeze(OnnxOpConverter):
                @classmethod
                def _impl_v1(cls, bb, inputs, attr, params):
                    return relax.op.squeeze(inputs[0], attr.get("axes"))
            """
        ),
    ],
    good=[
        Example(
            """
            from tvm import relax
            from tvm.relax.frontend.onnx.onnx_frontend import OnnxOpConverter

            class Squeeze(OnnxOpConverter):
                @classmethod
                def _impl_v1(cls, bb, inputs, attr, params):
                    return relax.op.squeeze(inputs[0], attr.get("axes"))

                @classmethod
                def _impl_v13(cls, bb, inputs, attr, params):
                    axes = None if inputs[1] is None else inputs[1].data.numpy().tolist()
                    return relax.op.squeeze(inputs[0], axes)
            """
        ),
    ],
)
def onnx_opset_drift(function: Function, module: Module) -> Iterator[Finding]:
    """An ONNX converter reads an attribute where its opset has an input, or the reverse.

    ## Why it matters

    ONNX has turned many attributes into inputs: Slice's bounds at opset 10, Clip's at 11, and the
    `axes` of most reductions at 18. A converter that looks in the wrong place finds nothing, so
    it crashes or carries on with a default, such as reducing over every axis.

    An `_impl_vN` serves more opsets than its name says. It gets every opset up to the next
    version, and `get_converter` sends an opset older than every version to the oldest instead of
    refusing it. Older frontends send it to the newest; there the rule checks such an opset only
    for a class with one version.

    It does not report a converter that looks in both places, hands `attr` or `inputs` to code
    that the rule cannot follow, or refuses the extra input. Nor does it check opsets before 7.
    """
    for converter in converters(module)[function]:
        for name, position in moved_attributes(converter.operator).items():
            if is_harmless(converter.operator, name):
                continue
            if message := _drift(converter, name, position):
                yield Finding(function, message, identity=f"{converter.operator}.{name}")


def _drift(converter: Converter, name: str, position: int) -> str | None:
    operator, served, inputs, attributes = converter
    if position in inputs.keys and not attributes.may_include(name):
        opsets = [opset for opset, each in served.items() if name in each.attributes]
        read_as, given_as = "an input", "an attribute"
        remedy = f'`attr["{name}"]`'
    elif name in attributes.keys and not inputs.may_include(position) and not inputs.is_counted:
        opsets = [opset for opset, each in served.items() if each.position(name) is not None]
        read_as, given_as = "an attribute", "an input"
        remedy = f"`inputs[{position}]`"
    else:
        return None
    if not opsets:
        return None
    return (
        f"{operator}'s `{name}` is read as {read_as}, but this function gets "
        f"{describe_opsets(opsets)}, where it is {given_as}. Such a model loses the value or fails "
        f"to convert. Read {remedy} there."
    )
