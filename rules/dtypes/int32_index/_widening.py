"""The fix: int64 for a value, and for everything that must have the same dtype."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from reviewer.api import (
    IR,
    Edit,
    Fix,
    Module,
    NoFix,
    Position,
    Span,
    guards,
    insert,
    last_name,
    per_module,
    replace,
)

from ..._code import names_in
from .._operators import CASTS, CONSTANTS, RANKINGS, Call, describe, dtype_definition, dtype_literal
from ._destinations import Destinations
from ._origins import assigned

_COMMENT = re.compile("#.*")
_RISK = "Code that receives the value, or a backend, may rely on its being int32."


def widen(module: Module, call: Call) -> Fix:
    group = _same_dtype_group(module, call)
    spellings = {each.dtype for each in group if each.dtype}
    spellings.update(node for each in group for node in _guard_spellings(module, each))
    for each in group:
        _refuse_hidden_int32(module, Destinations(module, each).carriers, spellings)
    edits = {_respell(module, node, spellings) for node in spellings}
    for each in group:
        edits.update(_add_dtype(module, each.node) if each.dtype is None else ())
    return Fix.unsafe("Use int64", *sorted(edits), risk=_RISK)


def follows_a_partner(module: Module, destinations: Destinations) -> bool:
    """Whether the value is combined with a tensor that is no constant, and so has to match it."""
    deciders = _deciders(module, destinations)
    return any(not isinstance(each, Call) or each.name not in CONSTANTS for each in deciders)


def _same_dtype_group(module: Module, first: Call) -> list[Call]:
    """Operators reject mixed dtypes, so these int32 calls must change together."""
    group = [first]
    for call in group:
        destinations = Destinations(module, call)
        if destinations.needed_by:
            raise NoFix(f"A value of the same dtype goes to `{destinations.needed_by}`.")
        # A later cast back to int32 would undo the fix.
        later = [describe(module, n) for n in destinations.carriers if isinstance(n, ast.Call)]
        for each in [*_deciders(module, destinations), *later]:
            if not isinstance(each, Call):
                other = module.code(each).partition("\n")[0]
                raise NoFix(f"It is combined with `{other}`, whose dtype is decided elsewhere.")
            if _is_int32(module, each) and each not in group:
                group.append(each)
    return group


def _refuse_hidden_int32(module: Module, carriers: set[ast.AST], changing: set[ast.expr]) -> None:
    """Code that takes the value for int32, in a test or in a helper that others may call too."""
    for carrier in carriers:
        comparison = module.syntax.enclosing(carrier, ast.Compare)
        sides = {comparison.left, *comparison.comparators} - changing if comparison else set()
        if any(dtype_literal(module, each) == "int32" for each in sides):
            raise NoFix("Later code tests that it is int32.")
        call = module.syntax.parent(carrier)
        if isinstance(call, ast.Call) and call not in carriers:
            name = last_name(call.func)
            if name in _helpers_with_int32(module) and not describe(module, call).is_operator:
                raise NoFix(f"It goes to `{name}`, which works with int32 values of its own.")


@per_module
def _helpers_with_int32(module: Module) -> set[str]:
    calls = (describe(module, each) for each in module.names.calls(*CONSTANTS, *CASTS))
    narrow = (each.node for each in calls if _is_int32(module, each))
    return {each.name for each in map(module.syntax.function, narrow) if each}


def _is_int32(module: Module, call: Call) -> bool:
    return dtype_literal(module, call.dtype) == "int32" or _defaults_to_int32(module, call)


def _deciders(module: Module, destinations: Destinations) -> Iterator[Call | ast.AST]:
    """The calls that choose the partners' dtypes, and the nodes at which the trail is lost."""
    pending: list[ast.AST] = list(destinations.partners)
    seen = set(pending)
    while pending:
        value = pending.pop()
        parts = _takes_dtype_from(module, value)
        if parts is not None:
            pending += (each for each in parts if each not in seen)
            seen.update(parts)
        elif isinstance(value, ast.Call) and _chooses_dtype(module, describe(module, value)):
            yield describe(module, value)
        elif value not in destinations.carriers:
            yield value


def _chooses_dtype(module: Module, call: Call) -> bool:
    is_shape = call.name == "shape_of"
    return call.dtype is not None or is_shape or _defaults_to_int32(module, call)


def _takes_dtype_from(module: Module, value: ast.AST) -> list[ast.AST] | None:
    match value:
        case ast.Name():
            values = _values_of(module, value)
            return None if any(isinstance(each, ast.arg) for each in values) else values
        case ast.Call():
            return [*describe(module, value).sharing_dtype] or None
        case ast.BinOp(left, _, right) | ast.AugAssign(left, _, right) | ast.IfExp(_, left, right):
            return [left, right]
        case ast.List(items) | ast.Tuple(items):
            return [*items]
        case ast.ListComp(item) | ast.Starred(item) | ast.UnaryOp(_, item) | ast.Subscript(item):
            return [item]
        case ast.Constant():
            return []
    return None


