import ast
from collections.abc import Iterator
from string import digits

from reviewer.analysis import vocabulary
from reviewer.analysis.conditions import Condition, Place, find_condition, tested_classes
from reviewer.analysis.terms import Term, per_term
from reviewer.api import Example, Finding, Module, Severity, per_module, rule
from reviewer.converters.kinds import Value
from reviewer.converters.labels import labels
from reviewer.converters.narrowing import Supposition, Verdict, verdict
from reviewer.converters.values import mentions

from .._arguments import Arguments, is_modules
from .._conversions import Conversion, conversions
from .._schemas import Parameter, Signature

# More arguments than any operator has.
_MANY = 100
# Relax's spelling, and PyTorch's.
_SYNONYMS = {"axis": "dim", "axes": "dim", "epsilon": "eps", "group": "groups"}


@per_module
def _places(module: Module) -> dict[ast.AST, list[tuple[Value, Conversion]]]:
    """Where each argument is read. For a helper that just returns one, that is the call."""
    places: dict[ast.AST, list[tuple[Value, Conversion]]] = {}
    for conversion in conversions(module):
        for read in conversion.arguments.taken:
            term = read.term
            while isinstance(term.parent, ast.Return | ast.Lambda) and (call := term.caller):
                if not isinstance(call.node, ast.Call):
                    break
                term = call
            if term.module is module:
                places.setdefault(term.node, []).append((read, conversion))
    return places


@rule(
    "torch-argument-position",
    on=_places,
    severity=Severity.ERROR,
    bad=[
        Example(
            """
            from torch import fx
            from tvm import relax

            def convert_upsample(node: fx.Node, importer):
                data, weight = importer.env[node.args[0]], importer.env[node.args[1]]
                dilation = node.args[5] if len(node.args) > 5 else 1
                return relax.op.nn.conv2d_transpose(data, weight, dilation=dilation)

            CONVERT_MAP = {"conv_transpose2d.input": convert_upsample}
            """
        )
    ],
    good=[
        Example(
            """
            from torch import fx
            from tvm import relax

            def convert_upsample(node: fx.Node, importer):
                data, weight = importer.env[node.args[0]], importer.env[node.args[1]]
                dilation = node.args[7] if len(node.args) > 7 else 1
                return relax.op.nn.conv2d_transpose(data, weight, dilation=dilation)

            CONVERT_MAP = {"conv_transpose2d.input": convert_upsample}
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

    The rule goes by what the code calls the value: its variables, the keywords that it is passed
    as, or the key in `node.kwargs` that it falls back on. It reports a name that the operator's
    schema has at another place, in `node.args` or in the `inputs` of Relay's TorchScript frontend.

    It is silent where the converter tells overloads apart, by `node.target`, by the exact number of
    arguments or by their types, and where the argument from the right place gets that name too.
    """
    for read, conversion in _places(module)[place]:
        arguments = conversion.arguments
        if not isinstance(position := read.key, int) or position == 0:
            continue
        mistake = _mistake(conversion, position, read.term)
        if mistake is None or arguments.tells_overloads_apart:
            continue
        if _is_renumbered(arguments, *mistake):
            continue
        if not find_condition(
            read.term, _may_pick_an_overload, (Supposition.about(read), arguments)
        ):
            yield Finding(place, _message(conversion, position, *mistake))
            return


def _mistake(
    conversion: Conversion, position: int, read: Term
) -> tuple[Parameter, Parameter | None] | None:
    """The parameter that the code means, and the one that it gets."""
    signatures, arguments = conversion.target.signatures, conversion.arguments
    there = [_at(each, position) for each in signatures]
    right = {_stem(each.name) for each in there if each}
    if _assigned_name(read) in right or not right.isdisjoint(names := _names(read)):
        return None
    for signature, actual in zip(signatures, there, strict=True):
        for meant in signature.values():
            if _stem(meant.name) not in names or meant.position == 0:
                continue
            # One argument may stand in for another, as a pool's `kernel_size` does for `stride`.
            own = _names_at(arguments.function, arguments, meant.position) if meant.position else ()
            if _stem(meant.name) in own:
                continue
            # A look past the end does no harm if the argument is also read from its own place.
            if actual or (meant.position and not arguments.has_position(meant.position)):
                return meant, actual
    return None


def _stem(name: str) -> str:
    name = name.strip("_")
    return _SYNONYMS.get(name, name).removesuffix("s")


def _assigned_name(read: Term) -> str:
    """The stem of the variable that its statement assigns to. This is far cheaper than `_names`."""
    match read.module.syntax.statement(read.node):
        case ast.Assign([ast.Name(name)]):
            return _stem(name)
    return ""


def _names(read: Term) -> set[str]:
    """The stems of the argument's labels, but for the variables of a helper that it is given to."""
    found = set()
    for name, term, is_keyword in labels(read):
        is_own = term.frames == read.frames[: len(term.frames)]
        if not term.path and (name not in vocabulary.ANY_VALUE if is_keyword else is_own):
            found.add(_stem(name))
    return found


@per_term
def _names_at(function: Term, arguments: Arguments, position: int | None) -> set[str]:
    """The names of every read of a position, or with None of any."""
    reads = arguments.taken if position is None else arguments.of(position)
    return {name for each in reads for name in _names(each.term)}


def _is_renumbered(arguments: Arguments, meant: Parameter, actual: Parameter | None) -> bool:
    """Whether the code counts from another number, as `dim1, dim2` do for `dim0, dim1`."""
    if actual is None or meant.name.rstrip(digits) != actual.name.rstrip(digits):
        return False
    return _stem(actual.name) not in _names_at(arguments.function, arguments, None)


def _may_pick_an_overload(condition: Condition, about: tuple[Supposition, Arguments]) -> bool:
    """True of any test but two: whether the argument is there, and whether a module is called."""
    (test, _, place), (present, arguments) = condition, about
    if place is not Place.AROUND or mentions(test, is_modules):
        return False
    sure = {Verdict.TRUE, Verdict.FALSE}
    is_bound = {verdict(test, arguments.count(number)) for number in (0, _MANY)} == sure
    is_presence = verdict(test, present) in sure and not tested_classes(test)
    return not (is_bound or is_presence)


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
