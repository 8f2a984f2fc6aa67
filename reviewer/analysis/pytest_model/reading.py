"""Reads the statements and assignments of a module or a class body."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from reviewer.analysis.module import Module, per_module
from reviewer.analysis.syntax import walk_statements

Namespace = ast.Module | ast.ClassDef


def statements(namespace: Namespace) -> Iterator[ast.stmt]:
    """What a module or class runs, in order, through its `if`s, `try`s, `with`s and loops."""
    return (each for each in walk_statements(*namespace.body) if isinstance(each, ast.stmt))


def assigned(namespace: Namespace, name: str) -> list[ast.expr]:
    """Every value that is assigned, added or appended to a variable."""
    values = []
    for statement in statements(namespace):
        match statement:
            case ast.Assign(targets, value):
                if any(isinstance(each, ast.Name) and each.id == name for each in targets):
                    values.append(value)
            case (
                ast.AnnAssign(target=ast.Name(target), value=ast.expr() as value)
                | ast.AugAssign(target=ast.Name(target), value=value)
                | ast.Expr(ast.Call(ast.Attribute(ast.Name(target)), [value]))
            ) if target == name:
                values.append(value)
    return values


def elements(value: ast.expr) -> list[ast.expr]:
    return value.elts if isinstance(value, ast.List | ast.Tuple) else [value]


def strings(value: ast.expr | None, module: Module) -> list[str] | None:
    """A literal string or list of strings, directly or by one name. None for anything else."""
    if isinstance(value, ast.Name):
        bindings = module.names.bindings(value.id, value)
        is_constant = len(bindings) == 1 and not any(
            isinstance(module.syntax.parent(read), ast.Attribute)
            for read in module.names.reads(value.id, value)
        )
        value = bindings[0].value if is_constant else None
    if value is None:
        return None
    found = [each.value if isinstance(each, ast.Constant) else None for each in elements(value)]
    texts = [each for each in found if isinstance(each, str)]
    return texts if len(texts) == len(found) else None


def under_main(module: Module, node: ast.AST) -> bool:
    """Whether `node` is in the body of an `if __name__ == "__main__":`."""
    return node in _script_nodes(module)


@per_module
def _script_nodes(module: Module) -> set[ast.AST]:
    branches = module.syntax.nodes(ast.If) if "__main__" in module.source.text else ()
    scripts = (each for branch in branches if _tests_for_main(branch.test) for each in branch.body)
    return {node for each in scripts for node in ast.walk(each)}


def _tests_for_main(test: ast.expr) -> bool:
    match test:
        case ast.Compare(left, [ast.Eq()], [right]):
            return {ast.unparse(left), ast.unparse(right)} == {"__name__", "'__main__'"}
    return False
