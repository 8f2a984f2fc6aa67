"""The fix: int64 for a value, and for everything that must have the same dtype."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import permutations

from reviewer.analysis.flow import Merge
from reviewer.analysis.guards import entered
from reviewer.analysis.sources import identity, literal, source
from reviewer.analysis.terms import Found, Key, Term, transitive
from reviewer.api import (
    IR,
    Definition,
    Edit,
    Fix,
    Module,
    NoFix,
    Position,
    Span,
    insert,
    only_value,
    per_module,
    replace,
)
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.operators import (
    CASTS,
    CONSTANTS,
    NARROW_INTEGERS,
    RANKINGS,
    Call,
    Role,
    describe,
    dtype_name,
)
from reviewer.converters.values import ANY_ITEM, step, values

from ..._code import names_in
from .._destinations import End, carry, destinations

IsReported = Callable[[Term], bool]

_PLUMBING = ast.Name | Merge | ast.BinOp | ast.AugAssign
_BITS = re.compile("8|16|32")
_COMMENT = re.compile("#.*")
_RISK = "Code that receives the value, or a backend, may rely on its being {}."


def result(call: Call) -> Term | None:
    """The part of the call's result that has its `dtype`."""
    if call.name != "topk":
        return call.term
    choice = literal(given) if (given := call.first(Role.CHOICE)) else "both"
    return {"indices": call.term, "both": call.term._replace(path=(Key(1),))}.get(str(choice))


def narrow_dtype(call: Call) -> str:
    """The dtype of a call that is known to be narrow. Every default is int32."""
    return dtype_name(call.dtype) or "int32"


def widen(module: Module, node: ast.Call, is_reported: IsReported) -> Fix:
    group = _same_dtype_group(describe(Term(module, node)), is_reported)
    dtypes = [*(each.dtype for each in group if each.dtype), *_guard_dtypes(*group)]
    changing = {each.node for each in dtypes}
    edits = {_respell(each, changing) for each in dtypes}
    edits.update(edit for e in group if e.dtype is None for edit in _add_dtype(module, e.node))
    return Fix.unsafe("Use int64", *sorted(edits), risk=_RISK.format(narrow_dtype(group[0])))


@transitive
def follows_a_partner(term: Term) -> Iterator[Term | bool]:
    """Empty unless the value is combined with a tensor that is no constant, and has to match it."""
    for each in carry(term):
        if isinstance(each, Term):
            yield each
        elif isinstance(each, Found) and not all(map(_is_constant, _deciders(each.term))):
            yield True


def _is_constant(value: Value) -> bool:
    return value.kind is Kind.CALL and describe(value.term).name in CONSTANTS


def _same_dtype_group(first: Call, is_reported: IsReported) -> list[Call]:
    """The narrow calls that must change together."""
    group, members = [first], {first.term}
    carriers: set[Term] = set()
    for call in group:  # The list grows as partners are found.
        value = result(call) or call.term
        if needed_by := destinations(value).get(End.NEEDS_INT32):
            raise NoFix(f"A value of the same dtype goes to `{needed_by}`.")
        fresh = [each for [each] in _carriers(value, is_reported) if each not in carriers]
        carriers.update(fresh)
        partners = (each for carrier in fresh for each in _partners(carrier))
        deciders = [each for partner in (*call.bounds, *partners) for each in _deciders(partner)]
        for each in deciders:
            if not _chooses_dtype(each) and each.term not in carriers:
                other = each.term.code.partition("\n")[0]
                raise NoFix(f"It is combined with `{other}`, whose dtype is decided elsewhere.")
        # A later cast back to int32 would undo the fix.
        terms = [*(each.term for each in deciders), *fresh]
        for other_call in (describe(e.whole) for e in terms if isinstance(e.node, ast.Call)):
            if other_call.term not in members and _is_narrow(other_call):
                if helper := other_call.term.caller:
                    raise NoFix(
                        f"It meets a narrow value in `{helper.code}`, which others may call."
                    )
                group.append(other_call)
                members.add(other_call.term)
    if tested := min(filter(None, map(_tested_dtype, carriers)), default=None):
        raise NoFix(f"Later code tests that it is {tested}.")
    return group


@transitive
def _carriers(term: Term, is_reported: IsReported) -> Iterator[Term | Found]:
    """The terms that have the dtype of `term`, less those that only pass the value on.

    The search stops at a cast that is reported, because that has its own fix.
    """
    call = describe(term.whole) if isinstance(term.node, ast.Call) else None
    passes_on = call.sharing_dtype if call else isinstance(term.node, _PLUMBING)
    if not passes_on or _partners(term) or _tested_dtype(term):
        yield Found(term)
    for each in carry(term):
        if isinstance(each, Term) and not (_is_cast(each) and is_reported(each.whole)):
            yield each


def _is_cast(term: Term) -> bool:
    return isinstance(term.node, ast.Call) and describe(term.whole).name in CASTS


def _partners(term: Term) -> list[Term]:
    return [each.term for each in carry(term) if isinstance(each, Found)]


