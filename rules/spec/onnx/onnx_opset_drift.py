from collections.abc import Iterator
from typing import NamedTuple

from reviewer.api import Example, Finding, Function, Module, rule
from reviewer.converters.kinds import Kind
from reviewer.converters.values import some, uses

from .._absence import refuses
from ._converters import Converter, converters
from ._failures import failure
from ._harmless import is_harmless
from ._schemas import describe_opsets, moved_attributes, moved_inputs


class Drift(NamedTuple):
    name: str
    read_as: str
    given_as: str
    remedy: str
    opsets: list[int]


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

    An input that changes its position is reported too: Resize's `scales` is the second at opset 10
    and the third from 11.

    It does not report a converter that looks in both places, or that refuses the other form by a
    test of `len(inputs)` or of the missing attribute. Nor does it report one that hands `attr` or
    `inputs` to code that the rule cannot follow, unless it fails without the attribute. Opsets
    before 7 are not checked.
    """
    for converter in converters(module)[function]:
        operator = converter.operator
        for name, read_as, given_as, remedy, opsets in (*_changed(converter), *_moved(converter)):
            if opsets and not is_harmless(operator, name):
                yield Finding(
                    function,
                    f"{operator}'s `{name}` is read as {read_as}, but this function gets "
                    f"{describe_opsets(opsets)}, where it is {given_as}. Such a model loses the "
                    f"value or fails to convert. Read `{remedy}` there.",
                    identity=f"{operator}.{name}",
                )


def _changed(converter: Converter) -> Iterator[Drift]:
    """Attributes that became inputs, and are read in only one of the two places."""
    operator, served, *_, reads = converter
    for name, position in moved_attributes(operator).items():
        if reads.of(position) and not converter.may_read(name):
            opsets = list(converter.schemas(name))
            yield Drift(name, "an input", "an attribute", f'attr["{name}"]', opsets)
        elif reads.of(name):
            opsets = [opset for opset, each in served.items() if each.position(name) is not None]
            if opsets and _misses_input(converter, name, position):
                yield Drift(name, "an attribute", "an input", f"inputs[{position}]", opsets)


def _misses_input(converter: Converter, name: str, position: int) -> bool:
    reads = converter.reads
    if converter.may_read(position) and not any(failure(converter, e) for e in reads.of(name)):
        return False
    return not refuses(reads, name) and not refuses(reads, position + 1)


def _moved(converter: Converter) -> Iterator[Drift]:
    """Inputs that are read where the function's own opset has them, and not where another does."""
    own = converter.served.get(converter.start)
    if own is None or own.is_variadic:
        return
    for position, name in enumerate(own.inputs):
        if name not in moved_inputs(converter.operator):
            continue
        places = {opset: each.position(name) for opset, each in converter.served.items()}
        for other in sorted({each for each in places.values() if each is not None} - {position}):
            opsets = [opset for opset, place in places.items() if place == other]
            count = len(converter.served[opsets[0]].inputs)
            if _reads_only(converter, position, other) and not refuses(converter.reads, count):
                here, there = f"inputs[{position}]", f"inputs[{other}]"
                yield Drift(name, f"`{here}`", f"`{there}`", there, opsets)


def _reads_only(converter: Converter, position: int, other: int) -> bool:
    """Whether one input is read, and the other takes its place nowhere."""
    taken = [each.term for each in converter.reads.of(position)]
    held = (value for each in taken for use in uses(each) for value in some(use.term, Kind.OPERAND))
    return bool(taken) and all(each.key != other for each in held)
