"""The ways in which TVM's hooks and patterns are filed under an operator's name."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from reviewer.analysis.module import Module
from reviewer.analysis.project import Project, per_project
from reviewer.analysis.syntax import last_name
from reviewer.converters.convert_map import keys_of

_REGISTERS = re.compile(r"_*register_\w+")
# These take the name of a packed function, a type, a tuning task or a backend.
_REGISTERS_OTHERS = re.compile(r"_*register_((global_)?func|object|node|topi_\w+|pattern_table)")

_HOOK_FOLDERS = ("relay/op", "relay/qnn")
# `register_strategy("nn.dense", strategy.dense_strategy)`
_PASSED = re.compile(r'register_\w+\(\s*"([\w.]+)",\s*(?:\w+\.)*(\w+),?\s*\)')
# A registered hook that ends in `return topi.nn.dense_legalize(attrs, ...)`.
_DELEGATED = re.compile(
    r'register_\w+\("([\w.]+)".*\ndef .*(?:\n .*|\n(?=\n))*?\n +return (?:\w+\.)*(\w+)\(\s*attrs\b'
)


def registered_name(node: ast.AST) -> str | None:
    """The operator in a call such as `register_compute("nn.pad")`."""
    match node:
        case ast.Call(callee, [ast.Constant(str(name)), *_]):
            registrar = last_name(callee) or ""
            if _REGISTERS.fullmatch(registrar) and not _REGISTERS_OTHERS.fullmatch(registrar):
                return name
    return None


def listed_under(module: Module, reference: ast.expr) -> frozenset[str]:
    """The operator of the registration, convert map or pattern table that holds `reference`."""
    child: ast.AST = reference
    for parent in module.syntax.ancestors(reference):
        if keys := keys_of(module, child):
            return keys
        if name := _entry_name(parent, child):
            return frozenset({name})
        if not isinstance(parent, ast.Call | ast.Attribute | ast.keyword | ast.Lambda):
            break
        child = parent
    return frozenset()


def registered_elsewhere(module: Module, name: str) -> frozenset[str]:
    """The operators for which TVM's operator packages register the generic function `name`."""
    depth = module.package.count(".")
    hooks = _hooks(module.project, module.path.parents[depth])
    return frozenset(hooks.get(name, ()))


def _entry_name(entry: ast.AST, value: ast.AST) -> str | None:
    match entry:
        case ast.Call(callee):
            return registered_name(entry) or registered_name(callee)
        # ("backend.nn.pad", is_op("nn.pad")(...), check)
        case ast.Tuple([ast.Constant(str(label)), ast.Call() as pattern, check]) if check is value:
            match pattern.func if isinstance(pattern.func, ast.Call) else pattern:
                case ast.Call(_, [ast.Constant(str(name))]) if label.endswith(f".{name}"):
                    return name
    return None


@per_project
def _hooks(project: Project, package: Path) -> dict[str, set[str]]:
    """Operators by the name of their hook. The text is searched, as parsing it takes too long."""
    hooks = defaultdict(set)
    for folder in _HOOK_FOLDERS:
        for text in _private_modules(project, package / folder):
            for operator, hook in _PASSED.findall(text) + _DELEGATED.findall(text):
                hooks[hook].add(operator)
    return dict(hooks)


def _private_modules(project: Project, package: Path) -> Iterator[str]:
    for path in project.children(package):
        if path.suffix == ".py" and path.name.startswith("_"):
            yield project.text(path) or ""
        elif not path.suffix and project.is_file(path / "__init__.py"):
            yield from _private_modules(project, path)
