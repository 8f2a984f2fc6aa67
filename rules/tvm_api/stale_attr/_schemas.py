"""Operators' attributes and operands, read from the C++ of the checkout under review."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from reviewer.api import IR, Module, Project, per_project
from reviewer.converters.registrations import CPP_FOLDERS

_MAX_DEPTH = 4  # A link may lead back to its own folder.

_RAW_STRING = re.compile(r'R"(\w*)\(.*?\)\1"', re.DOTALL)
_STRUCT = re.compile(r"struct (\w+Attrs)\s*:\s*public ([\w:]+)(.*?)\n};", re.DOTALL)
_FIELD = re.compile(r'(?:TVM_ATTR_FIELD\(|\bdef_r[ow]\(\s*")\s*(\w+)')
# Formatted C++ has a blank line, and then no indent, between two top-level definitions.
_BETWEEN_DEFINITIONS = re.compile(r"\n\n(?=\S)")
_REGISTRATION = re.compile(r'REGISTER_\w*OP\(\s*"([\w.]+)"\s*\)')
_DECLARED = re.compile(r"set_attrs_type<(?:\w+::)*(\w+)>")
_OPERAND = re.compile(r'add_argument\(\s*"(\w+)"')
_MADE = re.compile(r"(?:make_object|make_node|Make\w+)<(?:\w+::)*(\w+Attrs)>")
_CALLED = re.compile(r'Op::Get\(\s*"([\w.]+)"\s*\)')
_PASSED_TO_MAKER = re.compile(r'Make\w+<\w+Attrs>\([^;"]*"([\w.]+)"\s*\)')
# A macro that makes an operator of its argument: `Op::Get("relax." #OpName)`.
_MAKER_MACRO = re.compile(r'#define (\w+)\(.*?Op::Get\("([\w.]+)" #', re.DOTALL)
_MACRO_USE = re.compile(r"\n([A-Z_]+)\((\w+)\);")


class Schema(NamedTuple):
    """Where the registration and the maker name different classes, it has the fields of both."""

    classes: frozenset[str]
    fields: frozenset[str]
    operands: tuple[str, ...]


def checkout(module: Module) -> Path | None:
    """The folder above the file that holds TVM's C++."""
    return _checkout_above(module.project, module.path.parent)


def schema(module: Module, operator: str) -> Schema | None:
    """None unless the sources show the operator's Attrs class, and all of its fields."""
    root = checkout(module)
    ir = IR.RELAX if operator.startswith("relax.") else IR.RELAY
    return _schemas(module.project, (root, ir)).get(operator) if root else None


@per_project
def _checkout_above(project: Project, folder: Path) -> Path | None:
    if any(project.children(folder / "src" / ir.value / "op") for ir in IR):
        return folder
    return None if folder == folder.parent else _checkout_above(project, folder.parent)


@per_project
def _schemas(project: Project, key: tuple[Path, IR]) -> dict[str, Schema]:
    root, ir = key
    folders = (root / each.format(ir.value) for each in CPP_FOLDERS)
    text = "\n\n".join(each for folder in folders for each in _sources(project, folder))
    fields: defaultdict[str, set[str]] = defaultdict(set)
    for name, base, body in _STRUCT.findall(text):
        if "AttrsNode" in base:  # Any other base brings fields of its own.
            fields[name].update(_FIELD.findall(body))

    classes: defaultdict[str, set[str]] = defaultdict(set)
    operands: dict[str, tuple[str, ...]] = {}
    for definition in _BETWEEN_DEFINITIONS.split(_RAW_STRING.sub('""', text)):
        for operator, chain in _registrations(definition):
            classes[operator].update(_DECLARED.findall(chain))
            operands[operator] = operands.get(operator) or tuple(_OPERAND.findall(chain))
        if "Attrs>" in definition and (made := _MADE.findall(definition)):
            for operator in _made_operators(definition, text):
                classes[operator].update(made)
    return {
        operator: Schema(
            frozenset(names),
            frozenset(field for name in names for field in fields[name]),
            operands.get(operator, ()),
        )
        for operator, names in classes.items()
        if names and all(fields[name] for name in names)
    }


def _registrations(definition: str) -> Iterator[tuple[str, str]]:
    """Each operator that is registered, with the calls that are chained on."""
    _, *parts = _REGISTRATION.split(definition)
    return zip(parts[::2], parts[1::2], strict=True)


def _made_operators(definition: str, text: str) -> list[str]:
    if macro := _MAKER_MACRO.search(definition):
        return [macro[2] + name for used, name in _MACRO_USE.findall(text) if used == macro[1]]
    return _CALLED.findall(definition) + _PASSED_TO_MAKER.findall(definition)


def _sources(project: Project, folder: Path, depth: int = _MAX_DEPTH) -> Iterator[str]:
    for path in project.children(folder):
        if path.suffix in (".h", ".cc"):
            yield project.text(path) or ""
        elif depth:
            yield from _sources(project, path, depth - 1)
