from __future__ import annotations

import ast
from collections.abc import Iterator
from string import digits

from reviewer.api import Example, Finding, Module, Severity, guards, rule

from ._conversions import Conversion, readers
from ._schemas import Parameter, Signature

# Relax's spelling, and PyTorch's.
_SYNONYMS = {"axis": "dim", "axes": "dim", "epsilon": "eps", "group": "groups"}


@rule(
    "torch-argument-position",
    on=readers,
    severity=Severity.ERROR,
    bad=[
        Example(
            """
            from torch import fx
            from tvm import relax

            def convert_pick(node: fx.Node, importer):
                data = importer.env[node.args[0]]
                index = node.args[1]
                dim = node.args[2]
                return relax.op.take(data, relax.const(index), axis=dim)

            CONVERT_MAP = {"select.int": convert_pick}
            """
        )
    ],
    good=[
        Example(
            """
            from torch import fx
            from tvm import relax

            def convert_pick(node: fx.Node, importer):
                data = importer.env[node.args[0]]
                dim = node.args[1]
                index = node.args[2]
                return relax.op.take(data, relax.const(index), axis=dim)

            CONVERT_MAP = {"select.int": convert_pick}
            """
        )
    ],
)
def torch_argument_position(place: ast.AST, module: Module) -> Iterator[Finding]:
    """A PyTorch converter takes one positional argument for another.

    ## Why it matters

    Operators that look alike order their arguments differently: position 5 is `dilation` for
    `conv2d` and `output_padding` for `conv_transpose2d`. A converter that mixes them up passes
    every test that keeps the defaults, and gives other models a wrong result.

    The rule goes by what the code calls the value: the variable, the keyword that it is passed as,
    or the key in `node.kwargs` that it falls back on. It reports a name that the operator's schema
    has at another place. It is silent where the converter tells overloads apart, by `node.target`,
    by the exact number of arguments or by their types.
    """
    for read, conversion in readers(module)[place]:
        if not isinstance(read.key, int) or conversion.reads.tells_overloads_apart:
            continue
        mistake = _mistake(conversion, read.key, set(map(_stem, _labels(module, place))))
        if mistake is None or _is_renumbered(module, place, *mistake):
            continue
        if not _is_for_one_form(module, place, conversion):
            yield Finding(place, _message(conversion, read.key, *mistake))
            return


def _mistake(
    conversion: Conversion, position: int, labels: set[str]
) -> tuple[Parameter, Parameter | None] | None:
    """The parameter that the code means, and the one that it gets."""
    signatures = conversion.target.signatures
    there = [_at(each, position) for each in signatures]
    if position == 0 or any(each and _stem(each.name) in labels for each in there):
        return None
    for signature, actual in zip(signatures, there, strict=True):
        for meant in signature.values():
            if _stem(meant.name) not in labels or meant.position == 0:
                continue
            # A look past the end does no harm if the argument is also read from its own place.
            if actual or (meant.position and not conversion.reads.has_position(meant.position)):
                return meant, actual
    return None


def _is_renumbered(
    module: Module, place: ast.AST, meant: Parameter, actual: Parameter | None
) -> bool:
    """Whether the code counts from another number, as `dim1, dim2` do for `dim0, dim1`."""
    if actual is None or meant.name.rstrip(digits) != actual.name.rstrip(digits):
        return False
    variables = module.syntax.nodes_in(module.syntax.function(place), ast.Name)
    return all(each.id != actual.name for each in variables)


def _labels(module: Module, place: ast.AST) -> Iterator[str]:
    """The names that the code gives to the value read at `place`."""
    value = place
    if isinstance(place, ast.Name):
        yield place.id
        return
    for parent in module.syntax.ancestors(place):
        match parent:
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                yield name
                return
            case ast.keyword(str(name)):
                yield name
                return
            case ast.IfExp(test, body, orelse) if value is not test:
                yield from _keyword_in(orelse if value is body else body)
            case ast.Subscript(ast.Attribute(attr="env")) | ast.BoolOp():
                pass
            case ast.Call(ast.Attribute(ast.Attribute(attr="env"), "get"), [first, *_]) if (
                first is value
            ):
                pass
            case _:
                return
        value = parent


def _keyword_in(fallback: ast.expr) -> Iterator[str]:
    match fallback:
        case ast.Call(ast.Attribute(attr="get"), [ast.Constant(str(name)), *_]):
            yield name
        case ast.Subscript(slice=ast.Constant(str(name))):
            yield name


def _is_for_one_form(module: Module, place: ast.AST, conversion: Conversion) -> bool:
    """Whether `place` is in a branch that may be meant for only some of the overloads."""
    for test, _, _ in guards(module, place, earlier_exits=False):
        match test:
            case ast.Compare(count, [ast.Gt() | ast.GtE() | ast.Lt() | ast.LtE()]):
                is_general = count in conversion.reads.counts
            case _:
                code = module.code(test).removesuffix(" is not None")
                is_general = code == module.code(place) or "modules" in code
        if not is_general:
            return True
    return False


def _message(
    conversion: Conversion, position: int, meant: Parameter, actual: Parameter | None
) -> str:
    operator = f"`{conversion.target.key}`"
    right = f"at position {meant.position}" if meant.position else "given by keyword"
    if actual is None:
        return (
            f"{operator} has no argument at position {position}, so a model's `{meant.name}` is "
            f"dropped. It is {right}."
        )
    return (
        f"Position {position} of {operator} is `{actual.name}`, so a model gets that in place of "
        f"its `{meant.name}`, which is {right}."
    )


def _at(signature: Signature, position: int) -> Parameter | None:
    return next((each for each in signature.values() if each.position == position), None)


def _stem(name: str) -> str:
    name = name.strip("_")
    return _SYNONYMS.get(name, name).removesuffix("s")
