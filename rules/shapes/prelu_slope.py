import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from reviewer.analysis import vocabulary
from reviewer.analysis.sources import source
from reviewer.analysis.terms import Term
from reviewer.api import (
    IR,
    Example,
    Finding,
    Fix,
    Framework,
    Module,
    NoFix,
    calls_to,
    frontend,
    replace,
    rule,
)
from reviewer.converters.idioms import callee_name, first_argument
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.narrowing import Supposition
from reviewer.converters.operators import Role, describe, operators_with
from reviewer.converters.signatures import contexts
from reviewer.converters.values import is_tested, mentions, only, spelling, tracing, values

# A shape that each framework allows for the slope. The rule passes over other frameworks.
_STORED = {Framework.KERAS: "(H, W, C)", Framework.ONNX: "(C, 1, 1)", Framework.TFLITE: "(1, 1, C)"}


@rule(
    "prelu-slope",
    on=calls_to(*operators_with(Role.VECTOR)),
    bad=[
        Example(
            """
            from tvm import relay

            class PRelu:
                @classmethod
                def _impl_v9(cls, inputs, attr, params):
                    return relay.nn.prelu(inputs[0], inputs[1])
            """,
            fixed="""
            from tvm import relay

            class PRelu:
                @classmethod
                def _impl_v9(cls, inputs, attr, params):
                    return relay.nn.prelu(inputs[0], relay.reshape(inputs[1], [-1]))
            """,
        )
    ],
    good=[
        Example(
            """
            import torch
            from tvm import relay

            def convert_prelu(inputs, input_types):
                channels = inputs[0].type_annotation.shape[1]
                return relay.nn.prelu(inputs[0], relay.broadcast_to(inputs[1], [channels]))
            """
        )
    ],
)
def prelu_slope(call: ast.Call, module: Module) -> Iterator[Finding]:
    """A converter passes a PReLU slope as it is to an operator that takes one for each channel.

    ## Why it matters

    `nn.prelu` takes one slope for each channel, as a vector. ONNX, TFLite and Keras broadcast the
    slope, and store it with shapes such as (C, 1, 1). Passed on unchanged, that fails TVM's type
    check. PyTorch's slope is a vector, but by default it has one item for all channels, which
    Relay refuses too.

    The rule follows the slope through casts, arithmetic and helpers. It is silent when the
    converter reshapes the slope on any path, hands it to a function that might, or tests its shape.
    A flattened slope is taken to lie along the operator's `axis`; a probe finds one that does not.
    PyTorch's slope is checked only for Relay.

    ## Fix

    The slope is flattened. This is unsafe, as it is right only for a slope that varies along the
    operator's `axis` alone. Any other slope must be broadcast to the data's shape. PyTorch's
    has no fix, as the number of channels is needed.
    """
    converter, built = frontend(module), describe(Term(module, call))
    slope = built.first(Role.VECTOR)
    if not (slope and converter and converter.frameworks):
        return
    if converter.frameworks == {Framework.PYTORCH} and built.ir is IR.RELAY:
        if any(map(_is_as_stored, contexts(slope))):
            yield Finding(
                slope.node,
                f"`{built.name}` takes one slope for each channel, but PyTorch's default is one "
                "for all. Broadcast the slope to the number of channels.",
            )
    elif converter.frameworks <= {*_STORED} and any(map(_is_as_stored, contexts(slope))):
        framework = min(converter.frameworks, key=lambda each: each.value)
        yield Finding(
            slope.node,
            f"`{built.name}` takes a slope with one dimension, but {framework.value} allows "
            f"shapes such as {_STORED[framework]}. Flatten the slope.",
            lambda: _flatten(module, call, slope.node),
        )


def _is_as_stored(slope: Term) -> bool:
    tensors = _unchanged_from_model(slope)
    if not tensors or None in tensors:
        return False
    rank = _RankOf(frozenset(Supposition.about(each) for each in filter(None, tensors)))
    return not any(is_tested(each, rank) for each in (slope, source(slope)))


@dataclass(frozen=True)
class _RankOf:
    """Asks whether a value is a rank of these tensors. Hashable, so answers are cached."""

    tensors: frozenset[Supposition]

    def __call__(self, value: Value) -> bool:
        is_rank = vocabulary.RANK.fits(spelling(value))
        return is_rank and any(mentions(value.term, each.is_subject) for each in self.tensors)


@tracing
def _unchanged_from_model(value: Value) -> Iterable[Term | Value | None]:
    """The model's tensors whose shape a term has. None is for a path that may change it."""
    term = value.term
    match value.kind, term.node:
        case Kind.OPERAND | Kind.WEIGHT, _:
            return [value]
        case Kind.ARRAY, _:
            return [value.of]
        case Kind.FIELD, _ if value.key in ("data", "value"):
            return [value.of]
        case Kind.ITEM, _ if value.of and any(map(_reads_model, values(value.of))):
            return [value]
        case Kind.CALL, _ if _reads_model(value):
            return [value, *values(first_argument(term) or term)]
        case Kind.CALL, _:
            call = describe(term)
            is_kept = call.name in ("abs", "copy", "negative", "new_const")
            return [first_argument(term) if is_kept else call.first(Role.CONVERTED)]
        case Kind.OTHER, ast.BinOp(left, _, right):
            return [each for each in map(term.at, (left, right)) if not only(each, Kind.LITERAL)]
    return [None]


def _reads_model(value: Value) -> bool:
    return value.kind is Kind.CALL and callee_name(value.term) in (
        "get_tensor_value",
        "get_weights",
    )


def _flatten(module: Module, call: ast.Call, value: ast.AST) -> Fix:
    match call.func:
        case ast.Attribute(ast.Attribute(package, "nn")):
            flat = f"{module.code(package)}.reshape({module.code(value)}, [-1])"
            return Fix.unsafe(
                "Flatten it",
                replace(module, value, flat),
                risk="Right only if it varies along the operator's `axis` alone.",
            )
    raise NoFix("The call does not show how this file reaches `reshape`.")
