"""Finds the code under which a print is captured, or a debugger is replaced."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from reviewer.analysis import vocabulary
from reviewer.analysis.files import TooWideError, texts_of_kind
from reviewer.analysis.references import imports_package
from reviewer.analysis.syntax import past_ifs
from reviewer.analysis.vocabulary import spellings, words
from reviewer.api import (
    Definition,
    Module,
    Project,
    per_module,
    per_project,
    pytest_collection,
)

from .._callers.importers import has_word
from .._callers.reach import Reach, Site
from .._code import same_code

# A file, and the first line of a top-level definition in it, or _WHOLE_FILE or _MAIN_BLOCK.
Place = tuple[Path, int]
_WHOLE_FILE = 0
_MAIN_BLOCK = -1

_FIXTURES = {f"cap{kind}{form}" for kind in ("sys", "fd", "teesys") for form in ("", "binary")}
_CAPTURERS = {*_FIXTURES, "redirect_stdout", "captured_stdout", "dup2", "CliRunner", "capstdout"}
_OUTPUTS = {"stdout", "__stdout__", "print", "pprint", "pp"}
_DEBUGGERS = {"breakpoint", "breakpointhook", "set_trace", "embed", "PYTHONBREAKPOINT"}
# Every file of the project is searched for these. A pattern is fast only if it has a fixed start.
_OUTPUT_HINTS = ("stdout", "cap(sys|fd|teesys)", r"""print(['"]| ?=)""", "dup2", "CliRunner")
_MAY_REPLACE_OUTPUT = re.compile(
    rf"{'|'.join(_CAPTURERS)}|(stdout|print)(__)?[\w.]*['\"]|\.(stdout|p?print)[\w.]*\s*(=[^=]|,.*=)"
    r"|stdout\.getvalue|\.multiple\("
)
_SETTERS = {"patch", "object", "multiple", "dict", "setattr", "setitem", "setenv", "spy"}
_RUNNERS = {"subprocess", "runpy", "pexpect", "doctest"}
_DOCUMENTS = (".md", ".rst", ".txt")


def is_captured(site: Site, is_debugger: bool) -> bool:
    """Whether output is captured, or the debugger replaced, at `site`. Raises TooWideError."""
    module, node = site.module, site.node
    if isinstance(node, ast.Constant) and _runs_strings(node, module):
        return True
    places = _capturing_places(module.project, is_debugger)
    if places is None:
        raise TooWideError
    whole = [module.project.root, module.path]
    whole += (folder / "conftest.py" for folder in module.path.parents)
    return _place(module, node) in places or any((path, _WHOLE_FILE) in places for path in whole)


def document_running(project: Project, names: set[tuple[str, str]]) -> Path | None:
    """A text file with a doctest that uses one of the (module, member) pairs in `names`."""
    for suffix in _DOCUMENTS:
        for path, used in _doctests(project, suffix).items():
            if any(used.issuperset(each) for each in names):
                return path
    return None


@per_project
def _doctests(project: Project, suffix: str) -> dict[Path, set[str]]:
    """The words of the examples in each document."""
    return {
        path: set(re.findall(r"\w+", " ".join(filter(_is_example, text.split("\n")))))
        for path, text in texts_of_kind(project, suffix).items()
        if ">>> " in text
    }


def _is_example(line: str) -> bool:
    return line.lstrip().startswith((">>> ", "... "))


def _runs_strings(string: ast.Constant, module: Module) -> bool:
    """Whether the string is a doctest, or may be run as a program."""
    is_run = imports_package(module, *_RUNNERS)
    return ">>>" in str(string.value) or bool(is_run or module.names.calls("popen", "runpython"))


def _place(module: Module, node: ast.AST) -> Place:
    around = (node, *past_ifs(module.syntax, node))
    definitions = [each for each in around if isinstance(each, Definition)]
    if definitions:
        return module.path, definitions[-1].lineno
    return module.path, _MAIN_BLOCK if pytest_collection(module).under_main(node) else _WHOLE_FILE


@per_project
def _capturing_places(project: Project, is_debugger: bool) -> set[Place] | None:
    """Where output is captured, and all that leads there. None if that cannot be told."""
    places: set[Place] = set()
    for path, text in texts_of_kind(project, ".py").items():
        if _may_capture(text, is_debugger) and (module := project.module(path)):
            reach = Reach(follows_values=False)
            try:
                for node in replacements(module, is_debugger):
                    places.update(
                        (each, _WHOLE_FILE) for each in _permanently_affected(module, node)
                    )
                    for site in reach.sites(module, node):
                        places.update(_covered_by(site))
            except TooWideError:
                return None
    return places


def _permanently_affected(module: Module, node: ast.AST) -> Iterator[Path]:
    """The files in which an assignment stays in force for any caller. The root means all."""
    if not isinstance(node, ast.Attribute) or isinstance(node.ctx, ast.Load):
        return
    owner, function = module.names.qualified(node.value) or "", module.syntax.function(node)
    if target := module.project.find_file(owner, module):
        yield target
    if owner == "builtins" and _place(module, node) == (module.path, _WHOLE_FILE):
        yield module.project.root
    stores = (a for a in module.syntax.nodes_in(function, ast.Attribute) if a is not node)
    is_put_back = any(isinstance(a.ctx, ast.Store) and same_code(a, node) for a in stores)
    if function and not is_put_back:
        yield module.path


def _may_capture(text: str, is_debugger: bool) -> bool:
    if is_debugger:
        return any(has_word(text, word) for word in _DEBUGGERS)
    has_hint = any(re.search(each, text) for each in _OUTPUT_HINTS)
    return has_hint and bool(_MAY_REPLACE_OUTPUT.search(text))


def _covered_by(site: Site) -> Iterator[Place]:
    module, node = site.module, site.node
    if isinstance(node, ast.alias):
        return
    yield _place(module, node)
    for each in past_ifs(module.syntax, node):
        if each in _run_for_every_test(module):
            yield module.path, _WHOLE_FILE


@per_module
def _run_for_every_test(module: Module) -> set[ast.AST]:
    return {
        each
        for each in module.tree.body
        if isinstance(each, Definition)
        and (_is_pytest_hook(each.name) or any(map(_is_autouse, each.decorator_list)))
    }


def _is_pytest_hook(name: str) -> bool:
    return name.startswith("pytest_") or "".join(words(name)) in vocabulary.SET_UP


def _is_autouse(mark: ast.expr) -> bool:
    return isinstance(mark, ast.Call) and any(k.arg in ("autouse", None) for k in mark.keywords)


def replacements(module: Module, is_debugger: bool = False) -> Iterator[ast.AST]:
    """Each use of a capturing tool, and each assignment to or patch of the output or debugger."""
    nodes = module.syntax.nodes
    replaced, tools = (_DEBUGGERS, set()) if is_debugger else (_OUTPUTS, _CAPTURERS)
    yield from module.names.calls(*tools)
    yield from (each for each in nodes(ast.arg) if each.arg in tools)
    for each in nodes(ast.Attribute):
        is_used = not isinstance(each.ctx, ast.Load) or each.attr == "getvalue"
        if each.attr in tools or (is_used and _is_global(each, module, replaced)):
            yield each
    for constant in nodes(ast.Constant):
        if constant.value in tools or _is_patched(constant, module, replaced):
            yield constant
    for call in module.names.calls(*_SETTERS):
        is_keyword = any(each.arg in replaced for each in call.keywords)
        if is_keyword or (call.args and _is_global(call.args[0], module, replaced)):
            yield call


def _is_global(expression: ast.expr, module: Module, replaced: set[str]) -> bool:
    return not replaced.isdisjoint((module.names.qualified(expression) or "").split("."))


def _is_patched(constant: ast.Constant, module: Module, replaced: set[str]) -> bool:
    if not isinstance(constant.value, str) or replaced.isdisjoint(constant.value.split(".")):
        return False
    match module.syntax.parent(constant):
        case ast.Subscript(table, ctx=ast.Store()):
            return vocabulary.NAMESPACE.fits(*spellings(table))
        case ast.Call() as call if call in module.names.calls(*_SETTERS):
            return True
    return constant.value.startswith(("sys.", "builtins."))
