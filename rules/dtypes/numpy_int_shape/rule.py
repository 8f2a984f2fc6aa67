from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from reviewer.analysis.terms import Found, Term
from reviewer.api import IR, Example, Finding, Module, frontend, per_module, rule, unpacks_arguments
from reviewer.converters.idioms import READ_CONSTANT, VECTOR_SUFFIX
from reviewer.converters.operators import Call, Role, describe, operators_with
from reviewer.converters.signatures import contexts
from reviewer.converters.values import ANY_ITEM

from ..._repairs import LETS_MODELS_THROUGH
from ._conversion import convert
from ._scalars import INFERRED, Array, arrays, taken_from


class _Effect(NamedTuple):
    """What NumPy scalars do as the items of an argument, at one of `depths`. 0 is the argument."""

    ir: IR
    depths: tuple[int, ...]
    harmless: set[Array]
    consequence: str
    risk: str = "Shapes and attributes that were int64 become int32."


_MIXES = "If they are int64, so is {}, which can fail to lower beside Relay's int32 shapes"
_RAISES = "The operator does not take one for an `int`, and raises"
_FROM_TFLITE = {Array.FLATBUFFER_VECTOR, Array.TFLITE_CONSTANT}
_SELDOM_INT64 = {Array.CAST_TO_NARROW, Array.TFLITE_CONSTANT}
_EFFECTS = {
    Role.SHAPE: _Effect(IR.RELAY, (1,), _SELDOM_INT64, _MIXES.format("the result's shape")),
    Role.PAD: _Effect(IR.RELAY, (1, 2), {Array.CAST_TO_NARROW}, _MIXES.format("the padding")),
    Role.INT: _Effect(IR.RELAY, (0,), set(), _RAISES),
    Role.LIST: _Effect(
        IR.RELAY,
        (1,),
        {*_SELDOM_INT64, Array.CAST_TO_INT64},
        "If they are int64 the attribute is too, where Python ints give int32",
    ),
    Role.RELAX_INT: _Effect(IR.RELAX, (0,), set(), _RAISES, LETS_MODELS_THROUGH),
    Role.RELAX_INTS: _Effect(IR.RELAX, (1,), set(), _RAISES, LETS_MODELS_THROUGH),
    Role.BOUND: _Effect(
        IR.RELAX,
        (0,),
        set(),
        "Without a `dtype`, the result is then float32 even for integers",
        "A range of integers that was float32 becomes int64.",
    ),
}
_PROMOTED = " In NumPy 1, arithmetic with a Python int makes int64 of TFLite's int32."
# In later releases these apply `int` to each item of a list.
_LEARNED_TO_CONVERT = frozenset({"reshape", "squeeze"})


class _Harm(NamedTuple):
    operator: str
    parameter: str
    role: Role


@per_module
def _harms(module: Module) -> dict[ast.AST, tuple[_Harm, bool]]:
    """For each array that is taken apart: its worst harm, and whether it comes from TFLite."""
    reached: dict[_Harm, dict[Found, None]] = defaultdict(dict)
    for call in _operator_calls(module):
        for scalar, harm in _scalars_given(call):
            if taken_from(scalar, None) and not _is_repaired(call, harm.role):
                reached[harm] |= dict.fromkeys(taken_from(scalar, INFERRED))
    found: dict[ast.AST, tuple[_Harm, bool]] = {}
    for harm in sorted(reached, key=lambda each: each.role is Role.LIST):
        harmless = _EFFECTS[harm.role].harmless
        if harm.role is Role.LIST and harm.parameter in ("axis", "axes"):
            harmless = harmless | _FROM_TFLITE  # Axes are passed on as they are, in int32.
        for [array] in reached[harm]:
            origins = {*filter(None, arrays(array, INFERRED))} or {Array.AS_STORED}
            if origins - harmless:
                place = array if array.module is module else array.outermost
                found.setdefault(place.node, (harm, origins <= _FROM_TFLITE))
    return found


def _operator_calls(module: Module) -> Iterator[Call]:
    readers = ("numpy()", VECTOR_SUFFIX, READ_CONSTANT, module.project.settings.resolver.helper)
    if not any(each in module.source.text for each in readers):
        return
    converter = frontend(module)
    irs = set(converter.irs or IR) if converter else set()
    if any(name.startswith("tvm.relay") for name in module.names.imports):
        irs.add(IR.RELAY)
    if module.package.startswith("tvm.relax.op"):
        irs.add(IR.RELAX)
    roles = (role for role, effect in _EFFECTS.items() if effect.ir in irs)
    names = {name: None for role in roles for name in ("AttrCvt", *operators_with(role))}
    for node in module.names.calls(*names):
        call = describe(Term(module, node))
        if call.ir in irs and ".dyn." not in (module.names.qualified(node.func) or ""):
            yield call


def _scalars_given(call: Call) -> Iterator[tuple[Term, _Harm]]:
    """Each argument, or item of one, that must not be a NumPy scalar."""
    for given, slot in (e for e in call.arguments if not isinstance(e.term.node, ast.Constant)):
        for role, effect in _EFFECTS.items():
            if effect.ir is call.ir and role in slot.role:
                keywords = slot.keywords.split()
                harm = _Harm(call.name, keywords[-1 if call.ir is IR.RELAX else 0], role)
                for depth in effect.depths:
                    scalar = given.at(given.node, given.path + ANY_ITEM * depth)
                    yield from ((each, harm) for each in contexts(scalar))


