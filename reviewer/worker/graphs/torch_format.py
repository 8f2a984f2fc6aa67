"""Exported programs, as the importer sees them once they are decomposed."""

from __future__ import annotations

import math
import operator
import re
import textwrap
from itertools import count
from typing import Any, Iterator

import torch
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols
from torch.utils._pytree import tree_leaves

from ..cases.case import Case
from ..cases.models.torch_file import arguments_of, user_outputs
from ..cases.models.torch_tensors import to_array, to_tensor
from ..graph import Graph, Node, Value
from .format import Excerpt, Format, GraphBuilder, Named, one_per_line

_DEFINITION = """\
{imports}
import numpy as np
import torch

aten = torch.ops.aten

class Model(torch.nn.Module):
{constructor}    def forward({parameters}):
{body}
        return ({outputs})

example = (
{example})
sizes = {sizes}
"""
# The `form` of a Python number, such as a size. A tensor's `form` is its order of axes in memory.
_NUMBER = "number"
_RANKING = ("topk", "sort")


class TorchFormat(Format):
    ending = "program = torch.export.export(Model(), example, dynamic_shapes=sizes)\n"

    def read(self, case: Case, arguments: list[Any], builder: GraphBuilder) -> Graph:
        program = arguments[0].run_decompositions()
        inputs = list(map(to_tensor, case.examples[0].inputs))
        taken = {str(each) for each in program.graph_signature.user_inputs}
        scope = {}
        for node, given in zip(_placeholders(program.graph), arguments_of(program, inputs)):
            value = _value(node.meta.get("val"), "data" if node.name in taken else "constant")
            scope[node] = f"${builder.add_value(value, to_array(given))}"
        outputs = _Reader(builder).read_nodes(program.graph_module, scope, None)
        return builder.graph(_numbers(" ".join(user_outputs(program, outputs))))

    def definition(self, excerpt: Excerpt) -> str:
        buffers = [each for each in excerpt.constants if each.value.form != _NUMBER]
        constructor = [f'self.register_buffer("{e.name}", {_buffer(e)})' for e in buffers]
        body = [f"{each.name} = self.{each.name}" for each in buffers]
        body += [f"{e.name} = {e.source}.item()" for e in excerpt.constants if e not in buffers]
        code = "\n".join(excerpt.statements)
        modules = re.findall(r"\b(operator|math)\.|torch\.ops\.(torchvision)\.", code)
        sizes = [
            ", ".join(f"{axis}: torch.export.Dim.AUTO" for axis, e in enumerate(symbols) if e)
            for symbols in (each.value.symbols for each in excerpt.inputs)
        ]
        if constructor:
            constructor = ["def __init__(self):", "super().__init__()", *constructor]
        return _DEFINITION.format(
            imports="\n".join(sorted({f"import {''.join(each)}" for each in modules})),
            constructor="".join(
                textwrap.indent(each, " " * (8 if number else 4)) + "\n"
                for number, each in enumerate([*constructor, ""] if constructor else [])
            ),
            parameters=", ".join(["self", *(each.name for each in excerpt.inputs)]),
            body=textwrap.indent("\n".join([*body, code]), " " * 8),
            outputs="".join(f"{each.name}, " for each in excerpt.outputs).rstrip(),
            example=one_per_line(_empty(each.value) for each in excerpt.inputs),
            sizes=f"[{', '.join(f'{{{each}}}' for each in sizes)}]" if any(sizes) else None,
        ).replace("(\n)", "()")

    def run(self, names: dict[str, Any], inputs: list[Any]) -> list[Any]:
        tensors = [one.copy_(to_tensor(each)) for one, each in zip(names["example"], inputs)]
        # Eager `cond` would compile its branches.
        torch.cond = lambda test, then, otherwise, given: (then if test else otherwise)(*given)
        with torch.no_grad():
            return [None if e is None else to_array(e) for e in names["Model"]()(*tensors)]

    def options(self) -> dict[str, Any]:
        return {"run_ep_decomposition": False}


