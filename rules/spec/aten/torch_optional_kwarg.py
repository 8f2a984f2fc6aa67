from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from operator import eq, ge, gt, le, lt, ne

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

from ._conversions import Conversion, readers
from ._kwarg_fix import read_as_passed
from ._schemas import Parameter, listed, positional_count

_COMPARISONS = {ast.Eq: eq, ast.NotEq: ne, ast.Lt: lt, ast.LtE: le, ast.Gt: gt, ast.GtE: ge}


@rule(
    "torch-optional-kwarg",
    on=readers,
    severity=Severity.ERROR,
    bad=[
        Example(
            """
            from torch import fx
            from tvm import relax

            def convert_join(node: fx.Node, importer):
                parts = [importer.env[each] for each in node.args[0]]
                axis = node.kwargs["dim"]
                return relax.op.stack(parts, axis)

            CONVERT_MAP = {"stack.default": convert_join}
            """,
            fixed="""
            from torch import fx
            from tvm import relax

            def convert_join(node: fx.Node, importer):
                parts = [importer.env[each] for each in node.args[0]]
                axis = node.args[1] if len(node.args) > 1 else node.kwargs.get("dim", 0)
                return relax.op.stack(parts, axis)

            CONVERT_MAP = {"stack.default": convert_join}
            """,
        )
    ],
    good=[
        Example(
            """
            from torch import fx
            from tvm import relax

            def convert_resize(node: fx.Node, importer):
                size = node.args[1] if len(node.args) > 1 else node.kwargs["size"]
                return relax.op.broadcast_to(importer.env[node.args[0]], size)

            CONVERT_MAP = {"broadcast_to": convert_resize}
            """
        )
    ],
)
def torch_optional_kwarg(place: ast.AST, module: Module) -> Iterator[Finding]:
    """A PyTorch converter subscripts `node.kwargs` for an argument that may not be there.

    ## Why it matters

    A node holds only the keywords that the call had. A model that keeps the default, or passes the
    argument by position, fails to convert with a bare `KeyError`.

    The rule is silent if the converter also tests for the key or catches the error, and for the
    functions of `torch.nn.functional` that hand every argument to the tracer by keyword.

    ## Fix

    The fix reads the argument's position if the code does not yet, and then falls back on the
    default from PyTorch's schema. For `torch.fx`, which records a call as it was written, it first
    tries NumPy's name too: `axis` for `dim`, and `keepdims` for `keepdim`. For the `dtype` of
    `ones`, `eye` and the like it writes `torch.get_default_dtype()`, which is what `None` means
    there.

    It is safe when the default is a number, a string or a boolean. It is unsafe where:

    - the default is `None` or a list, which the code that follows may not expect;
    - another argument overrides this one, as `side` does `right` in `searchsorted`;
    - another overload, method or function of that name lacks the argument, or has it elsewhere;
    - the converter misses NumPy's name for another keyword, so the model would go on without it;
    - the code also serves a node whose operator is not known;
    - a caller in the files around it catches the `KeyError`.

    There is no fix where the default is `None` and the code never tests for it, where the
    converter's operators disagree on the position or the default, or where a list may be spread
    over several arguments, as in `x.permute(0, 2, 1)`.
    """
    if not isinstance(place, ast.Subscript) or not isinstance(place.ctx, ast.Load):
        return
    found = readers(module)[place]
    name = found[0][0].key
    if not isinstance(name, str) or any(_is_prepared(each, name) for _, each in found):
        return
    if is_caught(module, place, KeyError):
        return
    running = [each for _, each in found]
    most = _most_arguments(module, place, running, lambda *_: True)
    failing = [each for _, each in found if _may_be_missing(each, name, most)]
    if not failing:
        return
    how = _how_it_goes_missing(failing[0], failing[0].target.parameters(name)[0], most)
    yield Finding(
        place,
        f"A model that {how} gets a KeyError here, as `{name}` of "
        f"{listed([each.target.key for each in failing])} is then not in `node.kwargs`.",
        lambda: read_as_passed(
            module, place, name, running, _most_arguments(module, place, running, _is_true_count)
        ),
    )


def _most_arguments(
    module: Module,
    place: ast.expr,
    conversions: list[Conversion],
    is_trusted: Callable[[Module, ast.expr], bool],
) -> int:
    """How many positional arguments a node can have, and still pass the tests before `place`."""
    signatures = (signature for each in conversions for signature in each.target.signatures)
    possible = set(range(max(map(positional_count, signatures)) + 1))
    for test, holds, _ in guards(module, place):
        match test:
            case ast.Compare(count, [how], [ast.Constant(int(limit))]) if (
                count in conversions[0].reads.counts
                and type(how) in _COMPARISONS
                and is_trusted(module, count)
            ):
                possible = {n for n in possible if _COMPARISONS[type(how)](n, limit) == holds}
    return max(possible, default=0)


def _is_true_count(module: Module, count: ast.expr) -> bool:
    """Whether `count` is still the number of arguments: not reassigned, nor of a copy."""
    match only_value(module, count) or count:
        case ast.Call(_, [ast.Attribute(ast.Name() as node, "args")]):
            return len(module.names.bindings(node.id, node)) == 1
    return False


def _is_prepared(conversion: Conversion, name: str) -> bool:
    """Whether the converter may have made sure of the key, in whatever way."""
    reads = conversion.reads
    if reads.is_normalized or reads.tells_overloads_apart or reads.reads_any_keyword:
        return True
    return not all(
        isinstance(each.node, ast.Subscript) and isinstance(each.node.ctx, ast.Load)
        for each in reads.of(name)
    )


def _may_be_missing(conversion: Conversion, name: str, most_arguments: int) -> bool:
    parameters = conversion.target.parameters(name)
    return bool(parameters) and all(
        not each.is_always_keyword
        and (each.default is not None or _is_overlooked(conversion, each, most_arguments))
        for each in parameters
    )


def _is_overlooked(conversion: Conversion, parameter: Parameter, most_arguments: int) -> bool:
    """Whether it may come by position, where the converter never looks."""
    reads, position = conversion.reads, parameter.position
    is_handled = reads.has_position(position) or reads.refuses_position(position)
    return parameter.may_be_among(most_arguments) and not is_handled


def _how_it_goes_missing(conversion: Conversion, parameter: Parameter, most_arguments: int) -> str:
    if parameter.default is None:
        return "passes this argument by position"
    if not _is_overlooked(conversion, parameter, most_arguments):
        return "leaves this argument out"
    return "leaves this argument out, or passes it by position,"
