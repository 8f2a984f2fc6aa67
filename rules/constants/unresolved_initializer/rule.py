import ast
from collections.abc import Iterator
from functools import partial

from reviewer.analysis.conditions import tested_classes
from reviewer.analysis.patterns import pattern_test
from reviewer.analysis.syntax import past_ifs
from reviewer.analysis.terms import Term
from reviewer.api import Example, Finding, Module, frontend, per_module, rule
from reviewer.converters.idioms import first_argument
from reviewer.converters.kinds import Kind
from reviewer.converters.narrowing import can_reach
from reviewer.converters.signatures import contexts, parameter_kind
from reviewer.converters.values import distinct, supplied

from ..._context import converter_name
from .._computed import VAR, Computed
from ._demands import CONSTANT_CLASSES, decisions, outcome
from ._fix import resolve, subjects
from ._resolver_call import RESOLVER

_EXAMPLE = """
    from tvm import relax
    from .common import get_constant

    class Largest:
        @classmethod
        def _impl_v1(cls, bb, inputs, attr, params):
            count = {}
            if not isinstance(count, relax.Constant):
                raise ValueError("The count must be a constant.")
            return relax.op.topk(inputs[0], count.data.numpy().item())
"""
_RESOLVED = _EXAMPLE.format("get_constant(inputs[1], params)")


def _tests_of_class(module: Module) -> list[ast.AST]:
    if RESOLVER in module.source.text and module.names.bindings(RESOLVER) and frontend(module):
        return [*module.names.calls("isinstance"), *module.syntax.nodes(ast.MatchClass)]
    return []


@rule(
    "unresolved-initializer",
    on=_tests_of_class,
    bad=[Example(_EXAMPLE.format("inputs[1]"), fixed=_RESOLVED)],
    good=[Example(_RESOLVED)],
)
def unresolved_initializer(test: ast.Call | ast.MatchClass, module: Module) -> Iterator[Finding]:
    """A converter demands a constant operand without first calling `get_constant`.

    ## Why it matters

    With `keep_params_in_input=True`, an ONNX initializer reaches the converter as a `relax.Var`.
    `get_constant` turns it back into its value. A converter that skips this treats a constant of
    the model as dynamic: it refuses the model, crashes, or uses a default.

    The rule needs `get_constant` to be defined or imported in the file. It is silent where the
    converter has a path for a variable, so a test that only folds constants is not reported.

    ## Fix

    The operand is passed through `get_constant`, which also fixes the parameter's value for later
    nodes. This is unsafe: a model that was refused goes on to code that never saw it, where an old
    bug may give a wrong result. It assumes that `get_constant` and `params` are like TVM's.

    There is no fix where later code reads the operand by another name, or where `get_constant`
    plainly means something else.
    """
    as_call: ast.AST | None = test
    if isinstance(test, ast.MatchClass) and (match := module.syntax.enclosing(test, ast.Match)):
        as_call = pattern_test(match.subject, test)
    tested = tested_classes(Term(module, as_call)) if as_call else None
    if tested and tested[1] & CONSTANT_CLASSES:
        found = (_demand(each, tested[0].node) for each in contexts(Term(module, test)))
        yield from {each.node: each for each in found if each}.values()


def _demand(test: Term, subject: ast.AST) -> Finding | None:
    module, place, *_ = test.outermost
    function = module.syntax.function(place)
    parameters = function.args.args if function else []
    if Kind.WEIGHTS not in (parameter_kind(module, each) for each in parameters):
        return None
    operands = supplied(test.at(subject), Kind.OPERAND)
    skipped = {
        each.key: Computed.about(each, VAR)
        for each in distinct(operands)
        if _is_unresolved(module, function, each.key)
        if each.key is not None or can_reach(test, Computed.about(each, VAR))
    }
    for case in skipped.values():
        for result in filter(None, (outcome(each, case) for [each] in decisions(test))):
            names = subjects(test.at(subject), [e for e in operands if e.key in skipped])
            return Finding(
                place,
                f"{converter_name(module, place)} needs a constant "
                f"{', '.join(f'`{each.code}`' for each in names)} but does not call `{RESOLVER}`. "
                f"With `keep_params_in_input=True`, a model that gives an initializer here "
                f"{result.value}. Resolve it with `{RESOLVER}` first.",
                partial(resolve, test, names, result, case),
            )
    return None


def _is_unresolved(module: Module, function: ast.AST | None, position: object) -> bool:
    if position is None:  # Any operand, as in a loop over `inputs`.
        return all(each is not function for each, _ in _resolved(module))
    is_known = isinstance(position, int) and position >= 0
    return is_known and _resolved(module).isdisjoint([(function, position), (function, None)])


@per_module
def _resolved(module: Module) -> set[tuple[ast.AST | None, object]]:
    """Each converter with the position of each operand that it resolves, or None for any."""
    found: set[tuple[ast.AST | None, object]] = set()
    for call in (e for node in module.names.calls(RESOLVER) for e in contexts(Term(module, node))):
        operands = supplied(first_argument(call) or call, Kind.OPERAND)
        for function in past_ifs(module.syntax, call.outermost.node):
            found.update([(function, each.key) for each in operands] or [(function, None)])
    return found