class _Reader:
    """A scope says how each node is written: as $7, as a local name, or as a list of those."""

    def __init__(self, builder: GraphBuilder) -> None:
        self._builder = builder
        self._inner_names = (f"inner{number}" for number in count())

    def read_nodes(self, module: Any, scope: dict[Any, Any], owner: int | None) -> list[str]:
        """Returns its outputs."""
        builder = self._builder

        def new_value(node: Any) -> str:
            return f"${builder.add_value(_value(node.meta.get('val')))}"

        for node in _calls(module.graph):
            code = self._statement(module, node, scope, new_value)
            results = _numbers(str(scope[node]))
            name = getattr(node.target, "__name__", "")
            is_random = torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())
            builder.nodes.append(
                Node(
                    node.name,
                    name,
                    code,
                    _numbers(" ".join(str(scope.get(each, "")) for each in _operands(node))),
                    results,
                    owner,
                    has_data_dependent_shape=any(
                        map(_is_unbacked, tree_leaves(node.meta.get("val")))
                    ),
                    is_random=is_random or "empty" in name,
                    ranked_operand=0 if name.startswith(_RANKING) else None,
                )
            )
            number = len(builder.nodes) - 1
            for branch in node.args[1:3] if name == "cond" else ():
                inner = getattr(module, branch.target)
                given = (_argument(each, scope) for each in node.args[3])
                self.read_nodes(inner, dict(zip(_placeholders(inner.graph), given)), number)
        return [_argument(each, scope) for each in _outputs(module.graph)]

    def _statement(self, module: Any, node: Any, scope: dict[Any, Any], new_name: Any) -> str:
        """Source for one node.

        The items that are taken from a tuple count as the node's own results.
        """
        lines = []
        for each in (each for each in _operands(node) if each.op == "get_attr"):
            scope[each] = next(self._inner_names)
            lines.append(self._function(scope[each], getattr(module, each.target)))
        arguments = [_argument(each, scope) for each in node.args]
        arguments += [f"{name}={_argument(each, scope)}" for name, each in node.kwargs.items()]
        call = f"{_callee(node.target)}({', '.join(arguments)})"
        result = node.meta.get("val")
        if isinstance(result, (list, tuple)):
            scope[node] = ["_"] * len(result)
            for user in filter(_is_item, node.users):
                if scope[node][user.args[1]] == "_":
                    scope[node][user.args[1]] = new_name(user)
                scope[user] = scope[node][user.args[1]]
            call = f"[{', '.join(scope[node])}] = {call}"
        elif result is None and not node.users:
            scope[node] = ""
        else:
            scope[node] = new_name(node)
            call = f"{scope[node]} = {call}"
        return "\n".join([*lines, call])

    def _function(self, name: str, module: Any) -> str:
        scope = dict(zip(_placeholders(module.graph), self._inner_names))
        header = f"def {name}({', '.join(scope.values())}):"
        lines = [
            self._statement(module, each, scope, lambda _: next(self._inner_names))
            for each in _calls(module.graph)
        ]
        lines.append(f"return {_argument(_outputs(module.graph), scope)}")
        return "\n".join([header, textwrap.indent("\n".join(lines), "    ")])


def _placeholders(graph: Any) -> list[Any]:
    return [each for each in graph.nodes if each.op == "placeholder"]


def _outputs(graph: Any) -> Any:
    return next(each for each in graph.nodes if each.op == "output").args[0]


def _calls(graph: Any) -> Iterator[Any]:
    return (each for each in graph.nodes if each.op == "call_function" and not _is_item(each))


def _is_item(node: Any) -> bool:
    return node.target is operator.getitem


def _operands(node: Any) -> list[Any]:
    found: list[Any] = []
    torch.fx.map_arg((node.args, node.kwargs), found.append)
    return found


def _numbers(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\$(\d+)", text)))


def _is_unbacked(fake: Any) -> bool:
    return isinstance(fake, torch.Tensor) and bool(free_unbacked_symbols(fake))


def _value(fake: Any, origin: str = "") -> Value:
    """Export has recorded which sizes are symbolic."""
    if not isinstance(fake, torch.Tensor):
        return Value("sizes", varies=not isinstance(fake, (int, float)), form=_NUMBER)
    symbols = tuple("" if str(each).isdigit() else str(each) for each in fake.shape)
    # Keep the memory layout, which decides whether a view is allowed.
    order = tuple(range(fake.dim())) if _is_unbacked(fake) else fake.dim_order()
    form = "" if list(order) == sorted(order) else str(order)
    return Value(origin, symbols=symbols, varies=any(symbols), form=form)


def _callee(target: Any) -> str:
    name = target.__name__
    if isinstance(target, torch._ops.HigherOrderOperator):
        return "torch.cond" if name == "cond" else f"torch.ops.higher_order.{name}"
    if isinstance(target, torch._ops.OpOverload):
        return str(target) if target.namespace == "aten" else f"torch.ops.{target}"
    module = next(each for each in (operator, math, torch) if getattr(each, name, None) is target)
    return f"{module.__name__}.{name}"


def _argument(value: Any, scope: dict[Any, Any]) -> str:
    if isinstance(value, torch.fx.Node):
        return str(scope[value])
    if isinstance(value, (list, tuple)):
        return f"[{', '.join(_argument(each, scope) for each in value)}]"
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    return ascii(str(value) if isinstance(value, torch.device) else value)


def _empty(value: Value) -> str:
    if value.form:
        return f"torch.empty_permuted({value.shape}, {value.form}, dtype=torch.{value.dtype})"
    return f"torch.zeros({value.shape}, dtype=torch.{value.dtype})"


def _buffer(constant: Named) -> str:
    _, value, source = constant
    if value.dtype == "bfloat16":
        source += '.astype("float32")'
    elif not value.form:
        return f"torch.from_numpy({source})"
    return f"{_empty(value)}.copy_(torch.from_numpy({source}))"
