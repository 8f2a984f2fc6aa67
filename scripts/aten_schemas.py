"""Writes rules/spec/aten/schemas.json from the installed PyTorch.

Usage: python scripts/aten_schemas.py
"""

import ast
import inspect
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from textwrap import dedent
from typing import Any, NamedTuple

import torch

TARGET = Path(__file__).parent.parent / "rules/spec/aten/schemas.json"
_NOT_IN_MODELS = re.compile(r"backward|^_(foreach|fused|amp|test)_|cudnn|miopen|mkldnn|_mps")


class Place(NamedTuple):
    """`position` is None for a keyword-only argument, and `default` is `...` if none is known."""

    position: int | None
    default: object


def overloads() -> Iterator[tuple[str, str]]:
    """Each overload as `torch.export` names it, less those that write to an `out` tensor."""
    dispatched = set(torch._C._dispatch_get_all_op_names())
    for schema in torch._C._jit_get_all_schemas():
        namespace, _, name = schema.name.partition("::")
        is_dispatched = f"{schema.name}.{schema.overload_name}".rstrip(".") in dispatched
        if namespace != "aten" or not is_dispatched or _NOT_IN_MODELS.search(name):
            continue
        if not any(each.is_out or "Dimname" in str(each.real_type) for each in schema.arguments):
            yield f"{name}.{schema.overload_name or 'default'}", _signature(schema.arguments)


def _signature(arguments: list[Any]) -> str:
    written: list[str] = []
    for each in arguments:
        if each.kwarg_only and "*" not in written:
            written.append("*")
        default = _default(each.default_value) if each.has_default_value() else ""
        written.append(each.name + default)
    return ", ".join(written)


def _default(value: object) -> str:
    return "=" + repr(value).replace(", ", ",").replace("'", '"')


def python_functions() -> Iterator[tuple[str, str, str]]:
    """The functions that are written in Python, which `torch.fx` records in place of ATen's.

    Each comes with its signature, and the arguments that a trace always holds as keywords.
    """
    for module in (torch.functional, torch.nn.functional):
        for node in ast.parse(inspect.getsource(module)).body:
            if not isinstance(node, ast.FunctionDef) or node.args.vararg:
                continue
            name = node.name.lstrip("_")  # `max_pool2d` dispatches to `_max_pool2d`.
            if (keywords := _traced_keywords(node, name)) is not None:
                yield name, _python_signature(getattr(module, node.name)), keywords


def _traced_keywords(function: ast.FunctionDef, name: str) -> str | None:
    for node in ast.walk(function):
        match node:
            case ast.Call(ast.Name("handle_torch_function"), [traced, *_], keywords):
                if ast.unparse(traced).rpartition(".")[2] == name:
                    return ", ".join(each.arg for each in keywords if each.arg)
    return None


def _python_signature(function: Any) -> str:
    written: list[str] = []
    for each in inspect.signature(function).parameters.values():
        if each.kind is each.KEYWORD_ONLY and "*" not in written:
            written.append("*")
        written.append(each.name + ("" if each.default is each.empty else _default(each.default)))
    return ", ".join(written)


def other_forms(signatures: dict[str, list[str]]) -> Iterator[tuple[str, str]]:
    """For each bare name, the arguments that some callable of that name takes in another way.

    `torch.fx` records `x.where(c, y)` like `torch.where(c, x, y)`, and `torch.addmm(0.5, m, a, b)`
    as it is written.
    """
    forms = defaultdict(list)
    for name, arguments in _callables():
        forms[name].append(_places(arguments))
    for name, written in signatures.items():
        known = [_places(_parsed(each)) for each in written]
        differing = {
            parameter
            for form in forms[name]
            if form not in known
            for signature in known
            for parameter, place in signature.items()
            if _differs(form, parameter, place)
        }
        if differing:
            yield name, ", ".join(sorted(differing))


def _callables() -> Iterator[tuple[str, ast.arguments]]:
    """The built-in functions and methods by their stubs, and those that are written in Python."""
    stubs = Path(torch.__file__).parent / "_C"
    classes = ast.parse((stubs / "__init__.pyi").read_text(encoding="utf-8")).body
    members = next(each for each in classes if getattr(each, "name", "") == "TensorBase")
    functions = ast.parse((stubs / "_VariableFunctions.pyi").read_text(encoding="utf-8")).body
    for node in [*functions, *vars(members)["body"]]:
        if isinstance(node, ast.FunctionDef):
            yield node.name, node.args
    for owner in (torch, torch.Tensor, torch.nn.functional):
        for name, function in vars(owner).items():
            if inspect.isfunction(function) and function.__name__ == name:
                [node] = ast.parse(dedent(inspect.getsource(function))).body
                yield name, vars(node)["args"]


def _parsed(written: str) -> ast.arguments:
    valid = re.sub(r"\bfrom\b", "from_", written)
    parts = [each if "=" in each or each == "*" else each + "=..." for each in valid.split(", ")]
    [function] = ast.parse(f"def f({', '.join(parts) if written else ''}): ...").body
    arguments: ast.arguments = vars(function)["args"]
    return arguments


def _places(arguments: ast.arguments) -> dict[str, Place]:
    """Where each argument goes, by name. A `*rest` parameter is under "*"."""
    positional = [*arguments.posonlyargs, *arguments.args]
    defaults = [*[None] * (len(positional) - len(arguments.defaults)), *arguments.defaults]
    places = {
        each.arg: Place(position, _value(default))
        for position, (each, default) in enumerate(zip(positional, defaults, strict=True))
    }
    for each, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True):
        places[each.arg] = Place(None, _value(default))
    if arguments.vararg:
        places["*"] = Place(len(positional), ...)
    return places


def _value(default: ast.expr | None) -> object:
    try:
        return ast.literal_eval(default) if default else ...
    except ValueError:
        return ...


def _differs(form: dict[str, Place], name: str, place: Place) -> bool:
    other = form.get(name) or form.get({"self": "input", "input": "self"}.get(name, name))
    if other:
        # A stub spells the schema's None or list in its own way.
        is_plain = isinstance(place.default, int | float | str) and other.default is not ...
        return other != place if is_plain else other.position != place.position
    taken = {each.position for each in form.values()}
    return "*" in form or (place.position is not None and place.position in taken)


def main() -> None:
    functions = list(python_functions())
    by_name = defaultdict(list)
    for key, signature in overloads():
        by_name[key.partition(".")[0]].append(signature)
    signatures = by_name | {name: [signature] for name, signature, _ in functions}
    data = {
        "torch": torch.__version__.partition("+")[0],
        "overloads": dict(overloads()),
        "functions": {name: signature for name, signature, _ in functions},
        "traced_keywords": {name: keywords for name, _, keywords in functions if keywords},
        "other_forms": dict(other_forms(signatures)),
    }
    text = json.dumps(data, indent=0, separators=(",", ":"), sort_keys=True)
    TARGET.write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
