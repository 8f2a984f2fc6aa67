"""Whether a fixture, a set-up function or a conftest.py may capture what a test prints."""

import ast
import re
from collections.abc import Iterator

from reviewer.analysis.pytest_model.arguments import required_arguments
from reviewer.analysis.pytest_model.conftests import conftests
from reviewer.analysis.pytest_model.decorators import Effect, is_fixture, marks_of
from reviewer.analysis.pytest_model.fixtures import TVM_PLUGIN_NAMES
from reviewer.analysis.pytest_model.reading import Namespace
from reviewer.analysis.references import reached_from
from reviewer.api import Function, Module, per_module, per_node

from .._code import names_in
from .._surroundings import around
from ._captures import replacements
from ._wrappers import is_foreign

# Ways to run a fixture that the parameters do not show.
_HIDDEN_FIXTURE = re.compile(r"\b(usefixtures|getfixturevalue|indirect)\b")
_SET_UP = re.compile(r"(async)?set_?up", re.IGNORECASE)
_PARAMETER_MAKER = re.compile(r"tvm\.testing\.(utils\.)?parameters?")
# The fixtures of pytest and of TVM's plugin that leave the output alone.
_PLAIN = TVM_PLUGIN_NAMES | {
    *("cache", "caplog", "monkeypatch", "pytestconfig", "record_property", "recwarn", "request"),
    *("tmp_path", "tmp_path_factory", "tmpdir", "tmpdir_factory"),
}


def fixture_may_capture(test: Function, module: Module) -> bool:
    if _captures_every_test(module):
        return True
    namespaces: list[Namespace] = [module.tree, *around(module, test, ast.ClassDef)]
    marks = [*test.decorator_list, *(m for each in namespaces for m in marks_of(module, each))]
    return _may_capture(_parameters(test) - Effect().add(marks, module).names, module)


@per_module
def _captures_every_test(module: Module) -> bool:
    files = _with_conftests(module)
    if any(_HIDDEN_FIXTURE.search(each.source.text) for each in files):
        return True
    if any(any(replacements(each)) or any(replacements(each, True)) for each in files[1:]):
        return True
    return any(
        not isinstance(code, Function)
        or _runs_foreign_code(owner, code)
        or _may_capture(_parameters(code) if is_fixture(code, owner) else set(), module)
        for owner in files
        for code in _run_unasked(owner)
    )


@per_module
def _with_conftests(module: Module) -> list[Module]:
    above = map(module.project.module, conftests(module.project, module.path.parent))
    return [module, *filter(None, above)]


def _run_unasked(module: Module) -> Iterator[ast.stmt]:
    """The file's set-up functions, and the statements that make autouse fixtures."""
    syntax = module.syntax
    yield from (each for each in syntax.nodes(*Function.__args__) if _SET_UP.match(each.name))
    yield from (syntax.statement(e) for e in syntax.nodes(ast.keyword) if e.arg == "autouse")


def _may_capture(requested: set[str], module: Module) -> bool:
    """Whether one of these fixtures may, or one that they request in turn."""
    pending = sorted(requested)
    for name in pending:  # The list grows as fixtures request others.
        found = [(e, maker) for e in _with_conftests(module) for maker in _makers(e).get(name, ())]
        if not found and name not in _PLAIN:
            return True
        for owner, maker in found:
            if isinstance(maker, Function):
                if _runs_foreign_code(owner, maker):
                    return True
                pending += sorted(_parameters(maker).difference(pending))
    return False


@per_module
def _makers(module: Module) -> dict[str, list[ast.stmt]]:
    """The fixtures and the `tvm.testing.parameter`s that the file defines, by name."""
    makers: dict[str, list[ast.stmt]] = {}
    for function in module.syntax.nodes(*Function.__args__):
        if is_fixture(function, module):
            makers.setdefault(function.name, []).append(function)
    for call in module.names.calls("parameter", "parameters"):
        statement = module.syntax.statement(call)
        if _PARAMETER_MAKER.fullmatch(module.names.qualified(call.func) or ""):
            for target in names_in(*getattr(statement, "targets", ())):
                makers.setdefault(target.id, []).append(statement)
    return makers


@per_node
def _runs_foreign_code(module: Module, function: Function) -> bool:
    """Whether it, or a definition that it names, uses an import that may start a capture."""
    reached = reached_from(module, [function], lambda *_: True)
    return any(is_foreign(each, module) for each in names_in(*reached))


def _parameters(function: Function) -> set[str]:
    """Those that pytest supplies, which are the ones without a default."""
    positional, keyword_only = required_arguments(function, is_method=False)
    return {each.arg for each in (*positional, *keyword_only)} - {"self", "cls"}
