"""A recipe as Python: the model, the lines that capture it, and a summary."""

from __future__ import annotations

import math
from textwrap import indent
from typing import Any, Callable

import numpy as np

from ...literals import nested
from ..long_axes import formula_of
from .recipe import Call, Operand, Parameter, Recipe, Text

_NUMPY_NAMES = {"dim": "axis", "keepdim": "keepdims"}
# The growth that marks a size with no upper bound. Most have one, as export can then prove more.
_UNBOUNDED_GROWTH = 3
_HOLDERS = {
    "parameter": "self.{name} = torch.nn.Parameter({value}, requires_grad=False)",
    "buffer": 'self.register_buffer("{name}", {value})',
    "constant": "self.{name} = {value}",
}
# Normalisation starts at weights of one and biases of zero, which would hide a mix-up.
_RANDOM_STATE = """\
for tensor in model.state_dict().values():
    tensor.copy_(torch.rand(tensor.shape) + 0.5)"""
# Without `dynamic=False`, dynamo would also make symbols of sizes that differ from an earlier case.
_DYNAMIC_CAPTURE = """\
graphs = []
torch._dynamo.mark_dynamic(example[0], {axis})
# Dynamo clears its notes on a graph's inputs afterwards, so a copy is kept.
def backend(graph, _):
    graphs.append(copy.deepcopy(graph))
    return graph
torch.compile(model, backend=backend, dynamic=False)(*example)
graph_module = graphs[0]
size = next(iter(graph_module.graph.nodes)).name
n = tvm.tirx.Var(size, "int64")"""


def named_operands(recipe: Recipe) -> dict[str, Operand]:
    return {"xyz"[at] if at < 3 else f"x{at}": each for at, each in enumerate(recipe.operands)}


def inputs(recipe: Recipe) -> dict[str, Operand]:
    """The arguments of `forward`."""
    found = {name: each for name, each in named_operands(recipe).items() if each.is_input}
    if recipe.derived:
        factor, offset = recipe.derived
        first = found["x"]
        shape = list(first.shape)
        shape[first.symbolic[0]] = (shape[first.symbolic[0]] - offset) // factor
        found = {"base": first._replace(values=np.zeros(shape, first.dtype)), **found}
    if recipe.twin and recipe.twin.own_operand:
        own = found[recipe.twin.own_operand]
        found["w"] = own._replace(values=_backwards(own.values))
    if recipe.like:
        found["like"] = recipe.like
    if recipe.is_in_cond:
        found["flag"] = Operand(np.array(True), "mask")
    return found


def _backwards(values: Any) -> Any:
    return values.ravel()[::-1].reshape(values.shape).copy()


def literal(value: Any, operand: Callable[[Operand], str]) -> str:
    if isinstance(value, Operand):
        return operand(value)
    if isinstance(value, Text):
        return value.source
    if isinstance(value, list):
        items = [literal(each, operand) for each in value]
        return f"({', '.join(items)}{',' if len(items) == 1 else ''})"
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    return f'"{value}"' if isinstance(value, str) else repr(value)


def _tensor(operand: Operand) -> str:
    dtype = "" if operand.dtype == "float32" else f", dtype=torch.{operand.dtype}"
    if not operand.values.size:
        return f"torch.zeros({operand.shape}{dtype})"
    return f"torch.tensor({nested(operand.values)}{dtype})"


def _use(name: str, operand: Operand) -> str:
    if operand.origin == "literal":
        return _tensor(operand)
    if operand.origin == "computed":
        return f"({name} & {name})" if operand.dtype == "bool" else f"({name} * 1)"
    if operand.origin == "item":
        return f"{name}.item()"
    return name if operand.is_input else f"self.{name}"


def _argument_list(call: Call, parameters: list[Parameter], write: Callable[[Any], str]) -> str:
    passed = [at for at, each in enumerate(parameters) if each.name in call.arguments]
    required = sum(each.is_required and not each.is_keyword_only for each in parameters)
    count = required if call.positional is None else call.positional - (call.form == "method")
    positional = [at for at in passed if at < count and not parameters[at].is_keyword_only]
    last = max(positional, default=-1)
    values = [call.arguments.get(each.name, each.default) for each in parameters[: last + 1]]
    if call.is_unpacked and values and isinstance(values[-1], list):
        values[-1:] = values[-1]
    names = dict(_NUMPY_NAMES) if call.has_numpy_names else {}
    if not call.callee.startswith("torch.ops."):
        names["self"] = "input"
    keywords = [parameters[at].name for at in passed if at > last]
    items = [f"{names.get(name, name)}={write(call.arguments[name])}" for name in keywords]
    return ", ".join([*map(write, values), *items])