def _is_repaired(call: Call, role: Role) -> bool:
    if role is Role.BOUND:
        return call.dtype is not None or unpacks_arguments(call.node)
    return role in (Role.SHAPE, Role.LIST) and _converts_lists(call)


@rule(
    "numpy-int-shape",
    on=_harms,
    bad=[
        Example(
            """
            from tvm import relay

            def convert_expand(inputs, attr, params):
                shape = list(params[inputs[1].name_hint].numpy())
                return relay.broadcast_to(inputs[0], shape)
            """,
            fixed="""
            from tvm import relay

            def convert_expand(inputs, attr, params):
                shape = params[inputs[1].name_hint].numpy().tolist()
                return relay.broadcast_to(inputs[0], shape)
            """,
        ),
        Example(
            """
            from tvm import relay

            def convert_join(inputs, attr, params):
                axis = params[inputs[-1].name_hint].numpy()[0]
                return relay.concatenate(inputs[:-1], axis)
            """,
            fixed="""
            from tvm import relay

            def convert_join(inputs, attr, params):
                axis = params[inputs[-1].name_hint].numpy()[0].item()
                return relay.concatenate(inputs[:-1], axis)
            """,
        ),
    ],
    good=[
        Example(
            """
            from tvm import relax

            def convert_expand(inputs, attr, params):
                return relax.op.broadcast_to(inputs[0], list(inputs[1].data.numpy()))
            """
        ),
    ],
)
def numpy_int_shape(array: ast.expr, module: Module) -> Iterator[Finding]:
    """NumPy scalars reach a shape, a bound, a pad or an axis without becoming Python ints.

    ## Why it matters

    `list(array)` and `array[0]` give NumPy scalars, which keep their dtype in Relay. A Python int
    becomes int32, like Relay's other shapes, but an int64 scalar makes an int64 dimension or pad,
    and the mixture has broken lowering. A flatbuffer's int32 is no safer: in NumPy 1, arithmetic
    with a Python int makes it int64. Reductions, `concatenate`, `stack` and `split` raise when a
    lone NumPy scalar stands for an `int`.

    Relax's `strided_slice` raises for any NumPy scalar. So do its reductions, `squeeze`,
    `expand_dims`, `tile`, resizes, and the sizes and padding of pools and convolutions, for a
    lone one in place of a list. Its `arange` takes one for a float, and gives float32 unless it
    has a `dtype`.

    The rule follows the result of `.numpy()`, `.asnumpy()`, a flatbuffer's `...AsNumpy()`,
    `get_tensor_value` and `try_infer_value` through variables, containers, arithmetic and helpers,
    and reports where it is taken apart. It checks converters and the operators' Python wrappers.
    It does not follow arrays that NumPy itself creates.

    It does not report:

    - a list for a shape or a pad in Relax, which converts the items itself;
    - in Relay's lists, an array that is cast to int32, or to int64 for an axis or a slice's bounds;
    - there too, TFLite's `get_tensor_value`, which is int32 as a rule, unless it gives a pad;
    - a lone scalar that the operator accepts, such as the axis of Relay's `expand_dims`;
    - a list of axes for a reduction or `transpose`, where the dtype changes nothing;
    - lists for `reshape` and `squeeze`, unless your TVM is too old to convert them itself.

    ## Fix

    The fix takes the items out with `.tolist()` or `.item()`. It never casts the array, so it does
    not undo `int32-index`. It is unsafe because the dtype of the graph's shapes changes, or
    because a model that failed goes on.

    There is no fix when the value may be something other than an array, or when other code needs
    its items to be NumPy's.
    """
    harm, is_from_tflite = _harms(module)[array]
    effect = _EFFECTS[harm.role]
    note = _PROMOTED if is_from_tflite and effect.harmless else ""
    yield Finding(
        array,
        f"This array's items reach the `{harm.parameter}` of `{harm.operator}` as NumPy scalars. "
        f"{effect.consequence}.{note} Convert to Python ints, with `.tolist()` or `int`.",
        lambda: convert(Term(module, array), effect.risk),
    )


def _converts_lists(call: Call) -> bool:
    """Whether the operator's Python wrapper converts. Assume so if its source is missing."""
    module = call.term.module
    if call.name not in _LEARNED_TO_CONVERT:
        return False
    is_wrapped = "._make." not in (module.names.qualified(call.node.func) or "")
    return is_wrapped and call.name in _converting_wrappers(module)


@per_module
def _converting_wrappers(module: Module) -> set[str]:
    found = set()
    for name in _LEARNED_TO_CONVERT:
        wrapper = module.project.lookup(f"tvm.relay.op.transform.{name}", module)
        if wrapper is None or any(
            wrapper.binding.node in wrapper.module.syntax.ancestors(each)
            for each in wrapper.module.names.calls("int")
        ):
            found.add(name)
    return found
