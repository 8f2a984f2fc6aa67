import ast
from collections.abc import Iterator
from functools import partial

from reviewer.analysis.terms import Term
from reviewer.api import Example, Finding, Module, Severity, is_caught, rule
from reviewer.converters.narrowing import can_reach

from .._conversions import Conversion, readers
from .._schemas import Parameter, listed
from ._fix import read_as_passed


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

    It is unsafe: a model that failed goes on to code that never saw it, where an old bug may give a
    wrong result. The fix also warns where:

    - the default is `None` or a list, which the code that follows may not expect;
    - another argument overrides this one, as `side` does `right` in `searchsorted`;
    - another overload, method or function of that name lacks the argument, or has it elsewhere;
    - the converter misses NumPy's name for another keyword, so the model would go on without it.

    There is no fix where the default is `None` and the code never tests for it, where the
    converter's operators disagree on the position or the default, where the key or the keywords are
    computed, or where a list may be spread over several arguments, as in `x.permute(0, 2, 1)`.
    """
    if not isinstance(place, ast.Subscript) or is_caught(module, place, KeyError):
        return
    found = readers(module)[place]
    # A helper may be given the name.
    for name in dict.fromkeys(read.key for read, _ in found if isinstance(read.key, str)):
        running = [(read.term, each) for read, each in found if read.key == name]
        if any(_is_prepared(each, name) for _, each in running):
            continue
        failing = [(each, how) for read, each in running if (how := _how_missing(each, read, name))]
        if failing:
            operators = listed([each.target.key for each, _ in failing])
            yield Finding(
                place,
                f"A model that {failing[0][1]} gets a KeyError here, as `{name}` of {operators} "
                "is then not in `node.kwargs`.",
                partial(read_as_passed, module, place, name, [each for _, each in running]),
            )
            return


def _is_prepared(conversion: Conversion, name: str) -> bool:
    """Whether the converter may have made sure of the key, in whatever way."""
    arguments = conversion.arguments
    return (
        "normalized_arguments" in arguments.fields
        or arguments.tells_overloads_apart
        or arguments.reads_any_keyword
        or arguments.changes_keyword(name)
        or name in arguments.guarded_keywords
    )


def _how_missing(conversion: Conversion, read: Term, name: str) -> str | None:
    """What a model does to get there without the keyword, if it can with every overload."""
    ways = [_way(conversion, read, each) for each in conversion.target.parameters(name)]
    return ways[0] if ways and all(ways) else None


def _way(conversion: Conversion, read: Term, parameter: Parameter) -> str | None:
    if parameter.is_always_keyword:
        return None
    is_optional = parameter.default is not None
    if not _is_overlooked(conversion, read, parameter.position):
        return "leaves this argument out" if is_optional else None
    if is_optional:
        return "leaves this argument out, or passes it by position,"
    return "passes this argument by position"


def _is_overlooked(conversion: Conversion, read: Term, position: int | None) -> bool:
    """Whether a node may get to `read` with an argument there, where the converter never looks."""
    arguments = conversion.arguments
    if position is None or arguments.has_position(position):
        return False
    numbers = range(position + 1, conversion.target.most_arguments + 1)
    return any(can_reach(read, arguments.count(n)) and not arguments.refuses(n) for n in numbers)
