import ast
from collections.abc import Iterable, Iterator

from reviewer.analysis import vocabulary
from reviewer.analysis.conditions import known_classes
from reviewer.analysis.consumers import formula
from reviewer.analysis.terms import Found, Term, transitive
from reviewer.api import Example, Finding, Framework, Module, frontend, last_name, operator, rule
from reviewer.converters.idioms import arguments, callee_name, first_argument
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.operators import Role, describe, dtype_name, operators_with
from reviewer.converters.signatures import contexts
from reviewer.converters.values import ANY_ITEM, is_tested, only, spelling, tracing, uses, values

from .._context import converter_name, serves
from ._destinations import End, carry, destinations

# These frameworks allow any float dtype. The others mostly define operators for float32 alone.
_ANY_FLOAT = {Framework.ONNX, Framework.PYTORCH}
_MAKERS = ("astype", "cast", "const", "full", "ones", "zeros")
_EXAMPLE = """
    from tvm import relax

    class Halve:
        @classmethod
        def _impl_v1(cls, bb, inputs, attr, params):
            return inputs[0] * relax.const({})
"""


def _float32_calls(module: Module) -> Iterator[ast.Call]:
    """The calls at fault. A formula is reported once for its numbers, and for each attribute."""
    converter = frontend(module)
    if converter is None or not converter.frameworks <= _ANY_FLOAT:
        return
    reported = set()
    for node in module.names.calls(*_MAKERS):
        term = Term(module, node)
        if any(map(_is_mixed, _suspects(term))):
            subject = (formula(term), *_attributes_behind(first_argument(term) or term))
            yield from [] if subject in reported else [node]
            reported.add(subject)
    for node in module.names.calls("partial", *operators_with(Role.OUT_DTYPE)):
        term = Term(module, node)
        if dtype_name(_out_dtype(term)) == "float32" and any(map(_is_forced, contexts(term))):
            yield node


@rule(
    "hardcoded-float-dtype",
    on=_float32_calls,
    bad=[
        Example(_EXAMPLE.format("0.5")),
        Example(
            """
            from torch import fx
            from tvm import relax

            def convert_product(self, node: fx.Node):
                left, right = self.retrieve_args(node)
                return relax.op.matmul(left, right, out_dtype="float32")
            """
        ),
    ],
    good=[Example(_EXAMPLE.format("0.5, inputs[0].struct_info.dtype"))],
)
def hardcoded_float_dtype(call: ast.Call, module: Module) -> Iterator[Finding]:
    """A converter uses float32 where the model's operand may have any float dtype.

    ## Why it matters

    TVM's operators do not promote dtypes, and `const(0.5)` is float32. Combined with a float16 or
    float64 operand it fails the type check, so the model does not import. `out_dtype="float32"`
    on a convolution or a matrix product gives such a model the wrong dtype, or fails at the bias.

    The rule follows a float32 constant or cast to the operator that combines it with a tensor whose
    dtype comes from the model. It checks ONNX and PyTorch converters. It is silent after a test of
    a dtype, where a result is cast back, and for quantisation, resizing and non-maximum
    suppression, which have operands that are always float32.

    A formula is reported once for its plain numbers, and once for each attribute in it.
    """
    name = converter_name(module, call)
    if last_name(call.func) == "partial":
        name = f"`{last_name(call.args[0])}`"
    if out_dtype := _out_dtype(Term(module, call)):
        yield Finding(
            out_dtype.node,
            f"`out_dtype` makes the result of {name} float32 whatever its operands are, so a "
            "float16 or float64 model gets the wrong dtype or fails to import. Leave it out.",
            identity=call,
        )
    else:
        yield Finding(
            call,
            f"This value is float32, and {name} combines it with an operand of any float dtype, "
            "so a float16 or float64 model fails TVM's type check. Give it the operand's dtype.",
        )


def _suspects(term: Term) -> Iterator[Term]:
    """The contexts in which the call makes a float32 tensor."""
    call = describe(term)
    if dtype_name(call.dtype) == "float32":
        inner = only(call.first(Role.CONVERTED) or term, Kind.CALL)
        yield from contexts(term) if call.ir or any(describe(e.term).ir for e in inner) else ()
    elif call.ir and call.name == "const" and len(arguments(term)) == 1:
        for each in contexts(term):
            [value] = arguments(each)
            yield from [each] if _python_floats(value) or "float" in known_classes(value) else []


