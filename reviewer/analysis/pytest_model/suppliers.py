"""Whether a fixture, in the tree or in an installed plugin, may supply an argument."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from reviewer.analysis.module import Module, per_module, per_node
from reviewer.analysis.project import Project, per_project
from reviewer.analysis.pytest_model.collection import CollectedTest, pytest_collection
from reviewer.analysis.pytest_model.conftests import conftests
from reviewer.analysis.pytest_model.decorators import is_fixture
from reviewer.analysis.pytest_model.fixtures import (
    TVM_PLUGIN,
    TVM_PLUGIN_NAMES,
    Offer,
    offered_by_file,
    offered_by_imports,
    offered_in,
    offered_through,
)
from reviewer.analysis.pytest_model.plugins import BUILT_IN, installed_for
from reviewer.analysis.references import imports_package
from reviewer.analysis.syntax import Function
from reviewer.analysis.typos import is_typo

_BUILT_IN = Offer(BUILT_IN)


def without_fixture(wanted: list[ast.arg], test: CollectedTest, module: Module) -> list[ast.arg]:
    offers = _offers(test, module)
    while wanted and (offer := next(offers, None)):
        wanted = [] if offer.is_opaque else [a for a in wanted if a.arg not in offer.names]
    return [each for each in wanted if not _may_come_from_plugin(each, test, module)]


def _offers(test: CollectedTest, module: Module) -> Iterator[Offer]:
    """The cheapest first, so that other files are read only for a name that is still missing."""
    project, folder = module.project, module.path.parent
    yield _BUILT_IN
    yield offered_by_file(module)
    for family in test.classes:
        for owner, node in family.ancestors:
            yield _offered_by_class(owner, node)
    for conftest in conftests(project, folder):
        yield _offered_by_conftest(project, conftest)
    yield _offered_from_afar(module)


@per_node
def _offered_by_class(module: Module, node: ast.ClassDef) -> Offer:
    return offered_in(node, module)


@per_project
def _offered_by_conftest(project: Project, path: Path) -> Offer:
    conftest = project.module(path)
    return offered_through(conftest) if conftest else Offer(is_opaque=True)


@per_module
def _offered_from_afar(module: Module) -> Offer:
    project, folder = module.project, module.path.parent
    named = [p for p in pytest_collection(module).config.flags("-p") if not p.startswith("no:")]
    plugins = [*named, *installed_for(project, folder).own]
    offer = offered_through(module, [each for each in plugins if each != "pytester"])
    for each in filter(None, [module, *map(project.module, conftests(project, folder))]):
        offer.add(offered_by_imports(each))
    # An installed TVM may have its plugin switched on from the command line.
    if imports_package(module, "tvm") and (
        project.find_module(TVM_PLUGIN, module) or not project.find_module("tvm", module)
    ):
        offer.names |= TVM_PLUGIN_NAMES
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
    fixtures = (each for offer in _offers(test, module) for each in offer.names if len(each) > 2)
    # `aclient` and `clients` are other fixtures than `client`.
    return any(
        name[0] == each[0] and name.rstrip("s") != each.rstrip("s") and is_typo(name, each)
        for each in fixtures
    )


@per_module
def _parameter_counts(module: Module) -> Counter[str]:
    return Counter(each.arg for each in module.syntax.nodes(ast.arg))


def _is_given_a_literal(parameter: ast.arg, function: Function, module: Module) -> bool:
    for call in module.names.calls(function.name):
        by_position = zip(function.args.args, call.args, strict=False)
        passed = {name.arg: value for name, value in by_position}
        passed.update((each.arg, each.value) for each in call.keywords if each.arg)
        value = passed.get(parameter.arg)
        if isinstance(value, ast.List | ast.Tuple | ast.Dict):
            return True
        if isinstance(value, ast.Constant) and value.value is not None:
            return True
    return False


def _is_used_as_a_service(parameter: ast.arg, function: Function, module: Module) -> bool:
    """Whether it is called, entered or has its methods called, or its type says "fixture"."""
    if parameter.annotation and "Fixture" in module.code(parameter.annotation):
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
    above = conftests(module.project, module.path.parent)
    return _fixture_parameters(module).union(*(_wanted_in(module.project, each) for each in above))


@per_project
def _wanted_in(project: Project, conftest: Path) -> set[str]:
    module = project.module(conftest)
    return _fixture_parameters(module) if module else set()


def _fixture_parameters(module: Module) -> set[str]:
    fixtures = (each for each in module.syntax.nodes(ast.FunctionDef) if is_fixture(each, module))
    return {each.arg for function in fixtures for each in function.args.args}
