import ast
from collections.abc import Iterator

from reviewer.analysis import vocabulary
from reviewer.analysis.conditions import Place, conditions, is_handled
from reviewer.analysis.consumers import formula
from reviewer.analysis.helpers import helper_called, helper_modules
from reviewer.analysis.names import source_order
from reviewer.analysis.terms import Term
from reviewer.api import IR, Example, Finding, Module, frontend, rule
from reviewer.converters.idioms import arguments, callee_name
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.narrowing import Verdict, arrives, can_reach, verdict
from reviewer.converters.signatures import contexts
from reviewer.converters.values import distinct, some, values

from ..._code import callee_of
from .._computed import CALL, VAR, Computed
from ._defaults import stand_ins
from ._reads import Read, candidates, reads


@rule(
    "assumes-constant-input",
    on=lambda module: [module.tree] if frontend(module) else [],
    bad=[
        Example(
            """
            from tvm import relay

            def convert_repeat(inputs, attr, params):
                counts = params[inputs[1].name_hint].numpy().tolist()
                return relay.tile(inputs[0], counts)
            """
        ),
        Example(
            """
            from tvm import relax

            def convert_running_total(bb, inputs, attr, params):
                data, along = inputs
                axis = int(along.data.numpy()) if isinstance(along, relax.Constant) else 0
                return relax.op.cumsum(data, axis)
            """
        ),
    ],
    good=[
        Example(
            """
            from tvm import relay

            def convert_repeat(inputs, attr, params):
                counts = inputs[1]
                if isinstance(counts, relay.Constant):
                    counts = counts.data.numpy().tolist()
                return relay.tile(inputs[0], counts)
            """
        ),
    ],
)
def assumes_constant_input(_: ast.Module, module: Module) -> Iterator[Finding]:
    """A converter treats an operand as a constant, though a model may compute it.

    ## Why it matters

    An operand that is a constant in the tests can be another node's output in a user's model.
    Reading its `name_hint`, its `.data` or its entry in `params` then stops the import
    with an error such as "'Call' object has no attribute 'name_hint'". A converter that falls back
    to a literal is worse: the import succeeds, and the model gives wrong results.

    The rule reports an unguarded read, in place or through helpers, and a number that silently
    takes the place of a computed operand. Pass the operand on as an expression, infer its value,
    or raise an error that states the limit.

    These count as guards:

    - an `isinstance`, `hasattr` or membership test, or a predicate, that a computed operand fails;
    - an assert or an earlier exit on such a test;
    - a decorator whose code names `Constant`;
    - a handler that catches the error. For `name_hint` that is `AttributeError`, so one that
      catches only `KeyError` is not enough.

    TFLite's `get_tensor_value` is not reported, as most of its operands have to be constants. Nor
    is a converter that refuses a computed operand with a message, since it states its limit.
    """
    converter = frontend(module)
    is_relax = converter is not None and converter.irs == {IR.RELAX}
    failures: list[tuple[Term, Read, Value]] = []
    numbers: dict[ast.AST, Read] = {}
    for read, operand in _operand_reads(module, is_relax):
        cases = [Computed.about(operand, classes) for classes in (VAR, CALL)]
        if (place := _place(read, operand)).module is module and _fails(read, place, cases):
            failures.append((place, read, operand))
        for case in cases[:1] if is_relax else cases:
            found = (each for each in stand_ins(read.term, case) if each.module is module)
            numbers |= {each.node: read for each in found}

    # One for each operand in a formula: `params[x.name_hint]` fails first on the name.
    failures.sort(key=lambda each: (each[1].error is KeyError, source_order(each[0].node)))
    seen: set[object] = set()
    for place, read, operand in failures:
        marks = {place.node, (formula(Term(module, place.node)), operand.key), read.subject}
        if marks.isdisjoint(seen):
            yield _failure(place, read, operand)
        seen |= marks
    for number, read in numbers.items():
        yield Finding(
            number,
            f"When the model computes `{read.subject.code}`, it is silently replaced by "
            f"`{ast.unparse(number)}`. Pass the operand on, or raise an error.",
            identity=module.syntax.statement(number),
        )


def _operand_reads(module: Module, is_relax: bool) -> Iterator[tuple[Read, Value]]:
    for home in [module, *helper_modules(module)]:
        for term in (each for bare in candidates(home) for each in contexts(bare, module)):
            for read in reads(term, is_relax) if term.outermost.module is module else ():
                yield from ((read, each) for each in distinct(some(read.subject, Kind.OPERAND)))


def _place(read: Read, operand: Value) -> Term:
    """The read, or else the call that hands the operand to the helper with the read."""
    place = read.term
    while place.frames != operand.term.frames[: len(place.frames)] and place.caller:
        place = place.caller
    return place


def _fails(read: Read, place: Term, cases: list[Computed]) -> bool:
    module, node, *_ = read.term.outermost
    is_callback = module.syntax.enclosing(node, ast.Lambda)  # Its guards are out of sight.
    if is_callback or is_handled(read.term, read.error) or _has_testing_decorator(module, node):
        return False
    if not all(can_reach(read.term, case) and arrives(read.subject, case) for case in cases):
        return False
    # A helper's other arguments may decide that the read does not happen.
    return place is read.term or not any(
        len(test.frames) > len(place.frames)
        and where is not Place.NESTED
        and not isinstance(test.module.syntax.enclosing(test.node, ast.stmt), ast.Assert)
        and verdict(test, cases[0]) is Verdict.UNRELATED
        for test, _, where in conditions(read.term)
    )


def _has_testing_decorator(module: Module, node: ast.AST) -> bool:
    for decorator in getattr(module.syntax.function(node), "decorator_list", ()):
        wrapper = helper_called(module, ast.Call(callee_of(decorator), [], []))
        if wrapper and "Constant" in vocabulary.spellings(wrapper.node):
            return True
    return False


def _failure(place: Term, read: Read, operand: Value) -> Finding:
    given = (each for each in arguments(place) if operand in values(each))
    name = (read.subject if place is read.term else next(given, read.subject)).code
    reader = "This" if place is read.term else f"`{callee_name(place)}`"
    return Finding(
        place.node,
        f"{reader} reads `{name}` as a constant, and raises {read.error.__name__} when the model "
        "computes it. Test for a constant first, then handle the other case or say that it is "
        "unsupported.",
    )