@tracing
def _python_floats(value: Value) -> Iterable[Term | bool]:
    match value.kind, value.term.node:
        case Kind.LITERAL, _:
            return [True] if isinstance(value.key, float) else []
        case Kind.FIELD | Kind.CALL, _ if spelling(value) in ("float", "float32", "inf", "pi"):
            return [True]
        case Kind.CALL, ast.Call(ast.Attribute(ast.Name("math"), "sqrt" | "log" | "exp")):
            return [True]
        case Kind.CALL, _ if not (call := describe(value.term)).ir:
            return [True] if dtype_name(call.dtype) == "float32" else []
        case Kind.OTHER, ast.BinOp(left, how, right):
            parts = [value.term.at(left), value.term.at(right)]
            is_ratio = isinstance(how, ast.Div) and all(only(e, Kind.LITERAL) for e in parts)
            return [True] if is_ratio else parts
        case Kind.OTHER, ast.UnaryOp(_, inner):
            return [value.term.at(inner)]
    return []


@tracing
def _attributes_behind(value: Value) -> Iterable[object]:
    if value.kind is Kind.CALL and callee_name(value.term) == "float":
        return arguments(value.term)
    return [value.key] if value.kind in (Kind.ATTRIBUTE, Kind.OPERAND) else []


def _is_mixed(term: Term) -> bool:
    is_mixed = bool(_meetings(term)) and not _is_meant(term)
    return is_mixed and not any(_is_cast(e.term) and _is_meant(e.term) for e in uses(term))


def _is_cast(term: Term) -> bool:
    return any(getattr(each, "end", None) is End.CAST for each in carry(term))


@transitive
def _meetings(term: Term) -> Iterable[Term | bool]:
    """Empty unless the value is first combined with a tensor whose dtype the model decides."""
    partners = [each.term for each in carry(term) if isinstance(each, Found)]
    if partners:
        return [True] if any(map(_has_operand_dtype, partners)) else []
    return [] if _is_cast(term) else [each for each in carry(term) if isinstance(each, Term)]


def _has_operand_dtype(tensor: Term) -> bool:
    """True if it does on every path that has no default. For a list, one item is enough."""
    if tensor.path:
        return bool(_operands_behind(tensor))
    tensors = [each for each in values(tensor) if each.kind is not Kind.LITERAL]
    return bool(tensors) and all(_operands_behind(each.term) for each in tensors)


@tracing
def _operands_behind(value: Value) -> Iterable[Term | bool]:
    """Empty unless the value has the dtype of an operand."""
    term = value.term
    match value.kind, term.node:
        case (Kind.OPERAND, _):
            return [True]
        case Kind.PARAMETER, ast.arg(_, ast.expr() as annotation):
            return [True] if last_name(annotation) in ("Expr", "Var") else []
        case Kind.CALL, _:
            givers = describe(term).sharing_dtype
            return [*givers, *(each.at(each.node, ANY_ITEM) for each in givers)]
        case Kind.OTHER, ast.BinOp(left, _, right) | ast.AugAssign(left, _, right):
            return [term.at(left), term.at(right)]
        case Kind.OTHER, ast.UnaryOp(ast.USub(), inner):
            return [term.at(inner)]
    return []


def _out_dtype(term: Term) -> Term | None:
    match term.node:
        case ast.Call(_, [built, *_], keywords) if callee_name(term) == "partial":
            given = (term.at(each.value) for each in keywords if each.arg == "out_dtype")
            return next(given, None) if operator(term.module, ast.Call(built, [], [])) else None
    return describe(term).first(Role.OUT_DTYPE)


def _is_forced(term: Term) -> bool:
    """Whether the product is of an operand, and float32 is more than its accumulator."""
    factor = describe(term).first(Role.FACTOR)
    is_kept = not factor or (_has_operand_dtype(factor) and End.CAST not in destinations(term))
    return is_kept and not _is_meant(term)


def _is_meant(term: Term) -> bool:
    return is_tested(term, _is_dtype) or serves(term, vocabulary.FLOAT32_OPERATOR)


def _is_dtype(value: Value) -> bool:
    is_named = value.kind in (Kind.LITERAL, Kind.FIELD) and vocabulary.FLOAT.fits(spelling(value))
    return is_named or value.kind is Kind.DTYPES or vocabulary.DTYPE.fits(spelling(value))
