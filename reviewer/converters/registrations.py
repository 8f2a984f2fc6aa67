"""The ways in which TVM's hooks and patterns are filed under an operator's name."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from reviewer.analysis.module import Module, Project
from reviewer.analysis.syntax import last_name
from reviewer.converters.convert_map import keys_of
from reviewer.converters.frontends import IR

_REGISTERS = re.compile(r"_*register_\w+")
# These take the name of a packed function, a type, a tuning task or a backend.
_REGISTERS_OTHERS = re.compile(r"_*register_((global_)?func|object|node|topi_\w+|pattern_table)")

_HOOK_FOLDERS = ("relay/op", "relay/qnn")
# Where each IR declares its operators and their attributes.
CPP_FOLDERS = ("include/tvm/{}/attrs", "include/tvm/{}/qnn", "src/{}/op", "src/{}/qnn/op")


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


def registering_files(module: Module, name: str) -> Iterator[Module]:
    """The files that register hooks in TVM's operator packages, and have `name` in them."""
    project, top = module.project, module.path.parents[module.package.count(".")]
    paths = (path for each in _HOOK_FOLDERS for path in _private_modules(project, top / each))
    naming = (each for each in paths if name in (project.text(each) or ""))
    return filter(None, map(project.module, naming))


def holds_hooks(path: Path) -> bool:
    """Whether it is a Python file in one of TVM's operator packages."""
    return path.suffix == ".py" and any(f"/{each}/" in path.as_posix() for each in _HOOK_FOLDERS)


def declares_operators(path: Path) -> bool:
    folders = (each.format(ir.value) for each in CPP_FOLDERS for ir in IR)
    return any(f"/{each}/" in path.as_posix() for each in folders)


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


def _private_modules(project: Project, package: Path) -> Iterator[Path]:
    for path in project.children(package):
        if path.suffix == ".py" and path.name.startswith("_"):
            yield path
        elif not path.suffix and project.is_file(path / "__init__.py"):
            yield from _private_modules(project, path)
