"""Writes rules/aten/schemas.json from the installed PyTorch.

Usage: python scripts/aten_schemas.py
"""

import ast
import inspect
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

TARGET = Path(__file__).parent.parent / "rules/aten/schemas.json"
_NOT_IN_MODELS = re.compile(r"backward|^_(foreach|fused|amp|test)_|cudnn|miopen|mkldnn|_mps")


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


def main() -> None:
    functions = list(python_functions())
    data = {
        "torch": torch.__version__.partition("+")[0],
        "overloads": dict(overloads()),
        "functions": {name: signature for name, signature, _ in functions},
        "traced_keywords": {name: keywords for name, _, keywords in functions if keywords},
    }
    text = json.dumps(data, indent=0, separators=(",", ":"), sort_keys=True)
    TARGET.write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
