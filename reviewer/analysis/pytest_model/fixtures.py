"""The names that modules, classes, conftest.py files and plugins offer to a test."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterable, Iterator

from reviewer.analysis.module import Module, per_module, per_node
from reviewer.analysis.names import bound_name
from reviewer.analysis.pytest_model.decorators import Effect, makes_fixture
from reviewer.analysis.pytest_model.reading import Namespace, assigned, statements, strings
from reviewer.analysis.references import imports_package
from reviewer.analysis.syntax import Function, argument, last_name

TVM_PLUGIN = "tvm.testing.plugin"
TVM_PLUGIN_NAMES = frozenset({"target", "dev", "gtest_args"})

_NEVER_A_FIXTURE = ast.Constant | ast.List | ast.Tuple | ast.Dict | ast.Set | ast.JoinedStr
_WITHOUT_FIXTURES = sys.stdlib_module_names | {"numpy", "pytest", "pytester", "torch"}
# Ways to make fixtures, or to call tests, that only running the code would reveal.
_DYNAMIC_PLUGINS = ("pytest_factoryboy", "pytest_cases", "pytest_bdd")
_DYNAMIC_CALLS = ("import_plugin", "register_fixture", "_register_fixture")


# A wildcard: a file that offers this name may offer any.
ANY = "*"


@per_node
def offered_in(module: Module, namespace: Namespace) -> set[str]:
    """What a module or class body defines itself. When in doubt, a name is a fixture."""
    names: set[str] = set()
    for statement in statements(namespace):
        if isinstance(statement, Function):
            names.update(_offered_by_function(statement, module))
        elif isinstance(statement, ast.ImportFrom):
            names.update(bound_name(each) for each in statement.names if each.name != "*")
        elif isinstance(statement, ast.Assign | ast.AnnAssign) and _may_be_fixture(statement.value):
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            stored = (node for target in targets for node in ast.walk(target))
            names.update(node.id for node in stored if isinstance(node, ast.Name))
    return names


@per_module
def offered_by_file(module: Module) -> set[str]:
    names = offered_in(module, module.tree).union(_renamed_fixtures(module))
    return names | {ANY} if _adds_global_names(module) or _extends_pytest(module) else names


def _adds_global_names(module: Module) -> bool:
    for table in module.names.calls("globals", "locals", "vars"):
        match module.syntax.parent(table):
            case ast.Subscript(ctx=ast.Store()) | ast.Attribute(attr="update" | "setdefault"):
                if not table.args:
                    return True
    owners = (owner for call in module.names.calls("setattr") for owner in call.args[:1])
    return any(module.names.qualified(getattr(e, "value", e)) == "sys.modules" for e in owners)


def _extends_pytest(module: Module) -> bool:
    managers = (each.value for each in module.syntax.attributes("register"))
    stores = (module.syntax.parent(each) for each in module.syntax.attributes("funcargs"))
    return (
        imports_package(module, *_DYNAMIC_PLUGINS)
        or bool(module.names.calls(*_DYNAMIC_CALLS) or module.names.is_taken("pytest_pyfunc_call"))
        or "pluginmanager" in map(last_name, managers)
        or any(isinstance(each, ast.Subscript) for each in stores)
    )


def offered_through(module: Module, plugins: Iterable[str] = ()) -> Iterator[str]:
    """What a file offers with all that it star-imports, and every plugin that those load."""
    files = [module]
    for each in files:  # The list grows as plugins are found.
        own = offered_by_file(each)
        yield from own - {ANY} if each.name == TVM_PLUGIN else own
        for dotted in (*(plugins if each is module else ()), *_loaded_by(each)):
            found = each.project.find_module(dotted, each) if dotted else None
            if dotted == TVM_PLUGIN:
                yield from TVM_PLUGIN_NAMES
            elif found is None and dotted.partition(".")[0] not in _WITHOUT_FIXTURES:
                yield ANY
            if found and found not in files:
                files.append(found)


def offered_by_imports(module: Module) -> Iterator[str]:
    """Imported fixtures that `name=` renames, and an imported `pytest_generate_tests`.

    This parses the imported files, so it is the last thing to ask.
    """
    hooks = module.names.bindings("pytest_generate_tests")
    yield from (ANY for each in hooks if not isinstance(each.node, Function))
    for statement in statements(module.tree):
        if isinstance(statement, ast.ImportFrom):
            source = module.project.find_module(module.names.import_source(statement), module)
            yield from _renamed_fixtures(source) if source else ()


def _loaded_by(module: Module) -> Iterator[str]:
    """Dotted names, with "" for one that is computed."""
    yield from module.names.star_imports
    for value in assigned(module.tree, "pytest_plugins"):
        listed = strings(value, module)
        yield from [""] if listed is None else (name for e in listed for name in e.split(","))


def _offered_by_function(function: Function, module: Module) -> Iterable[str]:
    if function.name == "pytest_generate_tests":
        return _generated_by(function, module)
    for decorator in function.decorator_list:
        if makes_fixture(decorator, module):
            is_renamed = isinstance(decorator, ast.Call) and argument(decorator, None, "name")
            return [] if is_renamed else [function.name]
    marks = [] if function.name.startswith("test") else function.decorator_list
    return [function.name] if Effect().add(marks, module).is_opaque else []


def _generated_by(hook: Function, module: Module) -> Iterator[str]:
    metafunc = [each.arg for each in hook.args.args[-1:]]
    for node in ast.walk(hook):
        if isinstance(node, ast.Call) and last_name(node.func) == "parametrize":
            yield from _names_listed(argument(node, 0, "argnames"), module)
        elif isinstance(node, ast.Name) and node.id in metafunc:
            is_handed_over = not isinstance(module.syntax.parent(node), ast.Attribute)
            yield from [ANY] if is_handed_over else []


def _renamed_fixtures(module: Module) -> Iterator[str]:
    if "fixture" in module.source.text:
        for call in module.names.calls("fixture", "yield_fixture"):
            if name := argument(call, None, "name"):
                yield from _names_listed(name, module)


def _names_listed(value: ast.expr | None, module: Module) -> list[str]:
    listed = strings(value, module)
    return [ANY] if listed is None else re.findall(r"\w+", ",".join(listed))


def _may_be_fixture(value: ast.expr | None) -> bool:
    if isinstance(value, ast.Tuple):
        return any(map(_may_be_fixture, value.elts))
    return value is not None and not isinstance(value, _NEVER_A_FIXTURE)
