"""Numbers that take the place of an operand when it is not a constant."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator

from reviewer.analysis.consumers import Use
from reviewer.analysis.flow import Merge
from reviewer.analysis.helpers import calls_of
from reviewer.analysis.syntax import past_ifs
from reviewer.analysis.terms import Found, Term, per_term, transitive
from reviewer.api import Module, last_name, per_module
from reviewer.converters.idioms import callee_name, first_argument
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.narrowing import (
    Verdict,
    arrives,
    holds_subject,
    is_ruled_in,
    is_ruled_out,
    narrowed,
    verdict,
)
from reviewer.converters.values import ANY_ITEM, forward, uses, values

from .._computed import Computed

_OPERAND_SPELLINGS = ast.Name | ast.Subscript | ast.Call
_INSPECTORS = frozenset({"get_name", "hasattr", "isinstance", "len", "str", "type"})


def stand_ins(read: Term, case: Computed) -> Iterator[Term]:
    """The numbers that a computed operand gets, where a constant one gets the value at `read`."""
    module, node, *_ = read.outermost
    converter = Term(module, module.syntax.function(node) or module.tree)
    if not is_ruled_out(read, case) or _complains(converter, case):
        return
    for [junction] in _junctions(read, case):
        numbers = [each.term for each in _numbers(junction, case)]
        # Dropout is the identity at inference, whatever its rate.
        if numbers and not all(map(_is_dropout, uses(junction))):
            yield from [] if _uses_operand(converter, case) else numbers


@transitive
def _junctions(term: Term, case: Computed) -> Iterator[Term | Found]:
    """Where what is computed from the constant first meets the other operands' path."""
    if isinstance(merge := term.node, Merge):
        is_junction = merge.test and verdict(term.at(merge.test), case) is not Verdict.UNRELATED
    else:
        is_junction = not is_ruled_out(term, case)
    if is_junction:
        yield Found(term)
        return
    for each in forward(term):
        if isinstance(each, Term):
            yield each
        elif isinstance(each.term.node, ast.Tuple) and isinstance(each.user, ast.Assign):
            yield from map(term.at, each.term.node.elts)
        elif isinstance(each.user, ast.expr):
            yield each.term.at(each.user)


@transitive
def _numbers(term: Term, case: Computed) -> Iterable[Term | Found]:
    found = narrowed(term, case)
    is_read = isinstance(getattr(term.node, "ctx", ast.Load()), ast.Load)
    is_one_value = isinstance(found, Value) or len(found) == 1
    if is_read and is_one_value and isinstance(term.node, ast.expr) and _is_number(term):
        return [] if term.path else [Found(term)]
    return [] if isinstance(found, Value) else found


def _is_number(term: Term, may_be_list: bool = True) -> bool:
    match [*values(term)]:
        case [Value(Kind.LITERAL, key=number)]:
            return type(number) in (int, float)
        case [Value(Kind.CALL, call)] if callee_name(call) == "const":
            return bool(may_be_list and (inner := first_argument(call)) and _is_number(inner))
        case [Value(Kind.OTHER, listed)] if may_be_list:
            items = values(listed.at(listed.node, ANY_ITEM))
            return bool(items) and all(_is_number(each.term, False) for each in items)
    return False


def _is_dropout(use: Use) -> bool:
    return isinstance(use.user, ast.Call) and last_name(use.user.func) in ("dropout", "dropout_raw")


@per_term
def _complains(converter: Term, case: Computed) -> bool:
    """Whether a computed operand brings an error or a warning."""
    complaints = map(converter.at, _complaints(converter.module).get(converter.node, ()))
    return any(is_ruled_in(each, case) and not is_ruled_out(each, case) for each in complaints)


@per_module
def _complaints(module: Module) -> dict[ast.AST, list[ast.AST]]:
    """Each `raise` and each warning, by each node around it."""
    found = defaultdict(list)
    for node in [*module.syntax.nodes(ast.Raise), *module.names.calls("warn", "warning")]:
        for above in past_ifs(module.syntax, node):
            found[above].append(node)
    return dict(found)


@per_term
def _uses_operand(converter: Term, case: Computed) -> bool:
    """Whether a computed operand still reaches the graph."""
    nodes = (each for each in ast.walk(converter.node) if isinstance(each, _OPERAND_SPELLINGS))
    terms = (e for e in map(converter.at, nodes) if holds_subject(e, case) is Verdict.TRUE)
    return any(_passes_on(use, case) for term in terms for use in uses(term))


def _passes_on(use: Use, case: Computed) -> bool:
    match use.user:
        case ast.Call(function) if last_name(function) in _INSPECTORS:
            return False
        case ast.Return() if _returns_to_converter(use.term):
            return False
        case ast.Call() | ast.BinOp() | ast.Return():
            return bool(use.term.path or arrives(use.term, case)) and not is_ruled_out(
                use.term, case
            )
    return False


def _returns_to_converter(value: Term) -> bool:
    """Whether a closure returns it, so that its uses go on at the calls."""
    function = value.module.syntax.function(value.node)
    is_nested = function and value.module.syntax.function(function)
    return bool(function and is_nested and calls_of(value.module, function))
