"""Describes a module's public names as data, and compares two such descriptions."""

import ast
import dataclasses
import inspect
from enum import Enum
from functools import cached_property
from textwrap import dedent
from types import UnionType

from released.snapshots import losses

BY_POSITION = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
VARIADIC = ("VAR_POSITIONAL", "VAR_KEYWORD")


def describe(names):
    """`names` maps each public name to its object. The result has one entry a dotted name."""
    entries = {}
    for name, value in names.items():
        if isinstance(value, UnionType):
            entries[name] = {
                "kind": "union",
                "of": {each.__name__: True for each in value.__args__},
            }
        elif inspect.isclass(value):
            entries |= _class(name, value)
        else:
            entries[name] = _function("function", value)
    return entries


def breaks(old, new):
    """What code that was written for `old` can no longer do."""
    for name, entry in old.items():
        if name not in new:
            yield f"{name} is gone"
            continue
        facts = {key: value for key, value in entry.items() if key != "parameters"}
        yield from losses(facts, new[name], name)
        if "parameters" in entry:
            changes = _parameter_breaks(entry["parameters"], new[name].get("parameters", []))
            yield from (f"{name}: {each}" for each in changes)


def _class(name, kind):
    if issubclass(kind, Enum):
        members = {member: each.value for member, each in kind.__members__.items()}
        entries = {name: {"kind": "enum", "members": members}}
    elif issubclass(kind, Exception):
        entries = {name: {"kind": "exception"}}
    else:
        entries = {name: _function("tuple" if issubclass(kind, tuple) else "class", kind)}
    own = [each for each in kind.__mro__ if each.__module__ == kind.__module__]
    for member in sorted({member for each in own for member in _members(each)}):
        if not (member.startswith("_") or member in getattr(kind, "__members__", ())):
            entries |= _member(f"{name}.{member}", inspect.getattr_static(kind, member, None))
    return entries


def _members(kind):
    """An attribute may be a field or a property, or be set by the constructor."""
    yield from vars(kind)
    if dataclasses.is_dataclass(kind):
        yield from (each.name for each in dataclasses.fields(kind))
    elif inspect.isfunction(constructor := vars(kind).get("__init__")):
        for node in ast.walk(ast.parse(dedent(inspect.getsource(constructor)))):
            match node:
                case ast.Attribute(ast.Name("self"), attribute, ast.Store()):
                    yield attribute


def _member(name, value):
    if isinstance(value, classmethod | staticmethod):
        return {name: _function(type(value).__name__, value.__func__)}
    if inspect.isfunction(value):
        return {name: _function("method", value)}
    if _is_record(value):  # Its class has no public name, but its fields can be reached.
        return _class(name, type(value))
    is_stored = isinstance(value, property | cached_property) or not callable(value)
    return {name: {"kind": "attribute" if is_stored else "callable"}}


def _is_record(value):
    return isinstance(value, tuple) and hasattr(value, "_fields")


def _function(kind, function):
    parameters = []
    for each in inspect.signature(function).parameters.values():
        parameters.append({"name": each.name, "kind": each.kind.name})
        if each.default is not each.empty:
            parameters[-1]["default"] = (
                "<record>" if _is_record(each.default) else repr(each.default)
            )
    return {"kind": kind, "parameters": parameters}


def _parameter_breaks(old, new):
    old_order, new_order = (
        [p["name"] for p in ps if p["kind"] in BY_POSITION] for ps in (old, new)
    )
    takes_rest = any(each["kind"] == "VAR_POSITIONAL" for each in old)
    if (new_order if takes_rest else new_order[: len(old_order)]) != old_order:
        yield f"the positions were {old_order}, and are {new_order}"
    now = {_key(each): each for each in new}
    for before in old:
        name, after = before["name"], now.pop(_key(before), None)
        if after is None:
            yield f"`{name}` is gone"
        elif after["kind"] not in (before["kind"], "POSITIONAL_OR_KEYWORD"):
            yield f"`{name}` is now {after['kind']}"
        elif "default" in before and after.get("default") != before["default"]:
            yield f"`{name}` no longer defaults to {before['default']}"
    for each in now.values():
        if "default" not in each and each["kind"] not in VARIADIC:
            yield f"`{each['name']}` is new and required"


def _key(parameter):
    """No caller sees the name of `*args`."""
    return parameter["kind"] if parameter["kind"] in VARIADIC else parameter["name"]