def _tested_dtype(term: Term) -> str | None:
    """The narrow dtype in a comparison that reads `term`, unless that only guards a cast."""
    test = term.module.syntax.enclosing(term.node, ast.Compare)
    for side in [test.left, *test.comparators] if test else []:
        name = dtype_name(term.at(side))
        if name in NARROW_INTEGERS and side not in _guards_of_casts(term.module):
            return name
    return None


@per_module
def _guards_of_casts(module: Module) -> set[ast.AST]:
    casts = (describe(Term(module, each)) for each in module.names.calls(*CASTS))
    narrow = (each for each in casts if dtype_name(each.dtype) in NARROW_INTEGERS)
    return {each.node for each in _guard_dtypes(*narrow)}


@transitive
def _deciders(term: Term) -> Iterable[Term | Value]:
    """The calls that choose the dtype of `term`, and the values at which the trail is lost."""
    found = step(term)
    if not isinstance(found, Value):
        # After `if dtype != "int32": x = cast(x, "int32")`, both paths have the cast's dtype.
        sources = map(source, found) if isinstance(term.node, Merge) else ()
        calls = (describe(each.whole) for each in sources if isinstance(each.node, ast.Call))
        return [each.term for each in calls if any(_guard_dtypes(each))] or found
    match found.kind, term.node:
        case Kind.LITERAL, _:
            return []
        case Kind.ITEM, _ if found.of:
            return [found.of]
        case Kind.CALL, _ if givers := describe(term).sharing_dtype:
            return givers
        case Kind.OTHER, ast.BinOp(left, _, right) | ast.AugAssign(left, _, right):
            return [term.at(left), term.at(right)]
        case Kind.OTHER, ast.UnaryOp(_, inner) | ast.Subscript(inner):
            return [term.at(inner)]
        case Kind.OTHER, ast.List() | ast.Tuple() | ast.ListComp():
            return [term.at(term.node, ANY_ITEM)]
    return [found]


def _chooses_dtype(value: Value) -> bool:
    call = describe(value.term) if value.kind is Kind.CALL else None
    return bool(call and (call.dtype or call.name == "shape_of" or _is_narrow(call)))


def _is_narrow(call: Call) -> bool:
    if call.dtype or not call.ir:
        return dtype_name(call.dtype) in NARROW_INTEGERS
    if call.name == "const" and (value := call.first(Role.CONVERTED)):
        is_list = isinstance(source(value).node, ast.List)
        numbers = values(value.at(value.node, ANY_ITEM) if is_list else value)
        return all(each.kind is Kind.LITERAL and type(each.key) is int for each in numbers)
    is_size = call.ir is IR.RELAY and call.name in ("shape_of", "ndarray_size")
    return is_size or call.name in RANKINGS


def _guard_dtypes(*calls: Call) -> Iterator[Term]:
    """The int32 in `if dtype != "int32":` around a cast to that dtype."""
    for call in (each for each in calls if each.name in CASTS):
        for tested, dtype, owner in _dtype_tests(call.term.whole, narrow_dtype(call)):
            yield from [dtype] if _is_about(call, tested, owner) else []


@transitive
def _dtype_tests(term: Term, narrow: str) -> Iterator[Term | tuple[Term, Term, ast.AST]]:
    """The branches around `term` for other dtypes than `narrow`: both sides, and the `if`."""
    if (parent := term.parent) is None or isinstance(parent, Definition | ast.Lambda):
        return
    for test, holds, owner in entered(parent, term.node):
        match test:
            case ast.Compare(left, [ast.NotEq() | ast.Eq() as how], [right]):
                for tested, dtype in permutations(map(term.at, (left, right))):
                    if isinstance(how, ast.NotEq) == holds and dtype_name(dtype) == narrow:
                        yield tested, dtype, owner
    yield term.at(parent)


def _is_about(cast: Call, tested: Term, branch: ast.AST) -> bool:
    """Whether the test reads the value that is cast, or guards nothing but the cast."""
    statement = cast.term.module.syntax.statement(cast.node)
    if isinstance(branch, ast.If) and [statement] in (branch.body, branch.orelse):
        return True
    parts = [tested, *(source(tested.at(name)) for name in names_in(tested.node))]
    read = {
        identity(e.at(node)) for e in parts for node in ast.walk(e.node) if hasattr(node, "ctx")
    }
    return any(identity(each) in read for each in cast.having(Role.CONVERTED))


def _respell(dtype: Term, changing: set[ast.AST]) -> Edit:
    module, node = dtype.module, dtype.node
    written: ast.AST | None = node
    if isinstance(node, ast.Name):
        if not changing.issuperset(module.names.reads(node.id, node)):
            raise NoFix(f"`{node.id}` sets the dtype of other values too.")
        written = None if _BITS.search(node.id) else only_value(module, node)
    is_literal = isinstance(written, ast.Constant | ast.Attribute | ast.Call)
    code = module.code(written) if written and is_literal else ""
    before, found, after = code.rpartition(dtype_name(dtype) or "int32")
    if not (written and found):
        raise NoFix(f"`{module.code(node)}` cannot be changed in place.")
    return replace(module, written, f"{before}int64{after}")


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
