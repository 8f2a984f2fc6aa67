from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from reviewer.api import Example, Finding, Function, Module, rule

from ..._wording import joined
from ._converters import Converter, converters
from ._harmless import is_harmless
from ._schemas import describe_opsets, moved_attributes, signatures


@rule(
    "onnx-attribute-ignored",
    on=converters,
    bad=[
        Example(
            """
            from tvm import relax
            from tvm.relax.frontend.onnx.onnx_frontend import OnnxOpConverter

            class Trilu(OnnxOpConverter):
                @classmethod
                def _impl_v14(cls, bb, inputs, attr, params):
                    return relax.op.triu(inputs[0], inputs[1])
            """
        ),
    ],
    good=[
        Example(
            """
            from tvm import relax
            from tvm.relax.frontend.onnx.onnx_frontend import OnnxOpConverter

            class Trilu(OnnxOpConverter):
                @classmethod
                def _impl_v14(cls, bb, inputs, attr, params):
                    if not attr.get("upper", 1):
                        raise NotImplementedError("Trilu keeps only the upper triangle.")
                    return relax.op.triu(inputs[0], inputs[1])
            """
        ),
    ],
)
def onnx_attribute_ignored(function: Function, module: Module) -> Iterator[Finding]:
    """An ONNX converter neither reads nor refuses an attribute of its operator.

    ## Why it matters

    A model that sets the attribute converts as if it had not, and usually computes something else
    with no error. This often starts when a new opset adds an attribute, as the newest `_impl_vN`
    serves every later opset too.

    The rule works out which opsets reach each `_impl_vN`, through inheritance and the convert map,
    in Relax's frontend and Relay's. It compares what the function and its helpers take from `attr`
    with ONNX's schema at those opsets.

    It does not report:

    - a converter that hands `attr` to code that the rule cannot follow, such as `AttrCvt`;
    - attributes that leave inference as it is: those for training (`momentum`), for random numbers
      (`seed`) or for rounding (`stash_type`), and those that repeat what the node shows (Conv's
      `kernel_shape`);
    - an attribute that is read as an input, which `onnx-opset-drift` reports;
    - opsets before 7, and operators outside ONNX's default domain.
    """
    # A base class's function converts several operators, and one edit mends them all.
    operators = defaultdict(list)
    for converter in converters(module)[function]:
        for name, opsets in _unread(converter).items():
            default = converter.served[opsets[-1]].attributes[name]
            is_everywhere = len(opsets) == len(signatures(converter.operator))
            where = "" if is_everywhere else f" at {describe_opsets(opsets)}"
            operators[name, where, default].append(converter.operator)
    for (name, where, default), affected in operators.items():
        listed = joined(sorted(affected))
        yield Finding(
            function,
            f"The attribute `{name}` of {listed} is never read{where}, so a model that sets it is "
            "converted as if it had not. Read it, or raise when it is "
            f"{f'not {default}' if default else 'set'}.",
            identity=name,
        )


def _unread(converter: Converter) -> dict[str, list[int]]:
    opsets = defaultdict(list)
    for opset, signature in converter.served.items():
        for name in signature.attributes:
            if not converter.attributes.may_include(name):
                opsets[name].append(opset)
    as_input = moved_attributes(converter.operator)
    return {
        name: unread_at
        for name, unread_at in opsets.items()
        if as_input.get(name) not in converter.inputs.keys
        and not is_harmless(converter.operator, name)
    }
