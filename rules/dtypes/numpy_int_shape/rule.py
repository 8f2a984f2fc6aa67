import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import NamedTuple

from reviewer.analysis.terms import Found, Term
from reviewer.api import IR, Example, Finding, Module, frontend, per_module, rule, unpacks_arguments
from reviewer.converters.idioms import READ_CONSTANT, VECTOR_SUFFIX
from reviewer.converters.kinds import Value
from reviewer.converters.operators import (
    DECLARE_SHAPES,
    Call,
    Role,
    describe,
    is_make_call,
    operators_with,
)
from reviewer.converters.signatures import contexts
from reviewer.converters.values import ANY_ITEM, values

from ..._repairs import LETS_MODELS_THROUGH
from ._conversion import convert, is_computed_with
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
_PADS = _Effect(IR.RELAY, (1,), {Array.CAST_TO_NARROW}, _MIXES.format("the padding"))
_EFFECTS = {
    Role.SHAPE: _Effect(IR.RELAY, (1,), _SELDOM_INT64, _MIXES.format("the result's shape")),
    Role.PAD: _PADS,
    Role.PAD_PAIRS: _PADS._replace(depths=(1, 2)),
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
# In Relay and in Relax, these take a list and raise for an array.
_NO_ARRAY = Role.SHAPE | Role.RELAX_INTS
_PROMOTED = " In NumPy 1, arithmetic with a Python int makes int64 of TFLite's int32."
# In later releases these apply `int` to each item of a list.
_LEARNED_TO_CONVERT = frozenset({"reshape", "squeeze"})


class _Harm(NamedTuple):
    operator: str
    parameter: str
    role: Role
    depth: int

    @property
    def is_row(self) -> bool:
        return self.role is Role.PAD_PAIRS and self.depth == 1


@per_module
def _harms(module: Module) -> dict[ast.AST, tuple[_Harm, bool]]:
    """For each array that is taken apart: its worst harm, and whether it comes from TFLite."""
    reached: dict[_Harm, dict[Found, None]] = defaultdict(dict)
    found: dict[ast.AST, tuple[_Harm, bool]] = {}
    for call in _operator_calls(module):
        for given, harm in _given(call):
            if harm.role is _NO_ARRAY:
                if _is_whole_array(given):
                    found[given.node] = harm, False
            elif taken_from(given, None) and not _is_repaired(call, harm.role):
                reached[harm] |= dict.fromkeys(taken_from(given, INFERRED))
    for harm in sorted(reached, key=lambda each: (each.role is Role.LIST, not each.is_row)):
        harmless = _EFFECTS[harm.role].harmless
        if harm.role is Role.LIST and harm.parameter in ("axis", "axes"):
            harmless = harmless | _FROM_TFLITE  # Axes are passed on as they are, in int32.
        for [array] in reached[harm]:
            origins = {*filter(None, arrays(array, INFERRED))} or {Array.AS_STORED}
            if harm.operator in DECLARE_SHAPES and not is_computed_with(array):
                origins -= _FROM_TFLITE  # The variable's shape stays int32.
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
    is_wrapper = any(name.endswith("._make") for name in module.names.imports)
    if is_wrapper or any(name.startswith("tvm.relay") for name in module.names.imports):
        irs.add(IR.RELAY)
    if module.package.startswith("tvm.relax.op"):
        irs.add(IR.RELAX)
    roles = (role for role, effect in _EFFECTS.items() if effect.ir in irs)
    names = {name: None for role in roles for name in ("AttrCvt", *operators_with(role))}
    made = filter(is_make_call, module.syntax.nodes(ast.Call)) if is_wrapper else ()
    for node in dict.fromkeys([*module.names.calls(*names), *made]):
        call = describe(Term(module, node))
        if call.ir in irs and ".dyn." not in (module.names.qualified(node.func) or ""):
            yield call


def _given(call: Call) -> Iterator[tuple[Term, _Harm]]:
    """Each argument, or item of one, that must not be NumPy's."""
    for given, slot in call.arguments:
        if (places := _places(call.ir, slot.role)) and not _is_written_out(given.node):
            parameter = slot.keywords.split()[-1 if call.ir is IR.RELAX else 0]
            for reached, (role, depth) in product(contexts(given), places):
                item = reached.at(reached.node, reached.path + ANY_ITEM * depth)
                yield item, _Harm(call.name, parameter, role, depth)


@cache
def _places(ir: IR | None, roles: Role) -> list[tuple[Role, int]]:
    """The role and the depth of each harm that a parameter can suffer."""
    fitting = (each for each, effect in _EFFECTS.items() if effect.ir is ir and each in roles)
    found = [(role, depth) for role in fitting for depth in _EFFECTS[role].depths]
    return [*found, (_NO_ARRAY, 0)] if roles & _NO_ARRAY else found


def _is_written_out(node: ast.AST) -> bool:
    if isinstance(node, ast.List | ast.Tuple):
        return all(map(_is_written_out, node.elts))
    return isinstance(node.operand if isinstance(node, ast.UnaryOp) else node, ast.Constant)


def _is_whole_array(given: Term) -> bool:
    may_be = not given.path and any(arrays(given, None)) and not taken_from(given, None)
    return may_be and any(arrays(given, INFERRED))


def _is_repaired(call: Call, role: Role) -> bool:
    if role is Role.BOUND:
        has_float = any(all(map(_is_float, values(each))) for each in call.having(role))
        return has_float or call.dtype is not None or unpacks_arguments(call.node)
    return role in (Role.SHAPE, Role.LIST) and _converts_lists(call)


def _is_float(value: Value) -> bool:
    match value.term.node:
        case ast.BinOp(op=ast.Div()) | ast.Call(ast.Name("float")):
            return True
    return isinstance(value.key, float)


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
                axis = params[inputs[-1].name_hint].numpy()[0].tolist()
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
    `expand_dims`, `tile`, resizes, and the sizes, strides and padding of pools and convolutions,
    for a lone one in place of a list. Its `arange` takes one for a float, and gives float32 unless
    it has a `dtype`. A whole array raises as a shape in either IR, as a pair of pads in Relay, and
    in Relax's `strided_slice`.

    The rule follows the result of `.numpy()`, `.asnumpy()`, a flatbuffer's `...AsNumpy()`,
    `get_tensor_value` and `try_infer_value` through variables, containers, arithmetic and helpers,
    and reports where it is taken apart. It checks converters, the shapes of their Relay variables,
    and the operators' Python wrappers. In the wrapper of an operator that it does not know, it goes
    by names such as `shape`. It does not follow arrays that NumPy makes of Python's numbers.

    It does not report:

    - a list for a shape or a pad in Relax, which converts the items itself;
    - in Relay's lists, an array that is cast to int32, or to int64 for an axis or a slice's bounds;
    - there too, TFLite's `get_tensor_value`, which is int32 as a rule, unless it gives a pad;
    - a flatbuffer's shape that a variable gets without any arithmetic;
    - a lone scalar that the operator accepts, such as the axis of Relay's `expand_dims`;
    - an `arange` with a float among its bounds, which is float32 either way;
    - a list of axes for a reduction or `transpose`, where the dtype changes nothing;
    - lists for `reshape` and `squeeze`, unless your TVM is too old to convert them itself.

    ## Fix

    The fix calls `.tolist()`, which gives a number for a scalar and a list for a row. It never
    casts the array, so it does not undo `int32-index`. It is unsafe because the dtype of the
    graph's shapes changes, or because a model that failed goes on.

    There is no fix when the value may be something other than an array, when other code needs
    its items to be NumPy's, or when it does arithmetic on a row.
    """
    harm, is_from_tflite = _harms(module)[array]
    place = f"the `{harm.parameter}` of `{harm.operator}`"
    if harm.role is _NO_ARRAY or harm.is_row:
        subject = "This array's rows reach" if harm.is_row else "This NumPy array reaches"
        message = f"{subject} {place}, which takes lists and not arrays. Convert with `.tolist()`."
        risk = LETS_MODELS_THROUGH
    else:
        effect = _EFFECTS[harm.role]
        note = _PROMOTED if is_from_tflite and effect.harmless else ""
        message = (
            f"This array's items reach {place} as NumPy scalars. "
            f"{effect.consequence}.{note} Convert to Python ints, with `.tolist()` or `int`."
        )
        risk = effect.risk
    yield Finding(array, message, lambda: convert(Term(module, array), risk, harm.is_row))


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
