"""Whether a fixture, in the tree or in an installed plugin, may supply an argument."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

from reviewer.analysis import vocabulary
from reviewer.analysis.calls import Callee
from reviewer.analysis.module import Module, Project, per_module
from reviewer.analysis.project_files import per_project
from reviewer.analysis.pytest_model.collection import CollectedTest, pytest_collection
from reviewer.analysis.pytest_model.conftests import conftests
from reviewer.analysis.pytest_model.decorators import is_fixture
from reviewer.analysis.pytest_model.fixtures import (
    ANY,
    TVM_PLUGIN,
    TVM_PLUGIN_NAMES,
    offered_by_file,
    offered_by_imports,
    offered_in,
    offered_through,
)
from reviewer.analysis.pytest_model.plugins import BUILT_IN, installed_for
from reviewer.analysis.references import imports_package
from reviewer.analysis.syntax import Function
from reviewer.analysis.typos import is_typo
from reviewer.analysis.vocabulary import spellings


def without_fixture(wanted: list[ast.arg], test: CollectedTest, module: Module) -> list[ast.arg]:
    offers = _offers(test, module)
    while wanted and (offer := next(offers, None)) is not None:
        wanted = [each for each in wanted if each.arg not in offer and ANY not in offer]
    return [each for each in wanted if not _may_come_from_plugin(each, test, module)]


def _offers(test: CollectedTest, module: Module) -> Iterator[Collection[str]]:
    """The cheapest first, so that other files are read only for a name that is still missing."""
    project, folder = module.project, module.path.parent
    yield BUILT_IN
    yield offered_by_file(module)
    for family in test.classes:
        yield from (offered_in(*each) for each in family.ancestors)
    for conftest in conftests(project, folder):
        yield _offered_by_conftest(project, conftest)
    yield _offered_by_plugins(module)


@per_project
def _offered_by_conftest(project: Project, path: Path) -> set[str]:
    conftest = project.module(path)
    return set(offered_through(conftest)) if conftest else {ANY}


@per_module
def _offered_by_plugins(module: Module) -> set[str]:
    """By those that the configuration loads, and by the files that fixtures are imported from."""
    project, folder = module.project, module.path.parent
    named = [p for p in pytest_collection(module).config.flags("-p") if not p.startswith("no:")]
    offer = set(offered_through(module, [*named, *installed_for(project, folder).own]))
    offer.update(*map(offered_by_imports, _with_conftests(module)))
    # An installed TVM may have its plugin switched on from the command line.
    if imports_package(module, "tvm") and (
        project.find_module(TVM_PLUGIN, module) or not project.find_module("tvm", module)
    ):
        offer |= TVM_PLUGIN_NAMES
    return offer


def _may_come_from_plugin(parameter: ast.arg, test: CollectedTest, module: Module) -> bool:
    """Installed plugins leave no trace in the tree, so this goes by how the name is used."""
    function = test.function
    if _is_given_a_literal(parameter, function, module):
        return False
    installed = installed_for(module.project, module.path.parent)
    if installed.may_supply(parameter.arg):
        return True
    if _is_misspelt(parameter.arg, test, module):
        return False
    if installed.has_unknown:
        return True
    if imports_package(module, "tvm") or module.names.calls(function.name):
        return False
    is_service = _is_used_as_a_service(parameter, function, module)
    return is_service or parameter.arg in _wanted_by_fixtures(module)


def _is_misspelt(name: str, test: CollectedTest, module: Module) -> bool:
    """Whether it is a typo of a fixture in reach, and nothing else in the file asks for it."""
    if _parameter_counts(module)[name] > 1 or name in _wanted_by_fixtures(module):
        return False
    fixtures = (each for offer in _offers(test, module) for each in offer if len(each) > 2)
    # `aclient` and `clients` are other fixtures than `client`.
    return any(
        name[0] == each[0] and name.rstrip("s") != each.rstrip("s") and is_typo(name, each)
        for each in fixtures
    )


@per_module
def _parameter_counts(module: Module) -> Counter[str]:
    return Counter(each.arg for each in module.syntax.nodes(ast.arg))


def _is_given_a_literal(parameter: ast.arg, function: Function, module: Module) -> bool:
    calls = module.names.calls(function.name)
    return any(
        isinstance(value, ast.List | ast.Tuple | ast.Dict)
        or (isinstance(value, ast.Constant) and value.value is not None)
        for value in (Callee(module, function).argument_for(each, parameter) for each in calls)
    )


def _is_used_as_a_service(parameter: ast.arg, function: Function, module: Module) -> bool:
    """Whether it is called, entered or has its methods called, or its type says "fixture"."""
    if parameter.annotation and vocabulary.FIXTURE.fits(*spellings(parameter.annotation)):
        return True
    for read in module.names.reads(parameter.arg, parameter):
        node: ast.AST = read
        while isinstance(parent := module.syntax.parent(node), ast.Attribute):
            node = parent
        if isinstance(parent, ast.withitem) or getattr(parent, "func", None) is node:
            return True
    return False


@per_module
def _wanted_by_fixtures(module: Module) -> set[str]:
    functions = ((f, e) for e in _with_conftests(module) for f in e.syntax.nodes(ast.FunctionDef))
    fixtures = (function for function, owner in functions if is_fixture(function, owner))
    return {each.arg for function in fixtures for each in function.args.args}


def _with_conftests(module: Module) -> list[Module]:
    above = map(module.project.module, conftests(module.project, module.path.parent))
    return [module, *filter(None, above)]
