import ast
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import takewhile

from reviewer.analysis import vocabulary
from reviewer.analysis.conditions import Place, conditions, is_handled
from reviewer.analysis.consumers import Use, consumers
from reviewer.analysis.helpers import callers
from reviewer.analysis.sources import literal
from reviewer.analysis.terms import Term
from reviewer.api import Example, Finding, Module, Severity, frontend, rule
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.values import is_tested, spelling

from ._owners import owners
from ._schemas import Schema, checkout, schema

_GETTERS = frozenset({"get_int", "get_int_tuple", "get_str"})
_ON_EVERY_OBJECT = _GETTERS | {"handle", "keys", "list_field_info", "same_as"}

_SOURCES = {
    "src/relay/op/border.cc": """
        struct BorderAttrs : public tvm::AttrsNode<BorderAttrs> {
          TVM_DECLARE_ATTRS(BorderAttrs, "relay.attrs.BorderAttrs") { TVM_ATTR_FIELD(width); }
        };

        RELAY_REGISTER_OP("nn.border")
            .set_attrs_type<BorderAttrs>()
            .add_argument("data", "Tensor", "The image.")
            .add_argument("fill", "Tensor", "The border's value.");
        """
}


def _attributes(module: Module) -> Iterator[Term]:
    """Each parameter that may hold a call's attributes, and each `call.attrs` in each context."""
    if "attrs" not in module.source.text or not checkout(module):
        return
    parameters = [] if frontend(module) else module.syntax.nodes(ast.arg)
    yield from (Term(module, each) for each in parameters if vocabulary.ATTRIBUTES.fits(each.arg))
    for term in (Term(module, e) for e in module.syntax.attributes("attrs")):
        yield from (term, *callers(term))


@rule(
    "stale-attr",
    on=ast.Module,
    severity=Severity.ERROR,
    bad=[
        Example(
            """
            import tvm

            @tvm.ir.register_op_attr("nn.border", "target.npu")
            def is_supported(call):
                return call.attrs.fill == 0
            """,
            files=_SOURCES,
        )
    ],
    good=[
        Example(
            """
            import tvm

            @tvm.ir.register_op_attr("nn.border", "target.npu")
            def is_supported(call):
                return call.attrs.width < 8 and call.args[1].data.numpy() == 0
            """,
            files=_SOURCES,
        )
    ],
)
def stale_attr(_: ast.Module, module: Module) -> Iterator[Finding]:
    """Code reads an attribute that its operator does not have.

    ## Why it matters

    An operator's attributes are declared in C++. When one is renamed or becomes an operand,
    the Python that reads it still imports, and raises `AttributeError` on the first model that
    reaches the line.

    The rule takes the operator from a test such as `call.op.name == "take"`, or from where the
    function is registered: a `register_...` call, a strategy, or a table of operators. It follows
    the attributes through variables and into helpers. It takes the fields from the C++ of the
    checkout that holds the file, at the revision under review.

    It does not report:

    - anything, when the file is not inside a checkout with TVM's C++ sources;
    - a field that any one of the function's operators has;
    - a read behind `hasattr` or a test of `keys()` or of the class, or whose error is caught.
    """
    found = (_stale(attrs, use) for attrs in _attributes(module) for use in consumers(attrs))
    yield from {each.node: each for each in found if each}.values()


def _stale(attrs: Term, use: Use) -> Finding | None:
    if use.term.path or not (found := _field_read(use.term)):
        return None
    read, field = found
    operators = sorted(owners(attrs, read))
    schemas = [each for name in operators if (each := schema(attrs.module, name))]
    if not schemas or len(schemas) < len(operators):
        return None
    if any(field in each.fields for each in schemas) or _is_optional(read, field):
        return None
    classes = " or ".join(f"`{name}`" for name in sorted(schemas[0].classes))
    return Finding(
        (read if read.module is attrs.module else read.outermost).node,
        f"`{operators[0]}` has no attribute `{field}` in {classes}, so this raises "
        f"AttributeError. {_advice(field, schemas[0])}",
    )


def _field_read(attrs: Term) -> tuple[Term, str] | None:
    if (read := attrs.parent) is None:
        return None
    field: object = None
    match read, attrs.at(read).parent:
        case ast.Subscript(whole, index, ast.Load()), _ if whole is attrs.node:
            field = literal(attrs.at(index))
        case ast.Call(ast.Name("getattr"), [whole, name]), _ if whole is attrs.node:
            field = literal(attrs.at(name))
        case ast.Attribute(_, method), ast.Call(callee, given) as call if callee is read:
            read, field = call, method in _GETTERS and given and literal(attrs.at(given[0]))
        case ast.Attribute(_, name, ast.Load()), _ if not name.startswith("_"):
            field = name not in _ON_EVERY_OBJECT and name
    return (attrs.at(read), field) if isinstance(field, str) else None


def _is_optional(read: Term, field: str) -> bool:
    """Whether the code allows for the field's absence, as code for several releases does."""
    # A helper of several operators may tell them apart by any of its arguments.
    in_helper = takewhile(lambda each: each.test.frames, conditions(read)) if read.frames else ()
    is_chosen = any(each.place is not Place.NESTED for each in in_helper)
    return is_chosen or is_handled(read, AttributeError) or is_tested(read, _SignOf(field))


@dataclass(frozen=True)
class _SignOf:
    field: str

    def __call__(self, value: Value) -> bool:
        written = spelling(value)
        is_field = value.kind is Kind.LITERAL and written == self.field
        return is_field or written.endswith("Attrs") or vocabulary.VERSION.fits(written)


def _advice(field: str, found: Schema) -> str:
    match get_close_matches(field, sorted({*found.fields, *found.operands}), n=1, cutoff=0.7):
        case [name] if name in found.fields:
            return f"Did you mean `{name}`?"
        case [name]:
            return f"Read the operand `{name}`, at index {found.operands.index(name)} of the call."
    return f"Its attributes are {', '.join(f'`{name}`' for name in sorted(found.fields))}."
