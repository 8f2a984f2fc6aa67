import ast
import math
from collections.abc import Iterator

from reviewer.analysis.consumers import Use
from reviewer.analysis.flow import Merge
from reviewer.analysis.sources import literal
from reviewer.analysis.terms import Found, Term, transitive
from reviewer.api import Example, Finding, Module, rule
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.narrowing import Verdict, narrowed, verdict
from reviewer.converters.values import forward, uses

from .._absence import Absent, written_default
from ._converters import Converter, files_with_converters
from ._failures import depends_on_class
from ._harmless import is_harmless
from ._places import Slip, findings, taken
from ._schemas import MODES, describe_opsets


@rule(
    "onnx-wrong-default",
    on=files_with_converters,
    bad=[
        Example(
            """
            from tvm import relax
            from tvm.relax.frontend.onnx.onnx_frontend import OnnxOpConverter

            class LeakyRelu(OnnxOpConverter):
                @classmethod
                def _impl_v6(cls, bb, inputs, attr, params):
                    return relax.op.nn.leakyrelu(inputs[0], attr.get("alpha", 0.1))
            """
        ),
    ],
    good=[
        Example(
            """
            from tvm import relax
            from tvm.relax.frontend.onnx.onnx_frontend import OnnxOpConverter

            class LeakyRelu(OnnxOpConverter):
                @classmethod
                def _impl_v6(cls, bb, inputs, attr, params):
                    return relax.op.nn.leakyrelu(inputs[0], attr.get("alpha", 0.01))
            """
        ),
    ],
)
def onnx_wrong_default(_: ast.Module, module: Module) -> Iterator[Finding]:
    """An ONNX converter gives a missing attribute another default than the schema does.

    ## Why it matters

    Exporters leave out an attribute that has its default, and tests usually set it. The converter
    then passes its tests and computes something else for a real model, with no error.

    The rule compares the literal in `attr.get(name, literal)`, or in the branch that runs when the
    attribute is missing, with ONNX's schema. It checks the function's own opset and the later ones
    that it gets, since a default may change: Softmax's `axis` is 1 before opset 13 and -1 from it.

    It does not report None, or a string that is none of ONNX's modes, as these may mark the
    attribute as missing. Nor does it check a list, a computed default, or one that the schema
    gives only in prose.
    """
    return findings(slip for each in taken(module, Kind.ATTRIBUTE) for slip in _slips(*each))


def _slips(converter: Converter, read: Value) -> Iterator[Slip]:
    name = str(read.key)
    schemas = {n: each for n, each in converter.schemas(name).items() if each.default is not None}
    if not schemas or type(read.term.node) is ast.Compare or is_harmless(converter.operator, name):
        return
    for default in _defaults(read, converter.lacking(name)):
        wrong = [opset for opset, each in schemas.items() if _differs(default, each.default)]
        # GridSample's default changed only its name, from "bilinear" to "linear".
        is_renamed = isinstance(default, str) and len(wrong) < len(schemas)
        opsets = [each for each in wrong if each >= converter.start]
        if not opsets or is_renamed or depends_on_class(read.term):
            continue
        if not all(_ignores(use, default, schemas[opsets[0]].default) for use in uses(read.term)):
            right = schemas[opsets[0]].default_text
            opsets = [each for each in opsets if schemas[each].default_text == right]
            where = f" at {describe_opsets(opsets)}" if len(wrong) < len(schemas) else ""
            shown = f'"{default}"' if isinstance(default, str) else default
            yield Slip(
                converter,
                read,
                f"`{name}` defaults to {shown} here, but to {right} in ONNX's "
                f"{{operators}}{where}. A model that leaves it out is converted wrongly.",
            )


def _defaults(read: Value, case: Absent) -> Iterator[float | str]:
    """The literals that stand in for the attribute when it is missing."""
    written = written_default(read.term)
    if written and not case.is_subject(read):
        places = [written]
    else:
        places = [*(each.term for each in _other_sides(read.term, case)), *_on_error(read.term)]
    for default in (_plain(literal(each)) for each in places):
        if isinstance(default, int | float | str):
            yield default


def _on_error(lookup: Term) -> list[Term]:
    """What the handler assigns instead, where a `try` only puts the lookup in a variable."""
    assignment = lookup.parent
    match assignment and lookup.at(assignment).parent:
        case ast.Try(
            [ast.Assign([ast.Name(name)], ast.Subscript())],
            [ast.ExceptHandler(body=[ast.Assign([ast.Name(same)], default)])],
        ) if same == name and default is not lookup.node:
            return [lookup.at(default)]
    return []


def _plain(value: object) -> object:
    return value.decode(errors="replace") if isinstance(value, bytes) else value


@transitive
def _other_sides(term: Term, case: Absent) -> Iterator[Term | Found]:
    """What the case gets instead, where a test of the attribute first chooses between values."""
    node, parent = term.node, term.parent
    test = node.test if isinstance(node, Merge | ast.IfExp) else None
    if test and verdict(term.at(test), case) in (Verdict.TRUE, Verdict.FALSE):
        sides = narrowed(term, case)
        yield from [] if isinstance(sides, Value) else map(Found, sides)
    elif isinstance(parent, ast.BoolOp) and isinstance(parent.op, ast.Or):
        yield Found(term.at(parent.values[-1]))
    else:
        yield from (each for each in forward(term) if isinstance(each, Term) and not each.path)
        match parent:
            case ast.Call(ast.Name("bool" | "float" | "int")):
                yield term.at(parent)
            case ast.Attribute(_, "decode") if call := term.at(parent).parent:
                yield term.at(call)


def _ignores(use: Use, *defaults: object) -> bool:
    """Whether the use only compares the value with a literal that is none of these."""
    match use.user:
        case ast.Compare(_, [ast.Eq() | ast.NotEq()], [other]):
            return _plain(literal(use.term.at(other))) not in (None, *defaults)
    return False


def _differs(default: float | str, right: float | str | None) -> bool:
    if isinstance(default, str) and isinstance(right, str):
        return default.lower() in MODES and default.lower() != right.lower()
    if isinstance(default, int | float) and isinstance(right, int | float):
        return not math.isclose(default, right, rel_tol=1e-3)
    return False
