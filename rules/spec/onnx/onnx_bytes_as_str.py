import ast
from collections.abc import Iterator

from reviewer.analysis import vocabulary
from reviewer.analysis.consumers import Use
from reviewer.analysis.sources import constant, literal, sources
from reviewer.analysis.terms import Term
from reviewer.api import Example, Finding, Module, Severity, rule
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.narrowing import Supposition
from reviewer.converters.values import ANY_ITEM, some, uses

from .._absence import written_default
from ._converters import Converter, converters, files_with_converters
from ._failures import reached
from ._places import Slip, findings, taken


@rule(
    "onnx-bytes-as-str",
    on=files_with_converters,
    severity=Severity.ERROR,
    bad=[
        Example(
            """
            from tvm import relax
            from tvm.relax.frontend.onnx.onnx_frontend import OnnxOpConverter

            class Gelu(OnnxOpConverter):
                @classmethod
                def _impl_v20(cls, bb, inputs, attr, params):
                    if attr.get("approximate", "none") == "tanh":
                        return relax.op.nn.gelu_tanh(inputs[0])
                    return relax.op.nn.gelu(inputs[0])
            """
        ),
    ],
    good=[
        Example(
            """
            from tvm import relax
            from tvm.relax.frontend.onnx.onnx_frontend import OnnxOpConverter

            class Gelu(OnnxOpConverter):
                @classmethod
                def _impl_v20(cls, bb, inputs, attr, params):
                    if attr.get("approximate", b"none").decode() == "tanh":
                        return relax.op.nn.gelu_tanh(inputs[0])
                    return relax.op.nn.gelu(inputs[0])
            """
        ),
    ],
)
def onnx_bytes_as_str(_: ast.Module, module: Module) -> Iterator[Finding]:
    """An ONNX converter compares a string attribute, which is bytes, with a `str`.

    ## Why it matters

    The importer hands over an attribute as protobuf holds it, and `b"tanh" == "tanh"` is false. A
    model that sets the attribute takes the wrong branch, or is refused though it is supported. A
    default that is a `str` hides this from a test that leaves the attribute out.

    The rule reports `==`, `!=`, `in`, `match`, `startswith`, `endswith` and a lookup in a
    dictionary, for a string and for an item of a list of strings. It does not report a value that
    is compared with bytes too, or a file whose importer decodes the attributes.
    """
    if not _decodes_attributes(module):
        reads = taken(module, Kind.ATTRIBUTE)
        yield from findings(slip for each in reads for slip in _slips(*each))


def _slips(converter: Converter, read: Value) -> Iterator[Slip]:
    types = {each.type for each in converter.schemas(read.key).values()}
    if types.isdisjoint({"STRING", "STRINGS"}) or isinstance(read.term.node, ast.Compare):
        return
    start = read.term if "STRING" in types else read.term._replace(path=ANY_ITEM)
    compared = {each.term: [*_compared_with(each)] for each in _uses_as_bytes(start)}
    if any(isinstance(each, bytes) for others in compared.values() for each in others):
        return
    # A test for the default may be what decides whether to decode.
    is_decoded = any(getattr(each.parent, "attr", None) == "decode" for each in compared)
    default = written_default(read.term) if is_decoded else None
    marks = ("", literal(default) if default else "")
    for term, others in compared.items():
        text = next((each for each in others if isinstance(each, str) and each not in marks), None)
        if text and any(reached(term, Supposition.about(read, ["bytes"]))):
            yield Slip(
                converter,
                read,
                f"The attribute `{read.key}` of {{operators}} arrives as bytes, and never equals "
                f'the string "{text}" that it is compared with. Decode it first.',
            )


def _uses_as_bytes(start: Term) -> Iterator[Use]:
    """The uses that get no decoded value on any path."""
    pending = [start]
    for term in pending:  # The list grows as methods that give bytes are passed.
        for use in (each for each in uses(term) if not each.term.path):
            calls = (each.term for each in some(use.term, Kind.CALL))
            if any(each not in pending for each in calls) or _is_chosen_by_and(use.term):
                continue
            yield use
            if isinstance(use.user, ast.Attribute) and use.user.attr in ("lower", "strip", "upper"):
                call = use.term.at(use.term.at(use.user).parent or use.user)
                pending += [] if call in pending else [call]
            match use.user:
                case ast.Call(ast.Name("str"), [_], []) if use.term.at(use.user) not in pending:
                    pending.append(use.term.at(use.user))  # It gives "b'tanh'".


def _is_chosen_by_and(term: Term) -> bool:
    """Whether it comes from an `and`, such as `mode and mode.decode()`, which gives no bytes."""
    return any(isinstance(each.node, ast.BoolOp) for each in sources(term))


def _compared_with(use: Use) -> Iterator[object]:
    term = use.term
    match use.user:
        case ast.Compare(left, [ast.Eq() | ast.NotEq()], [right]):
            yield from map(constant, sources(term.at(right if left is term.node else left)))
        case ast.Compare(key, [ast.In() | ast.NotIn()], [table]) | ast.Subscript(table, key):
            yield from _members(term.at(table)) if key is term.node else ()
        case ast.Call(ast.Attribute(table, "get" | "index"), [key, *_]) if key is term.node:
            yield from _members(term.at(table))
        case ast.Attribute(_, "startswith" | "endswith") as method:
            for part in getattr(term.at(method).parent, "args", [])[:1]:
                yield from [
                    *map(constant, sources(term.at(part))),
                    *_members(term.at(part)),
                ]
        case ast.Match(_, cases):
            patterns = (node for each in cases for node in ast.walk(each.pattern))
            yield from (each.value for each in patterns if isinstance(each, ast.Constant))


def _members(table: Term) -> Iterator[object]:
    """The items of a collection, or the keys of a dictionary."""
    for each in sources(table):
        if isinstance(each.node, ast.Dict) and not each.path:
            members = [found for key in each.node.keys if key for found in sources(each.at(key))]
        else:
            members = sources(each._replace(path=(*each.path, *ANY_ITEM)))
        yield from map(constant, members)


def _decodes_attributes(module: Module) -> bool:
    """Whether code of the importer both reads an AttributeProto's strings and decodes."""
    functions = {module.syntax.function(each) for each in module.names.calls("decode")}
    spelled = vocabulary.spellings(*filter(None, functions - converters(module).keys()))
    return not {"s", "strings", "get_attribute_value"}.isdisjoint(spelled)
