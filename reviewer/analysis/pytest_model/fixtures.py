"""The names that modules, classes, conftest.py files and plugins offer to a test."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterable, Iterator

from reviewer.analysis.module import Module, per_module
from reviewer.analysis.names import bound_name
from reviewer.analysis.pytest_model.decorators import Effect, makes_fixture
from reviewer.analysis.pytest_model.reading import Namespace, assigned, statements, strings
from reviewer.analysis.references import attributes, imports_package
from reviewer.analysis.syntax import Function, argument, last_name

TVM_PLUGIN = "tvm.testing.plugin"
TVM_PLUGIN_NAMES = frozenset({"target", "dev", "gtest_args"})

_NEVER_A_FIXTURE = ast.Constant | ast.List | ast.Tuple | ast.Dict | ast.Set | ast.JoinedStr
_WITHOUT_FIXTURES = sys.stdlib_module_names | {"numpy", "pytest", "torch"}
# Ways to make fixtures, or to call tests, that only running the code would reveal.
_DYNAMIC_PLUGINS = ("pytest_factoryboy", "pytest_cases", "pytest_bdd")
_DYNAMIC_CALLS = ("import_plugin", "register_fixture", "_register_fixture")


class Offer:
    """Names that are or may be supplied. An opaque offer may supply any other too."""

    def __init__(self, names: Iterable[str] = (), is_opaque: bool = False) -> None:
        self.names = set(names)
        self.is_opaque = is_opaque

    def add(self, other: Offer) -> None:
        self.names |= other.names
        self.is_opaque |= other.is_opaque


def offered_in(namespace: Namespace, module: Module) -> Offer:
    """What a module or class body defines itself. When in doubt, a name is a fixture."""
    offer = Offer()
    for statement in statements(namespace):
        if isinstance(statement, Function):
            offer.add(_offered_by_function(statement, module))
        elif isinstance(statement, ast.ImportFrom):
            offer.names.update(map(bound_name, statement.names))
        elif isinstance(statement, ast.Assign | ast.AnnAssign) and _may_be_fixture(statement.value):
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            stored = (node for target in targets for node in ast.walk(target))
            offer.names.update(node.id for node in stored if isinstance(node, ast.Name))
    return offer


@per_module
def offered_by_file(module: Module) -> Offer:
    offer = offered_in(module.tree, module)
    offer.add(_renamed_fixtures(module))
    offer.is_opaque |= _adds_global_names(module) or _extends_pytest(module)
    return offer


def _adds_global_names(module: Module) -> bool:
    for table in module.names.calls("globals", "locals", "vars"):
        match module.syntax.parent(table):
            case ast.Subscript(ctx=ast.Store()) | ast.Attribute(attr="update" | "setdefault"):
                if not table.args:
                    return True
    owners = (owner for call in module.names.calls("setattr") for owner in call.args[:1])
    return any(module.names.qualified(getattr(e, "value", e)) == "sys.modules" for e in owners)


def _extends_pytest(module: Module) -> bool:
    managers = (each.value for each in attributes(module, "register"))
    stores = (module.syntax.parent(each) for each in attributes(module, "funcargs"))
    return (
        imports_package(module, *_DYNAMIC_PLUGINS)
        or bool(module.names.calls(*_DYNAMIC_CALLS) or module.names.is_taken("pytest_pyfunc_call"))
        or "pluginmanager" in map(last_name, managers)
        or any(isinstance(each, ast.Subscript) for each in stores)
    )


def offered_through(module: Module, plugins: Iterable[str] = ()) -> Offer:
    """What a file offers with all that it star-imports, and every plugin that those load."""
    offer = Offer()
    pending, seen = [module], {module.path}
    extra = list(plugins)
    for each in pending:
        own = offered_by_file(each)
        offer.names |= own.names
        offer.is_opaque |= own.is_opaque and each.name != TVM_PLUGIN
        for dotted in (*extra, *_loaded_by(each)):
            found = each.project.find_module(dotted, each) if dotted else None
            if dotted == TVM_PLUGIN:
                offer.names |= TVM_PLUGIN_NAMES
            elif found is None:
                offer.is_opaque |= dotted.partition(".")[0] not in _WITHOUT_FIXTURES
            if found and found.path not in seen:
                seen.add(found.path)
                pending.append(found)
        extra.clear()
    return offer


def offered_by_imports(module: Module) -> Offer:
    """Imported fixtures that `name=` renames, and an imported `pytest_generate_tests`.

    This parses the imported files, so it is the last thing to ask.
    """
    hooks = module.names.bindings("pytest_generate_tests")
    offer = Offer(is_opaque=not all(isinstance(each.node, Function) for each in hooks))
    for statement in statements(module.tree):
        if isinstance(statement, ast.ImportFrom):
            source = module.project.find_module(module.names.import_source(statement), module)
            if source and "fixture" in source.source.text:
                offer.add(_renamed_fixtures(source))
    return offer


def _loaded_by(module: Module) -> Iterator[str]:
    """Dotted names, with "" for one that is computed."""
    yield from module.names.star_imports
    if "pytest_plugins" in module.source.text:
        for value in assigned(module.tree, "pytest_plugins"):
            listed = strings(value, module)
            names = [""] if listed is None else [n for each in listed for n in each.split(",")]
            yield from (name for name in names if name != "pytester")


def _offered_by_function(function: Function, module: Module) -> Offer:
    if function.name == "pytest_generate_tests":
        return _generated_by(function, module)
    for decorator in function.decorator_list:
        if makes_fixture(decorator, module):
            is_renamed = isinstance(decorator, ast.Call) and argument(decorator, None, "name")
            return Offer(set() if is_renamed else {function.name})
    if (
        function.name.startswith("test")
        or not Effect().add(function.decorator_list, module).is_opaque
    ):
        return Offer()
    return Offer({function.name})


def _generated_by(hook: Function, module: Module) -> Offer:
    offer = Offer()
    metafunc = [each.arg for each in hook.args.args[-1:]]
    for node in ast.walk(hook):
        if isinstance(node, ast.Call) and last_name(node.func) == "parametrize":
            listed = strings(argument(node, 0, "argnames"), module)
            offer.add(Offer(set(re.findall(r"\w+", ",".join(listed or ()))), listed is None))
        elif isinstance(node, ast.Name) and node.id in metafunc:
            offer.is_opaque |= not isinstance(module.syntax.parent(node), ast.Attribute)
    return offer


def _renamed_fixtures(module: Module) -> Offer:
    offer = Offer()
    if "fixture" in module.source.text:
        for call in module.names.calls("fixture", "yield_fixture"):
            if name := argument(call, None, "name"):
                listed = strings(name, module)
                offer.add(Offer(set(listed or ()), listed is None))
    return offer


def _may_be_fixture(value: ast.expr | None) -> bool:
    if isinstance(value, ast.Tuple):
        return any(map(_may_be_fixture, value.elts))
    return value is not None and not isinstance(value, _NEVER_A_FIXTURE)
