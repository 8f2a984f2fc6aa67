"""The fix that deletes a print or a debugger call."""

import ast
import re

from reviewer.analysis.module import per_variable
from reviewer.api import Edit, Fix, Module, NoFix, delete_statement, last_name, uses

from .._code import names_in
from ._output import is_leftover
from ._safety import why_unsafe

_ABOUT_THE_CALL = re.compile(r"(?i)(\W|todo|fixme|xxx|for|debug\w*|te?mp|remove|delete|me|this)*")


def remove(call: ast.Call, module: Module) -> Fix:
    statement = module.syntax.statement(call)
    title, risk = f"Remove the `{last_name(call.func)}` call", why_unsafe(call, module)
    if any(isinstance(node, ast.NamedExpr) for node in ast.walk(call)):
        raise NoFix("Its arguments assign to a variable.")
    loop = module.syntax.parent(statement)
    if isinstance(loop, ast.For) and loop.body == [statement] and not loop.orelse:
        if kept := _read_after(loop, module):
            raise NoFix(f"Its loop would be empty, and later code reads `{kept}`.")
        statement, title = loop, f"{title} and its loop"
        risk = "Running the loop may have effects, such as using up an iterator."
    if name := _orphaned_local(statement, module):
        raise NoFix(f"Nothing else reads `{name}`: remove it too, or assert something about it.")
    edit = delete_statement(module, statement)
    if not risk and _loses_a_comment(edit, module):
        risk = "The comment beside it goes too."
    return Fix.unsafe(title, edit, risk=risk) if risk else Fix.safe(title, edit)


def _read_after(loop: ast.For, module: Module) -> str | None:
    """A variable of `loop` that is read outside it."""
    reads = {read for target in names_in(loop.target) for read in uses(module, target)}
    return min((each.id for each in reads.difference(names_in(loop))), default=None)


def _orphaned_local(statement: ast.stmt, module: Module) -> str | None:
    """A local variable that nothing would read once `statement` and the other leftovers go."""
    inside = set(ast.walk(statement))
    for name in names_in(statement):
        bindings = module.names.bindings(name.id, name)
        is_set_outside = any(each.node not in inside for each in bindings)
        if is_set_outside and inside.issuperset(_users(module, name.id, name)):
            return name.id
    return None


@per_variable
def _users(module: Module, name: str, at: ast.AST) -> list[ast.AST]:
    """What keeps a variable in use: reads outside leftovers, and bindings that need no reader.

    Parameters and globals have other users, and an unused import is dropped with the fix.
    """
    shared = (
        node
        for node, _ in module.names.bindings(name, at)
        if isinstance(node, ast.arg | ast.alias) or module.names.scope(node) is module.tree
    )
    reads = (each for each in module.names.reads(name, at) if isinstance(each.ctx, ast.Load))
    return [*shared, *(e for e in reads if not is_leftover(module, module.syntax.statement(e)))]


def _loses_a_comment(edit: Edit, module: Module) -> bool:
    start, end = edit.span
    comments = module.source.comments if "#" in module.source.read(edit.span) else {}
    lost = (text for at, text in comments.items() if start <= at < end)
    return not all(map(_ABOUT_THE_CALL.fullmatch, lost))
