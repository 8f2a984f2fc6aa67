from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from reviewer.analysis.terms import Found, Term
from reviewer.api import IR, Example, Finding, Module, frontend, per_module, rule
from reviewer.converters.operators import Call, Role, describe, operators_with
from reviewer.converters.signatures import contexts
from reviewer.converters.values import ANY_ITEM

from ._conversion import convert
from ._scalars import INFERRED, Array, arrays, taken_from

_CONSEQUENCES = {
    Role.SHAPE: "If they are int64, so is the result's shape, which can fail to lower "
    "beside Relay's int32 shapes",
    Role.INT: "The operator does not take one for an `int`, and raises",
    Role.LIST: "If they are int64 the attribute is too, where Python ints give int32",
}
_ROLES = Role.SHAPE | Role.INT | Role.LIST
# In later releases these apply `int` to each item of a list.
_LEARNED_TO_CONVERT = frozenset({"reshape", "squeeze"})


class _Harm(NamedTuple):
    operator: str
    parameter: str
    role: Role


@per_module
def _harms(module: Module) -> dict[ast.AST, _Harm]:
    """The worst, by the array that is taken apart."""
    reached: dict[_Harm, set[Found]] = defaultdict(set)
    for call in _operator_calls(module):
        for scalar, harm in _scalars_given(call):
            reached[harm].update(taken_from(scalar, None) and taken_from(scalar, INFERRED))
    found: dict[ast.AST, _Harm] = {}
    for harm in sorted(reached, key=lambda each: each.role is Role.LIST):
        for [array] in reached[harm]:
            if harm.role is not Role.LIST or Array.AS_STORED in arrays(array, INFERRED):
                found.setdefault((array if array.module is module else array.outermost).node, harm)
    return found


def _operator_calls(module: Module) -> Iterator[Call]:
    helper, text = module.project.settings.resolver.helper, module.source.text
    is_relay = any(name.startswith("tvm.relay") for name in module.names.imports)
    if ("numpy()" in text or helper in text) and (is_relay or frontend(module)):
        for node in module.names.calls("AttrCvt", *operators_with(_ROLES)):
            call = describe(Term(module, node))
            if call.ir is IR.RELAY and ".dyn." not in (module.names.qualified(node.func) or ""):
                yield call


def _scalars_given(call: Call) -> Iterator[tuple[Term, _Harm]]:
    """Each argument, or item of one, that must not be a NumPy scalar."""
    for given, slot in (e for e in call.arguments if not isinstance(e.term.node, ast.Constant)):
        for role in (each for each in _CONSEQUENCES if each in slot.role):
            if role is Role.INT or not _converts_lists(call):
                harm = _Harm(call.name, slot.keywords.split()[0], role)
                for depth in [0] if role is Role.INT else [1, 2]:
                    scalar = given.at(given.node, given.path + ANY_ITEM * depth)
                    yield from ((each, harm) for each in contexts(scalar))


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
    """NumPy scalars reach a Relay shape or axis without becoming Python ints.

    ## Why it matters

    `list(array)` and `array[0]` give NumPy scalars, which keep their dtype in TVM. A Python int
    becomes int32, like Relay's other shapes, but an int64 scalar makes an int64 dimension, and
    the mixture has broken lowering for CUDA. Reductions, `concatenate`, `stack` and `split` raise
    when a lone NumPy scalar stands for an `int`.

    The rule follows the result of `.numpy()`, `.asnumpy()` and `try_infer_value` through variables,
    containers, arithmetic and helpers, and reports where it is taken apart. It does not follow
    arrays that NumPy itself creates.

    It does not report:

    - Relax, whose shapes are int64;
    - TFLite's `get_tensor_value` and `...AsNumpy()`, whose shapes are int32 as a rule;
    - an array that is cast to int32, or cast to int64 for an axis or the bounds of a slice;
    - a lone scalar that the operator accepts, such as the axis of `expand_dims`;
    - a list of axes for a reduction or `transpose`, where the dtype changes nothing;
    - lists for `reshape` and `squeeze`, unless your TVM is too old to convert them itself.

    ## Fix

    The fix takes the items out with `.tolist()` or `.item()`. It never casts the array, so it does
    not undo `int32-index`. It is unsafe because the dtype of the graph's shapes changes.

    There is no fix when the value may be something other than an array, or when other code needs
    its items to be NumPy's.
    """
    harm = _harms(module)[array]
    yield Finding(
        array,
        f"This array's items reach the `{harm.parameter}` of `{harm.operator}` as NumPy scalars. "
        f"{_CONSEQUENCES[harm.role]}. Convert to Python ints, with `.tolist()` or `int`.",
        lambda: convert(Term(module, array)),
    )


def _converts_lists(call: Call) -> bool:
    """Whether the operator's Python wrapper converts. One that is out of reach is taken to."""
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