def _values_of(module: Module, read: ast.Name) -> list[ast.AST]:
    """After `if dtype != "int32": x = cast(x, "int32")`, the cast speaks for the old `x` too."""
    values = list(assigned(module, read))
    for cast in [describe(module, each) for each in values if isinstance(each, ast.Call)]:
        before = cast.argument(0)
        if isinstance(before, ast.Name) and any(_guard_spellings(module, cast)):
            covered = set(assigned(module, before)) - {cast.node}
            values = [each for each in values if each not in covered]
    return values


def _defaults_to_int32(module: Module, call: Call) -> bool:
    if not call.is_operator or call.dtype is not None:
        return False
    if call.name == "const":
        value = call.argument(0)
        numbers = [n for n in ast.walk(value) if isinstance(n, ast.expr)] if value else []
        return all(isinstance(n, ast.List | ast.UnaryOp) or _is_integer(n) for n in numbers)
    is_size = call.ir is IR.RELAY and call.name in ("shape_of", "ndarray_size")
    return is_size or call.name in RANKINGS


def _is_integer(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and type(node.value) is int


def _guard_spellings(module: Module, call: Call) -> Iterator[ast.expr]:
    """The int32 in `if dtype != "int32":` around a cast."""
    if call.name not in CASTS:
        return
    for guard in guards(module, call.node):
        match guard.test:
            case ast.Compare(left, [ast.NotEq() | ast.Eq() as comparison], [right]):
                if isinstance(comparison, ast.NotEq) == guard.holds:
                    yield from _guarded_spelling(module, call, guard.owner, left, right)
                    yield from _guarded_spelling(module, call, guard.owner, right, left)


def _guarded_spelling(
    module: Module, call: Call, owner: ast.AST, tested: ast.expr, dtype: ast.expr
) -> Iterator[ast.expr]:
    value = call.argument(0)
    if dtype_literal(module, dtype) != "int32" or value is None:
        return
    sources = [tested, *(v for name in names_in(tested) for v in assigned(module, name))]
    parts = (part for source in sources for part in ast.walk(source))
    is_about_value = ast.unparse(value) in map(ast.unparse, parts)
    statement = module.syntax.statement(call.node)
    is_sole_branch = isinstance(owner, ast.If) and [statement] in (owner.body, owner.orelse)
    if is_about_value or is_sole_branch:
        yield dtype


def _respell(module: Module, node: ast.expr, changing: set[ast.expr]) -> Edit:
    if isinstance(node, ast.Name) and not changing.issuperset(module.names.reads(node.id, node)):
        raise NoFix(f"`{node.id}` sets the dtype of other values too.")
    literal = dtype_definition(module, node) or node
    before, found, after = module.code(literal).rpartition("int32")
    if not found or (isinstance(node, ast.Name) and "32" in node.id):
        raise NoFix(f"`{module.code(node)}` cannot be changed in place.")
    return replace(module, literal, f"{before}int64{after}")


def _add_dtype(module: Module, call: ast.Call) -> list[Edit]:
    text = module.source.text.replace('"""', "")
    keyword = "dtype='int64'" if text.count("'") > text.count('"') else 'dtype="int64"'
    arguments: list[ast.AST] = [*call.args, *call.keywords]
    if not arguments:
        raise NoFix("The call lacks its operand.")
    spans = sorted(map(module.source.span, arguments))
    start, end = spans[-1]
    whole = module.source.span(call)
    rest = _COMMENT.sub("", module.source.read(Span(end, whole.end)))
    if rest.count(")") > 1:
        raise NoFix("The call's last argument is in brackets of its own.")
    outer = module.source.indentation(start.line)
    if rest.startswith(",") and end.line < whole.end.line and start.column == len(outer) + 1:
        return [insert(module, Position(end.line + 1, 1), f"{outer}{keyword},\n")]

    limit = module.project.settings.line_length
    fits = len(module.source.lines[end.line - 1]) + len(f", {keyword}") <= limit
    if fits or whole.start.line != whole.end.line or rest != ")":
        return [insert(module, end, f", {keyword}")]
    inner = outer + ("\t" if "\t" in outer else "    ")
    written = module.source.read(Span(spans[0].start, end))
    gap = " " if len(f"{inner}{written}, {keyword}") <= limit else f"\n{inner}"
    return [
        insert(module, spans[0].start, f"\n{inner}"),
        insert(module, end, f",{gap}{keyword}\n{outer}"),
    ]
