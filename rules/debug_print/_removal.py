"""The fix that deletes a print or a debugger call, and whether it is safe."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable

from reviewer.analysis.references import imports_package
from reviewer.api import (
    Edit,
    Fix,
    Module,
    NoFix,
    delete_statement,
    is_caught,
    last_name,
    uses,
)

from .._code import names_in
from .._tests import is_test_code
from ._effects import has_effects, orphaned_local
from ._observers import why_noticed
from ._wording import Tone, tone

_ABOUT_THE_CALL = re.compile(r"(?i)(\W|todo|fixme|xxx|for|debug\w*|te?mp|remove|delete|me|this)*")


def remove(
    call: ast.Call, module: Module, is_debugger: bool, is_deleted_too: Callable[[ast.stmt], bool]
) -> Fix:
    statement = module.syntax.statement(call)
    title, risk = f"Remove the `{last_name(call.func)}` call", _risk(call, module, is_debugger)
    if any(isinstance(node, ast.NamedExpr) for node in ast.walk(call)):
        raise NoFix("Its arguments assign to a variable.")
    loop = module.syntax.parent(statement)
    if isinstance(loop, ast.For) and loop.body == [statement] and not loop.orelse:
        if kept := _read_after(loop, module):
            raise NoFix(f"Its loop would be empty, and later code reads `{kept}`.")
        statement, title = loop, f"{title} and its loop"
        risk = "Running the loop may have effects, such as using up an iterator."
    if name := orphaned_local(statement, module, is_deleted_too):
        raise NoFix(f"Nothing else reads `{name}`: remove it too, or assert something about it.")
    edit = delete_statement(module, statement)
    if not risk and _loses_a_comment(edit, module):
        risk = "The comment beside it goes too."
    return Fix.unsafe(title, edit, risk=risk) if risk else Fix.safe(title, edit)


def _read_after(loop: ast.For, module: Module) -> str | None:
    """A variable of `loop` that is read outside it."""
    reads = {read for target in names_in(loop.target) for read in uses(module, target)}
    return min((each.id for each in reads.difference(names_in(loop))), default=None)


def _loses_a_comment(edit: Edit, module: Module) -> bool:
    start, end = edit.span
    comments = module.source.comments if "#" in module.source.read(edit.span) else {}
    lost = (text for at, text in comments.items() if start <= at < end)
    return not all(map(_ABOUT_THE_CALL.fullmatch, lost))


def _risk(call: ast.Call, module: Module, is_debugger: bool) -> str | None:
    if has_effects(call, module):
        return "Its arguments run code that may have effects."
    if is_debugger:
        return why_noticed(call, module, is_debugger=True)
    if is_caught(module, call):
        return "The `try` around it may be waiting for its arguments to raise."
    # TVM's tests run with `pytest -s`. Elsewhere pytest shows a print only when the test fails.
    if is_test_code(module) and not imports_package(module, "tvm"):
        return "It may be there to explain a failure."
    if tone(module, call.args) is not Tone.DUMP:
        return "Someone may rely on the message."
    return why_noticed(call, module, is_debugger=False)
