"""The supposition that an operand is known only at run time."""

import ast
from collections.abc import Iterable

from reviewer.analysis.conditions import tested_classes
from reviewer.analysis.terms import Term, transitive
from reviewer.converters.idioms import callee_name, first_argument
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.narrowing import Supposition, Verdict, holds_subject, is_given
from reviewer.converters.values import only, owner, some, step

# What a computed operand is an instance of. In Relax it is always a Var.
VAR = frozenset({"Var", "DataflowVar", "Expr", "RelayExpr", "RelaxExpr", "ExprWithOp"})
CALL = frozenset({"Call", "Expr", "RelayExpr", "ExprWithOp"})


class Computed(Supposition):
    """The operand is present, and is not among the weights."""

    def compare(self, left: Term, how: ast.cmpop, right: Term) -> Verdict:
        if isinstance(how, ast.In) and holds_subject(named(left) or left, self) is Verdict.TRUE:
            return Verdict.FALSE if some(right, Kind.WEIGHTS) else Verdict.UNSURE
        for call in some(owner(left, "__name__") or left, Kind.CALL):
            if callee_name(call.term) in ("type", "getattr") and is_given(call.term, self):
                return Verdict.UNSURE
        # A tag that a test of the operand chose, as in `kind == "static"`.
        is_tag = isinstance(how, ast.Eq) and holds_subject(left, self) is Verdict.UNSURE
        whole = owner(left, "__class__")
        is_class = whole and holds_subject(whole, self) is Verdict.TRUE
        if is_tag or is_class or _sifts(left, self):
            return Verdict.UNSURE
        return super().compare(left, how, right)

    def decide(self, test: Value) -> Verdict:
        if _sifts(test.term, self):
            return Verdict.UNSURE
        is_shape = test.kind is Kind.CALL and callee_name(test.term) in ("infer_shape", "shape_of")
        return Verdict.UNRELATED if is_shape else super().decide(test)


@transitive
def _sifts(term: Term, case: Computed) -> Iterable[Term | bool]:
    """Empty unless `term` lists or counts operands by a test that tells this one apart."""
    if not isinstance(found := step(term), Value):
        return found
    match found.term.node:
        case ast.Call(ast.Name("len" | "list" | "next" | "sum" | "tuple"), [items, *_]):
            return [found.term.at(items)]
        case ast.ListComp(item, loops) | ast.GeneratorExp(item, loops):
            tests = (test for each in loops for test in (item, *each.ifs))
            calls = (e for each in tests for e in ast.walk(each) if isinstance(e, ast.Call))
            tested = filter(None, (tested_classes(found.term.at(each)) for each in calls))
            return [True for each in tested if case.is_instance(*each) is Verdict.FALSE]
    return []


def named(key: Term) -> Term | None:
    """`x`, where `key` is the name under which the weights would hold it."""
    if variable := owner(key, "name_hint", "name"):
        return owner(variable, "vid") or variable
    for call in only(key, Kind.CALL):
        if callee_name(call.term) in ("get_name", "str"):
            return first_argument(call.term)
    return None