def _call_texts(recipe: Recipe, use: Callable[[str, Operand], str]) -> list[tuple[str, str]]:
    """The source of the call, and then of its twin if it has one."""

    def with_w_for(own: str) -> Call:
        found = named_operands(recipe).items()
        written = iter([use("w" if name == own else name, each) for name, each in found])
        return recipe.mapping(lambda _: Text(next(written))).call

    calls = [with_w_for("")]
    if recipe.twin:
        calls.append(recipe.twin.of(with_w_for(recipe.twin.own_operand)))
    return [_call_text(each) for each in calls]


def _call_text(call: Call) -> tuple[str, str]:
    """A module's construction, or "", and the call. A template may put statements before it."""

    def write(value: Any) -> str:
        return literal(value, _tensor)

    parameters = list(call.parameters)
    if call.form == "template":
        holes = {name: write(value) for name, value in call.arguments.items()}
        if "**" in call.callee:
            holes = {name: f"({each})" if each[0] == "-" else each for name, each in holes.items()}
        return "", call.callee.format_map(holes)
    if call.form == "method":
        receiver = write(call.arguments[parameters[0].name])
        return "", f"{receiver}.{call.callee}({_argument_list(call, parameters[1:], write)})"
    if call.form == "function":
        return "", f"{call.callee}({_argument_list(call, parameters, write)})"
    built = _argument_list(call, [each for each in parameters if not each.is_forward], write)
    forward = [each for each in parameters if each.is_forward]
    called = _argument_list(call._replace(positional=None), forward, write)
    return f"{call.callee}({built})", f"self.layer({called})"


def _statements(recipe: Recipe, call: str, first: str, is_in_place: bool) -> tuple[list[str], str]:
    """The statements that precede a call, and its result. `first` names its first operand."""
    *before, result = call.split("\n")
    lines = [f"{first} = {first}.clone()"] if is_in_place and recipe.in_place != "input" else []
    lines += before
    if is_in_place and recipe.in_place == "operand" and not before:
        lines.append(result)
        result = first
    return lines, result if recipe.output is None else f"{result}[{recipe.output}]"


def returned_operands(recipe: Recipe) -> list[str]:
    found = list(named_operands(recipe).items())[recipe.call.is_in_place :]
    kept = ("input", "parameter", "buffer")
    return [
        _use(name, each) for name, each in found if recipe.returns_operands and each.origin in kept
    ]


def _in_order(recipe: Recipe, pair: list[Any]) -> list[Any]:
    return pair[::-1] if recipe.twin and recipe.twin.is_first else pair


def _body(recipe: Recipe, calls: list[str]) -> list[str]:
    lines = []
    if recipe.derived:
        axis = recipe.operands[0].symbolic[0]
        factor, offset = recipe.derived
        parts = ["base"] * factor + [f"base.sum({axis}, keepdim=True)"] * offset
        lines.append(f"x = x + torch.cat([{', '.join(parts)}], {axis})")
    before, result = _statements(recipe, calls[0], "x", recipe.call.is_in_place)
    if recipe.twin:
        steps = [(before, result), _statements(recipe, calls[1], "w", recipe.calls[1].is_in_place)]
        for name, (before, result) in zip(("first", "second"), _in_order(recipe, steps)):
            lines += [*before, f"{name} = {result}"]
        result = "first, second"
    else:
        lines += before
    if recipe.consumer:
        lines.append(f"result = {result}")
        result = recipe.consumer
    result = ", ".join([result, *returned_operands(recipe)])
    if not recipe.is_in_cond:
        return [*lines, f"return {result}"]
    names = [name for name in inputs(recipe) if name != "flag"]
    listed = ", ".join(names)
    # A branch may not return a view of its operand.
    inner = indent("\n".join([*lines, f"return ({result}).clone()"]), "    ")
    return [
        f"def then({listed}):\n{inner}\n",
        f"def otherwise({listed}):\n    return torch.zeros_like(then({listed}))\n",
        f"return torch.cond(flag, then, otherwise, ({listed}{',' if len(names) == 1 else ''}))",
    ]


def model_text(recipe: Recipe) -> str:
    """Defines `model`, given the imports."""
    call = recipe.call
    texts = _call_texts(recipe, _use)
    # Twins that are built alike are one layer, so they share its parameters.
    layers = dict(zip(dict.fromkeys(built for built, _ in texts), ("self.layer", "self.twin")))
    called = [each.replace("self.layer", layers[built]) for built, each in texts]
    members = [
        _HOLDERS[each.origin].format(name=name, value=_tensor(each))
        for name, each in named_operands(recipe).items()
        if each.origin in _HOLDERS
    ]
    setup = ["model = Model().eval()"]
    if call.form == "module":
        floats = [each.dtype for each in recipe.operands if each.dtype.startswith("float")]
        cast = f".to(torch.{floats[0]})" if floats and floats[0] != "float32" else ""
        members += [f"{name} = {built}{cast}" for built, name in layers.items()]
        setup = ["torch.manual_seed(0)", "model = Model().eval().requires_grad_(False)"]
        if "Norm" in call.name or call.name == "PReLU":
            setup.append(_RANDOM_STATE)
    methods = [_method("__init__", [], ["super().__init__()", *members])] if members else []
    methods.append(_method("forward", list(inputs(recipe)), _body(recipe, called)))
    definition = "class Model(torch.nn.Module):\n" + indent("\n\n".join(methods), "    ")
    return definition + "\n\n\n" + "\n".join(setup)


