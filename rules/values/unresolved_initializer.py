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
    insert_above,
    last_name,
    only_value,
    operand,
    reaching,
    replace,
    rule,
    walk_scope,
)

from .._code import tested_types
from ._context import converter_name
from ._demands import CONSTANT_CLASSES, Outcome, outcome

_RESOLVER = "get_constant"
_PARAMETERS = "params"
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
    if _RESOLVER in module.source.text and module.names.bindings(_RESOLVER) and frontend(module):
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
    nodes. That is safe where the converter was bound to raise, and otherwise unsafe. There is no
    fix where later code reads the operand by another name.
    """
    function = module.syntax.function(test)
    if function is None or all(each.arg != _PARAMETERS for each in function.args.args):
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
            f"`{_RESOLVER}`. With `keep_params_in_input=True`, a model that gives an initializer "
            f"here {result.value}. Resolve it with `{_RESOLVER}` first.",
            lambda: _resolve(module, test, skipped, result),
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
    for call in module.names.calls(_RESOLVER):
        if call.args and function in module.syntax.ancestors(call):
            resolved = operand(module, call.args[0])
            if resolved is None or resolved.position in (None, found.position):
                return False
    return True


def _resolve(module: Module, test: ast.Call, subjects: list[ast.expr], result: Outcome) -> Fix:
    statement = module.syntax.statement(test)
    _check_call_fits(module, test)
    edits = []
    for subject in subjects:
        if not isinstance(subject, ast.Name):
            raise NoFix("The operand has no variable to hold its resolved value.")
        if other := _read_otherwise(module, subject):
            raise NoFix(f"Line {other.lineno} would still get the operand unresolved.")
        if read := _read_just_above(module, subject, statement):
            edits.append(replace(module, read, _call(module.code(read))))
        elif module.code(statement).startswith("elif") or not _starts_line(module, statement):
            raise NoFix("There is no place for a statement just before the test.")
        else:
            edits.append(insert_above(module, statement, [f"{subject.id} = {_call(subject.id)}"]))
    title = f"Call `{_RESOLVER}`"
    if risk := _RISKS.get(result):
        return Fix.unsafe(title, *edits, risk=risk)
    return Fix.safe(title, *edits)


def _check_call_fits(module: Module, test: ast.Call) -> None:
    if len(module.names.bindings(_PARAMETERS, test)) > 1:
        raise NoFix(f"`{_PARAMETERS}` is assigned to in this function.")
    for binding in module.names.bindings(_RESOLVER, test):
        match binding.node:
            case ast.alias() | ast.FunctionDef(args=ast.arguments(args=[_, ast.arg("params")])):
                continue
        raise NoFix(f"This `{_RESOLVER}` does not take an operand and `{_PARAMETERS}`.")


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
    """The value assigned to `subject`, if nothing from there to `test` returns or uses it."""
    [binding, *others] = reaching(module, subject)
    block, assignment = module.syntax.block(test), module.syntax.statement(binding.node)
    if others or not isinstance(binding.value, ast.Subscript) or assignment not in block:
        return None
    for node in walk_scope(*block[block.index(assignment) + 1 : block.index(test)]):
        if isinstance(node, ast.Return) or (isinstance(node, ast.Name) and node.id == subject.id):
            return None
    return binding.value


def _starts_line(module: Module, statement: ast.stmt) -> bool:
    return len(module.source.indentation(statement.lineno)) == statement.col_offset


def _call(argument: str) -> str:
    return f"{_RESOLVER}({argument}, {_PARAMETERS})"
