"""Finds the code that runs as a command, whose prints are its output."""

import ast
import re
from collections.abc import Iterable

from reviewer.analysis.references import reached_from
from reviewer.analysis.syntax import past_ifs
from reviewer.api import Definition, Function, Module, last_name, per_module, walk_scope

from .._code import callee_of, package_of
from .._surroundings import around
from .._tests import is_main, is_test, is_test_file

_COMMAND_LIBRARIES = {"absl", "argparse", "click", "docopt", "fire", "invoke", "optparse", "typer"}
# A Sphinx-Gallery page opens with a title, perhaps below a label.
_TITLE = re.compile(r"(\.\. _.*\s+)?(=+\n)?.+\n={4,}")
_PARSER_CALLS = ("ArgumentParser", "add_argument", "add_parser", "parse_args")


def runs_as_command(node: ast.AST, module: Module) -> bool:
    """Whether `node` is part of a script, or of a function that a command reaches in this file."""
    if _is_script(module):
        return True
    owners: list[Definition] = around(module, node, *Definition.__args__)
    if any(is_test(each, module) for each in owners):
        return False
    outside = past_ifs(module.syntax, owners[-1] if owners else node)
    return not _command_code(module).isdisjoint([*owners, *outside])


@per_module
def _is_script(module: Module) -> bool:
    """Whether the file is there to be run: it cannot be imported, or works as it is loaded."""
    stem = module.path.stem
    if is_test_file(module):
        return False
    if stem in ("__main__", "setup") or not stem.isidentifier():
        return True
    if module.package:
        return False
    loaded = (each for each in module.tree.body if not isinstance(each, ast.If | ast.Try))
    works = any(_starts_work(node, module) for node in walk_scope(*loaded))
    is_tutorial = _TITLE.match(ast.get_docstring(module.tree) or "") is not None
    return works or is_tutorial or module.source.text.startswith("#!")


def _starts_work(node: ast.AST, module: Module) -> bool:
    match node:
        case ast.Expr(ast.Call(callee, arguments)):
            name = module.names.qualified(callee) or ""
            is_own = name.rpartition(".")[0] == module.name
            return name in ("builtins.print", "pprint.pprint") or (is_own and not arguments)
    return False


@per_module
def _command_code(module: Module) -> set[ast.AST]:
    return helpers_of(module, _entry_points(module))


def helpers_of(module: Module, entries: Iterable[ast.AST]) -> set[ast.AST]:
    """`entries`, and each definition but a test whose name is mentioned on the way from one."""
    return reached_from(module, entries, lambda _, definition: not is_test(definition, module))


def _entry_points(module: Module) -> list[ast.AST]:
    functions: list[Function] = module.syntax.nodes(*Function.__args__)
    entries: list[ast.AST] = [each for each in functions if _is_command(each, module)]
    parsers = map(module.syntax.function, module.names.calls(*_PARSER_CALLS))
    entries += [each for each in parsers if each and not is_test(each, module)]
    # At the top level, an `if` is `__name__ == "__main__"` or tells of the environment.
    return entries + [each for each in module.tree.body if isinstance(each, ast.If)]


def _is_command(function: Function, module: Module) -> bool:
    if is_main(function) or function.name.startswith("pytest_"):
        return True
    annotations = (each.annotation for each in function.args.args)
    decorators = (callee_of(each) for each in function.decorator_list)
    return any(
        last_name(mark) == "command" or package_of(module, mark) in _COMMAND_LIBRARIES
        for mark in (*filter(None, annotations), *decorators)
    )
