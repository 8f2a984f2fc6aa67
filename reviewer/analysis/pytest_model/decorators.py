"""What a decorator or mark does to a test's arguments."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable

from reviewer.analysis.module import Module, per_node
from reviewer.analysis.pytest_model.reading import Namespace, assigned, elements, strings
from reviewer.analysis.syntax import Definition, argument, last_name, unpacks_arguments

_MAX_ALIAS_HOPS = 5
_MARK = re.compile(
    r"pytest\.mark\.\w+"
    r"|tvm\.testing\.(utils\.)?"
    r"(requires_\w+|uses_\w+|skip_\w+|xfail_\w+|slow|\w+_targets)(\.marks)?"
)
_INERT = re.compile(
    r"builtins\.(static|class)method|unittest\.(skip\w*|expectedFailure)"
    r"|hypothesis\.(settings|example|seed)|(unittest\.)?mock\.patch\.dict"
    r"|torch\.(no_grad|inference_mode)"
)
_PATCH = re.compile(r"(unittest\.)?mock\.patch(?P<object>\.object)?")
# Marks that plugins turn into parameters.
_PLUGIN_MARK = re.compile(r"pytest\.mark\.\w*(param|cases|matrix|combin)\w*")


class Effect:
    """The decorators' joint effect. `leading` and `trailing` count arguments filled by position."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        self.leading = self.trailing = 0
        self.marks = self.skips = self.is_opaque = False

    def add(self, decorators: Iterable[ast.expr], module: Module) -> Effect:
        for decorator in decorators:
            self._add(decorator, module, _MAX_ALIAS_HOPS)
        return self

    def _add(self, decorator: ast.expr, module: Module, hops: int) -> None:
        call = decorator if isinstance(decorator, ast.Call) else None
        name = module.names.qualified(call.func if call else decorator) or ""
        if _MARK.fullmatch(name):
            self._add_mark(name, call, module)
        elif _INERT.fullmatch(name):
            self.skips |= name == "unittest.skip"
        elif call and (patch := _PATCH.fullmatch(name)):
            self.leading += _passes_mock(call, new_at=2 if patch["object"] else 1)
        elif call and name == "hypothesis.given":
            self.names.update(each.arg for each in call.keywords if each.arg)
            self.trailing += len(call.args)
            self.is_opaque |= unpacks_arguments(call) or any(
                isinstance(each, ast.Constant) for each in call.args
            )
        else:
            symbol = module.project.definition(decorator, module) if hops and not call else None
            if symbol and symbol.binding.value:
                self._add(symbol.binding.value, symbol.module, hops - 1)
            else:
                self.is_opaque = True

    def _add_mark(self, name: str, call: ast.Call | None, module: Module) -> None:
        self.marks = True
        if name == "pytest.mark.parametrize" and call:
            listed = strings(argument(call, 0, "argnames"), module)
            self.is_opaque |= listed is None
            self.names.update(re.findall(r"\w+", ",".join(listed or ())))
        elif name.endswith(".parametrize_targets"):
            self.names |= {"target", "dev", "ctx"}  # Until TVM 0.7 the device was `ctx`.
        elif name == "pytest.mark.skipif" and call:
            condition = argument(call, 0, "condition")
            self.skips |= isinstance(condition, ast.Constant) and condition.value is True
        else:
            self.skips |= name == "pytest.mark.skip"
            self.is_opaque |= bool(_PLUGIN_MARK.fullmatch(name))


@per_node
def marks_of(module: Module, namespace: Namespace) -> list[ast.expr]:
    """What applies to each test in a module or class: `pytestmark`, and a class's decorators."""
    marks = [mark for value in assigned(namespace, "pytestmark") for mark in elements(value)]
    return [*marks, *getattr(namespace, "decorator_list", ())]


def is_fixture(function: Definition, module: Module) -> bool:
    return any(makes_fixture(each, module) for each in function.decorator_list)


def makes_fixture(decorator: ast.expr, module: Module) -> bool:
    """Whether this is pytest's `fixture`, or TVM's or a plugin's version of it."""
    callee = decorator.func if isinstance(decorator, ast.Call) else decorator
    return (module.names.qualified(callee) or last_name(callee) or "").endswith("fixture")


def _passes_mock(patch: ast.Call, new_at: int) -> bool:
    new = argument(patch, new_at, "new")
    return new is None or last_name(new) == "DEFAULT"