def _method(name: str, parameters: list[str], lines: list[str]) -> str:
    return f"def {name}({', '.join(['self', *parameters])}):\n" + indent("\n".join(lines), "    ")


def code(recipe: Recipe) -> str:
    return _with_capture(recipe, _trace(recipe) if recipe.route == "fx" else _export(recipe))


def torchscript_code(recipe: Recipe) -> str:
    """Tracing runs the model, so it is given real values: zeros may be invalid."""

    def write(operand: Operand) -> str:
        formula = formula_of(operand.values)
        return f"torch.from_numpy({formula})" if formula else _tensor(operand)

    found = inputs(recipe)
    infos = ", ".join(f'("{name}", ({e.shape}, "{e.dtype}"))' for name, e in found.items())
    capture = [
        f"example = {literal(list(found.values()), write)}",
        "script_module = torch.jit.trace(model, example, check_trace=False)",
        f"input_infos = [{infos}]",
    ]
    return _with_capture(recipe, capture)


def _with_capture(recipe: Recipe, capture: list[str]) -> str:
    text = "\n".join([model_text(recipe), *capture])
    uses = {"copy": "copy.deepcopy", "numpy as np": "np.", "torch": ""}
    uses.update(torchvision="torchvision.", tvm="tvm.")
    modules = [name for name, use in uses.items() if use in text]
    return "".join(f"import {name}\n" for name in modules) + f"\n\n{text}\n"


def _example(recipe: Recipe) -> str:
    def zeros(operand: Operand) -> str:
        dtype = "" if operand.dtype == "float32" else f", dtype=torch.{operand.dtype}"
        return f"torch.zeros({operand.shape}{dtype})"

    return f"example = {literal(list(inputs(recipe).values()), zeros)}"


def _symbolic_size(recipe: Recipe) -> str:
    factor, offset = recipe.derived or (1, 0)
    product = f"{factor} * n" if factor > 1 else "n"
    return f"{product} + {offset}" if offset > 0 else product


def _export(recipe: Recipe) -> list[str]:
    if not recipe.growth:
        return [_example(recipe), "program = torch.export.export(model, example)"]
    size = _symbolic_size(recipe)
    found = inputs(recipe)
    shapes = [
        dict.fromkeys(each.symbolic, "n" if name == "base" else size)
        for name, each in found.items()
    ]
    low = next(each.shape[each.symbolic[0]] for each in found.values() if each.symbolic)
    # Export proves that the graph holds over this range, so also at the second example's size.
    is_unbounded = recipe.growth == _UNBOUNDED_GROWTH and recipe.call.form != "template"
    high = "" if is_unbounded else f", max={low + recipe.growth}"
    return [
        _example(recipe),
        f'n = torch.export.Dim("n", min={low}{high})',
        f"shapes = {shapes}".replace("'", ""),
        "program = torch.export.export(model, example, dynamic_shapes=shapes)",
    ]


def _trace(recipe: Recipe) -> list[str]:
    found = list(inputs(recipe).values())
    info = ", ".join(f'([{_sizes(each)}], "{each.dtype}")' for each in found)
    if recipe.uses_dynamo and recipe.growth:
        lines = [_example(recipe), _DYNAMIC_CAPTURE.format(axis=found[0].symbolic[0])]
    elif recipe.uses_dynamo:
        export = "torch._dynamo.export(model, assume_static_by_default=True)"
        lines = [_example(recipe), f"graph_module = {export}(*example).graph_module"]
    else:
        lines = ["graph_module = torch.fx.symbolic_trace(model)"]
        if recipe.growth:
            lines.append('n = tvm.tirx.Var("n", "int64")')
    return [*lines, f"input_info = [{info}]"]


def _sizes(operand: Operand, symbol: str = "n") -> str:
    sizes = enumerate(operand.shape)
    return ", ".join(symbol if axis in operand.symbolic else str(size) for axis, size in sizes)


def summary(recipe: Recipe, notes: list[str]) -> str:
    def describe(name: str, operand: Operand) -> str:
        origin = "" if operand.origin == "input" else f"{operand.origin} "
        typed = f"{name}: {origin}{operand.dtype}[{_sizes(operand, _symbolic_size(recipe))}]"
        is_receiver = name == "x" and recipe.call.form == "method"
        return f"({typed})" if is_receiver or recipe.call.form == "template" else typed

    picked = "" if recipe.output is None else f"[{recipe.output}]"
    calls = [
        called.replace("self.layer", layer).replace("\n", "; ") + picked
        for layer, called in _in_order(recipe, _call_texts(recipe, describe))
    ]
    return ", ".join([" and ".join(calls), *notes])
