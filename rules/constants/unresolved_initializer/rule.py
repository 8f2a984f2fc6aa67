from __future__ import annotations

import ast
from collections.abc import Iterator

from reviewer.api import (
    Example,
    Finding,
    Fix,
    Function,
    Module,
    NoFix,
    frontend,
    guards,
    insert_above,
    is_bound,
    last_name,
    only_value,
    operand,
    reaching,
    replace,
    rule,
    walk_scope,
)

from ..._callers.catchers import catcher
from ..._code import tested_types
from ..._context import converter_name
from ._demands import CONSTANT_CLASSES, LEAVES, Outcome, is_certain, outcome
from ._lookup import PARAMETERS, RESOLVER
from ._resolver_call import call_risk

_RISKS = {
    Outcome.DEFAULTED: "The model's value is used where a default was.",
    Outcome.MAY_CRASH: "A path that worked with a variable now gets a constant.",
}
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


def _tests_for_constants(module: Module) -> Iterator[ast.Call]:
    if RESOLVER in module.source.text and module.names.bindings(RESOLVER) and frontend(module):
        for call in module.names.calls("isinstance"):
            if (tested := tested_types(call)) and tested[1] & CONSTANT_CLASSES:
                yield call


@rule(
    "unresolved-initializer",
    on=_tests_for_constants,
    bad=[Example(_EXAMPLE.format("inputs[1]"), fixed=_RESOLVED)],
    good=[Example(_RESOLVED)],
)
def unresolved_initializer(test: ast.Call, module: Module) -> Iterator[Finding]:
    """A converter demands a constant operand without first calling `get_constant`.

    ## Why it matters

    With `keep_params_in_input=True`, an ONNX initializer reaches the converter as a `relax.Var`.
    `get_constant` turns it back into its value. A converter that skips this treats a constant of
    the model as dynamic: it refuses the model, crashes, or uses a default.

    The rule needs `get_constant` to be defined or imported in the file. It is silent where the
    converter has a path for a variable, so a test that only folds constants is not reported.

    ## Fix

    The operand is passed through `get_constant`, which also fixes the parameter's value for later
    nodes. That is safe where all of these are shown, and otherwise unsafe:

    - The converter was bound to raise, and no caller in the files around it catches that.
    - `get_constant` is one undecorated function that is sure to be defined by then. Its source
      turns an initializer into a constant, returns any other operand as it is, and does no more.
    - `params` is the dictionary, or the pair of them, that it looks in.

    There is no fix where later code reads the operand by another name, or where `get_constant`
    plainly means something else.
    """
    function = module.syntax.function(test)
    if function is None or all(each.arg != PARAMETERS for each in function.args.args):
        return
    result = outcome(module, test)
    if result is None:
        return
    subjects = _subjects(module, test.args[0])
    skipped = [each for each in subjects if _is_unresolved(module, function, each)]
    if skipped:
        names = ", ".join(f"`{module.code(each)}`" for each in skipped)
        yield Finding(
            test,
            f"{converter_name(module, test)} needs a constant {names} but does not call "
            f"`{RESOLVER}`. With `keep_params_in_input=True`, a model that gives an initializer "
            f"here {result.value}. Resolve it with `{RESOLVER}` first.",
            lambda: _resolve(module, function, test, skipped, result),
        )


def _subjects(module: Module, tested: ast.expr) -> list[ast.expr]:
    """`tested`, or the values that it runs through in `for each in [starts, ends]`."""
    if isinstance(tested, ast.Name):
        for binding in reaching(module, tested):
            match module.syntax.parent(binding.node):
                case ast.comprehension(iter=ast.List(items) | ast.Tuple(items)):
                    return items
    return [tested]


def _is_unresolved(module: Module, function: Function, subject: ast.expr) -> bool:
    found = operand(module, subject)
    if found is None or found.position is None:
        return False
    for call in module.names.calls(RESOLVER):
        if call.args and function in module.syntax.ancestors(call):
            resolved = operand(module, call.args[0])
            if resolved is None or resolved.position in (None, found.position):
                return False
    return True


def _resolve(
    module: Module, function: Function, test: ast.Call, subjects: list[ast.expr], result: Outcome
) -> Fix:
    statement = module.syntax.statement(test)
    doubt = call_risk(module, function, test)
    edits = []
    for subject in subjects:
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
    title = f"Call `{RESOLVER}`"
    if risk := doubt or _RISKS.get(result) or next(_risks(module, test, subjects), None):
        return Fix.unsafe(title, *edits, risk=risk)
    return Fix.safe(title, *edits)


def _risks(module: Module, test: ast.Call, subjects: list[ast.expr]) -> Iterator[str]:
    """How the fix may reach a model that did not fail for want of it."""
    statement = module.syntax.statement(test)
    if not is_certain(module, test):
        yield _RISKS[Outcome.MAY_CRASH]
    # The call reads the variable first, where the test may not have read it at all.
    conditions = guards(module, test, earlier_exits=False)
    if any(module.syntax.statement(each.test) is statement for each in conditions):
        for name in map(module.code, subjects):
            if not is_bound(module, name, statement):
                yield f"`{name}` may have no value yet."
    if where := catcher(module, test):
        yield f"A handler around {where} may rely on the error."


def _read_otherwise(module: Module, subject: ast.Name) -> ast.expr | None:
    """A later read of the same operand that does not come by way of the variable `subject`."""
    wanted = operand(module, subject)
    for node in module.syntax.nodes_in(module.syntax.function(subject), ast.Name, ast.Subscript):
        is_read = isinstance(vars(node)["ctx"], ast.Load) and last_name(node) != subject.id
        is_copy = (value := only_value(module, node)) and value.lineno > subject.lineno
        if is_read and node.lineno >= subject.lineno and not is_copy:
            found = operand(module, node)
            is_same = found and wanted and found.position == wanted.position
            if is_same or _is_handed_on_whole(module, node):
                return node
    return None


def _is_handed_on_whole(module: Module, node: ast.expr) -> bool:
    parent = module.syntax.parent(node)
    is_counted = isinstance(parent, ast.Call) and last_name(parent.func) == "len"
    return last_name(node) == "inputs" and not (is_counted or isinstance(parent, ast.Subscript))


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
