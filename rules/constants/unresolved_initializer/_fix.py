"""The fix: the operand goes through `get_constant` before it is tested."""

import ast
from bisect import bisect_left
from collections import defaultdict

from reviewer.analysis.names import source_order
from reviewer.analysis.terms import Term, per_term
from reviewer.api import (
    Fix,
    Module,
    NoFix,
    insert_above,
    last_name,
    only_value,
    operand,
    reaching,
    replace,
    walk_scope,
)
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.values import some, values

from ..._repairs import LETS_MODELS_THROUGH
from .._computed import Computed
from ._demands import LEAVES, Outcome
from ._resolver_call import PARAMETERS, RESOLVER, call_risk

# Keys that stand in for the position of an operand.
_ALL_OPERANDS, _NO_OPERAND = "all", "none"
_RISKS = {
    Outcome.DEFAULTED: "The model's value is used where a default was.",
    Outcome.MAY_CRASH: f"{LETS_MODELS_THROUGH} A path that worked with a variable gets a constant.",
}


def subjects(tested: Term, operands: list[Value]) -> list[Term]:
    """`tested`, or those of the values in `for each in [starts, ends]` that are these operands."""
    module, node, *_ = tested
    for binding in reaching(module, node) if isinstance(node, ast.Name) else ():
        match module.syntax.parent(binding.node):
            case ast.comprehension(iter=ast.List(items) | ast.Tuple(items)):
                return [e for e in map(tested.at, items) if not {*operands}.isdisjoint(values(e))]
    return [tested]


def resolve(tested: Term, names: list[Term], result: Outcome, case: Computed) -> Fix:
    module, test = tested.module, tested.node
    function, statement = module.syntax.function(test), module.syntax.statement(test)
    if tested.frames or not isinstance(statement, ast.If | ast.Assert):
        raise NoFix("The test is in a helper, a variable or a pattern.")
    if function is None or all(each.arg != PARAMETERS for each in function.args.args):
        raise NoFix(f"The converter has no `{PARAMETERS}`.")
    if case.subject == (Kind.OPERAND, None):
        raise NoFix("The code does not show which operand this is.")
    assert isinstance(test, ast.Call)
    doubt = call_risk(module, test)
    edits = []
    for subject in (each.node for each in names):
        if not isinstance(subject, ast.Name):
            raise NoFix("The operand has no variable to hold its resolved value.")
        if any(module.syntax.function(e.node) is not function for e in reaching(module, subject)):
            raise NoFix(f"`{subject.id}` is a variable of another function.")
        if other := _read_otherwise(module, subject):
            raise NoFix(f"Line {other.lineno} would still get the operand unresolved.")
        if read := _read_just_above(module, subject, statement):
            edits.append(replace(module, read, _call(module.code(read))))
        elif module.code(statement).startswith("elif") or not _starts_line(module, statement):
            raise NoFix("There is no place for a statement just before the test.")
        else:
            edits.append(insert_above(module, statement, [f"{subject.id} = {_call(subject.id)}"]))
    risks = filter(None, [_RISKS.get(result, LETS_MODELS_THROUGH), doubt])
    return Fix.unsafe(f"Call `{RESOLVER}`", *edits, risk=" ".join(risks))


def _read_otherwise(module: Module, subject: ast.Name) -> ast.expr | None:
    """A later read of the same operand that does not come by way of the variable `subject`."""
    function = module.syntax.function(subject) or module.tree
    wanted = operand(module, subject)
    position = wanted.position if wanted else _NO_OPERAND
    reads = _reads_under_other_names(Term(module, function), position, subject.id)
    for node in reads[bisect_left(reads, subject.lineno, key=lambda each: each.lineno) :]:
        value = only_value(module, node)
        is_copy = value and value.lineno > subject.lineno
        if not is_copy:
            return node
    return None


@per_term
def _reads_under_other_names(function: Term, position: object, name: str) -> list[ast.expr]:
    """In source order, the reads of the operand at `position` and of the list that holds it."""
    by_position = _reads_by_position(function)
    reads = [*by_position[position], *by_position[_ALL_OPERANDS]]
    return sorted((each for each in reads if last_name(each) != name), key=source_order)


@per_term
def _reads_by_position(function: Term) -> defaultdict[object, list[ast.expr]]:
    module, reads = function.module, defaultdict[object, list[ast.expr]](list)
    for node in walk_scope(*vars(function.node)["body"]):
        if isinstance(node, ast.Name | ast.Subscript) and isinstance(node.ctx, ast.Load):
            if _is_handed_on_whole(module, node):
                reads[_ALL_OPERANDS].append(node)
            elif found := operand(module, node):
                reads[found.position].append(node)
    return reads


def _is_handed_on_whole(module: Module, node: ast.expr) -> bool:
    parent = module.syntax.parent(node)
    is_counted = isinstance(parent, ast.Call) and last_name(parent.func) == "len"
    is_whole = bool(some(Term(module, node), Kind.OPERANDS))
    return is_whole and not (is_counted or isinstance(parent, ast.Subscript))


def _read_just_above(module: Module, subject: ast.Name, test: ast.stmt) -> ast.expr | None:
    """The value assigned to `subject`, if nothing from there to `test` leaves or uses it."""
    [binding, *others] = reaching(module, subject)
    value = binding.value
    block, assignment = module.syntax.block(test), module.syntax.statement(binding.node)
    is_plain = isinstance(assignment, ast.Assign | ast.AnnAssign) and assignment.value is value
    above = block[: block.index(test)]
    if others or not isinstance(value, ast.Subscript) or not is_plain or assignment not in above:
        return None
    for node in walk_scope(*above[above.index(assignment) + 1 :]):
        if isinstance(node, LEAVES) or (isinstance(node, ast.Name) and node.id == subject.id):
            return None
    return value


def _starts_line(module: Module, statement: ast.stmt) -> bool:
    return len(module.source.indentation(statement.lineno)) == statement.col_offset


def _call(argument: str) -> str:
    return f"{RESOLVER}({argument}, {PARAMETERS})"
