from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from reviewer.api import (
    Example,
    Finding,
    Module,
    Severity,
    guards,
    is_caught,
    only_value,
    rule,
)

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


def _reads(module: Module) -> Iterator[ast.expr]:
    if "attrs" not in module.source.text or not checkout(module):
        return
    yield from [each for each in module.syntax.nodes(ast.Name) if each.id.endswith("attrs")]
    yield from [each for each in module.syntax.nodes(ast.Attribute) if each.attr.endswith("attrs")]


@rule(
    "stale-attr",
    on=_reads,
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
def stale_attr(attrs: ast.expr, module: Module) -> Iterator[Finding]:
    """Code reads an attribute that its operator does not have.

    ## Why it matters

    An operator's attributes are declared in C++. When one is renamed or becomes an operand,
    the Python that reads it still imports, and raises `AttributeError` on the first model that
    reaches the line.

    The rule takes the operator from a test such as `call.op.name == "take"`, or from where the
    function is registered: a `register_...` call, a strategy, or a table of operators. It takes
    the fields from the C++ of the checkout that holds the file, at the revision under review.

    It does not report:

    - anything, when the file is not inside a checkout with TVM's C++ sources;
    - a field that any one of the function's operators has;
    - a read behind `hasattr` or a test of `keys()` or of the class, or whose error is caught.
    """
    if not (found := _field_read(module, attrs)):
        return
    read, field = found
    operators = sorted(owners(module, attrs))
    schemas = [each for name in operators if (each := schema(module, name))]
    if not schemas or len(schemas) < len(operators):
        return
    if any(field in each.fields for each in schemas) or _is_optional(module, read, field):
        return
    classes = " or ".join(f"`{name}`" for name in sorted(schemas[0].classes))
    yield Finding(
        read,
        f"`{operators[0]}` has no attribute `{field}` in {classes}, so this raises "
        f"AttributeError. {_advice(field, schemas[0])}",
    )


def _field_read(module: Module, attrs: ast.expr) -> tuple[ast.expr, str] | None:
    read = module.syntax.parent(attrs)
    above = module.syntax.parent(read) if read else None
    match read, above:
        case ast.Subscript(_, ast.Constant(str(field)), ast.Load()) as item, _:
            return item, field
        case ast.Attribute(_, method), ast.Call(callee, arguments) as call if callee is read:
            match arguments:
                case [ast.Constant(str(field))] if method in _GETTERS:
                    return call, field
        case ast.Attribute(_, field, ast.Load()) as member, _:
            if field not in _ON_EVERY_OBJECT and not field.startswith("_"):
                return member, field
    return None


def _is_optional(module: Module, read: ast.expr, field: str) -> bool:
    """Whether the code allows for the field's absence, as code for several releases does."""
    if is_caught(module, read, AttributeError):
        return True
    tests = (only_value(module, each.test) or each.test for each in guards(module, read))
    signs = rf"{re.escape(repr(field))}|(?i:version)|isinstance\(.*Attrs\b"
    return any(re.search(signs, ast.unparse(test)) for test in tests)


def _advice(field: str, found: Schema) -> str:
    from difflib import get_close_matches

    match get_close_matches(field, sorted({*found.fields, *found.operands}), n=1, cutoff=0.7):
        case [name] if name in found.fields:
            return f"Did you mean `{name}`?"
        case [name]:
            return f"Read the operand `{name}`, at index {found.operands.index(name)} of the call."
    return f"Its attributes are {', '.join(f'`{name}`' for name in sorted(found.fields))}."
