"""Writes a recipe as a model in ONNX's textual syntax, with the inputs to feed it."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, Sequence

import numpy as np
import onnx

from . import text
from .contexts import AS_A_SIZE
from .recipe import (
    COMPUTED,
    CONSTANT,
    FOLDED,
    INITIALIZER,
    INPUT,
    SHAPE,
    SHAPE_CAST,
    SHAPE_GATHER,
    SHAPE_PART,
    SHAPE_SLICE,
    Operand,
    Recipe,
)
from .schemas import Formal
from .twins import twin_of
from .values import count


def operand_name(key: str) -> str:
    name, mark, place = key.partition("#")
    return f"x{place}" if mark else name.lower()


class Graph:
    """`results` has the node's outputs at each size, from which an If or a consumer gets types."""

    def __init__(self, recipe: Recipe, results: Sequence[list[Any]] = (), run: int = 0) -> None:
        self.recipe = recipe
        self.feeds: dict[str, Any] = {}
        self._inputs: list[str] = []
        self._initializers: list[str] = []
        self._nodes: list[str] = []
        self._symbols: dict[int, str] = {}
        self._call = self._call_of(recipe, "")
        self.outputs = self._output_names("out")
        if recipe.branch:
            self._add_if(results, run)
        elif recipe.twin:
            self._add_with_twin(twin_of(recipe), recipe.twin.is_first)
        else:
            self._nodes.append(self._node("out"))
        for key in recipe.operands if recipe.rereads else ():
            name = operand_name(key)
            self.outputs.append(self._add(f"{name}_again", f"Identity({name})"))
        if recipe.consumer:
            self._add_consumer([each[0] for each in results], run)

    def text(self, finals: Sequence[list[Any]] = ()) -> str:
        """`finals` has the graph's outputs at each size. Without it, they have no declared type."""
        recipe = self.recipe
        outputs = self._declared(self.outputs, finals) if finals else ", ".join(self.outputs)
        imports = f'"" : {recipe.opset}'
        if recipe.schema.domain:
            imports += f', "{recipe.schema.domain}" : 1'
        lines = [
            f"<ir_version: {_ir_version(recipe.opset)}, opset_import: [{imports}]>",
            f"g ({', '.join(self._inputs)}) => ({outputs})",
        ]
        if self._initializers:
            joined = ", ".join(self._initializers)
            lines.append(
                f"<{joined}>" if len(joined) < 90 else "<" + ",\n ".join(self._initializers) + ">"
            )
        return "\n".join([*lines, "{", *(f"  {each}" for each in self._nodes), "}"])

    def _call_of(self, node: Recipe, suffix: str) -> str:
        formals = node.schema.inputs.values()
        arguments = [name for each in formals for name in self._given(node, each, suffix)]
        while arguments and arguments[-1] == '""' and not node.has_empty_names:
            arguments.pop()
        domain = node.schema.domain
        operator = f"{domain}.{node.operator}" if domain else node.operator
        return f"{operator}{text.attributes(node.attributes)}({', '.join(arguments)})"

    def _add_with_twin(self, twin: Recipe, is_first: bool) -> None:
        names = [f"twin{place}" if has else '""' for place, has in enumerate(twin.outputs)]
        nodes = [self._node("out"), f"{', '.join(names)} = {self._call_of(twin, '_twin')}"]
        self._nodes += nodes[::-1] if is_first else nodes
        self.outputs += [name for name, has in zip(names, twin.outputs) if has]

    def _output_names(self, stem: str) -> list[str]:
        present = self.recipe.outputs
        return [f"{stem}{i}" if len(present) > 1 else stem for i, has in enumerate(present) if has]

    def _node(self, stem: str) -> str:
        names = iter(self._output_names(stem))
        outputs = ", ".join(next(names) if has else '""' for has in self.recipe.outputs)
        return f"{outputs} = {self._call}"

    def _declared(self, names: list[str], runs: Sequence[list[Any]]) -> str:
        types = [_type_of(values) for values in zip(*runs)]
        is_optional = all(
            each.startswith("optional") for each in self.recipe.schema.outputs[0].types
        )
        passes_it_on = self.recipe.wrapper == "Optional" and self.recipe.operator == "Identity"
        if (is_optional or passes_it_on) and not self.recipe.consumer:
            types[0] = f"optional({types[0]})"
        return ", ".join(f"{kind} {name}" for kind, name in zip(types, names))

    def _given(self, node: Recipe, formal: Formal, suffix: str) -> list[str]:
        keys = node.items(formal.name)
        names = [self._named(key, node.operands[key], suffix) for key in keys]
        if formal.is_sequence:
            call = f"SequenceConstruct({', '.join(names)})" if names else "SequenceEmpty()"
            is_shared = f"sequence = {call}" in self._nodes
            return ["sequence" if is_shared else self._add(f"sequence{suffix}", call)]
        if node.wrapper and keys == [node.first]:
            return [self._add("wrapped", f"{node.wrapper}({names[0]})")]
        return names or ['""']

    def _named(self, key: str, operand: Operand, suffix: str) -> str:
        """Add an operand and return its name. One that the twin shares is not added again."""
        is_shared = suffix and self.recipe.operands.get(key) is operand
        if operand.same_as or is_shared:
            return operand_name(operand.same_as or key)
        return self._add_operand(operand_name(key) + suffix, operand)

    def _add_operand(self, name: str, operand: Operand) -> str:
        value = operand.value
        if operand.origin == INPUT:
            return self._add_input(name, value, operand.symbolic)
        if operand.origin == INITIALIZER:
            return self._add_initializer(name, value)
        if operand.origin == CONSTANT:
            return self._add(name, f"Constant{text.attributes({'value': value})}()")
        if operand.origin not in (COMPUTED, FOLDED):
            return self._add_from_shape(name, operand)
        operator, source = _producer(value)
        if operand.origin == FOLDED:
            return self._add(name, f"{operator}({self._add_initializer(name + '_in', source)})")
        argument = self._add_input(name + "_in", source, operand.symbolic)
        return self._add(name, f"{operator}({argument})")

    def _add_from_shape(self, name: str, operand: Operand) -> str:
        """Compute an operand from a shape as PyTorch's exporters do, with a Cast if needed."""
        value, taken, origin = operand.value, operand.sizes_taken, operand.origin
        skipped = [] if origin == SHAPE else [1]
        axes = {place: axis for axis, place in enumerate(taken, len(skipped))}
        zeros = np.zeros([*skipped, *taken.values()], "float32")
        like = self._add_input(f"{name}_like", zeros, [axes[each] for each in operand.symbolic])
        if origin == SHAPE:
            call = f"Shape({like})"
        elif origin == SHAPE_PART:
            call = f"Shape <start = 1, end = {len(taken) + 1}>({like})"
            call = call if value.ndim else f"Squeeze({self._add(name + '_part', call)})"
        else:
            call = self._part_of(self._add(f"{name}_all", f"Shape({like})"), operand, axes)
        if value.dtype != "int64":
            call = f"{_cast_to(value.dtype)}({self._add(name + '_sizes', call)})"
        return self._add(name, call)

    def _part_of(self, shape: str, operand: Operand, axes: dict[int, int]) -> str:
        """Pick an operand out of `shape`. `axes` maps its elements' indices to those in `shape`."""
        value, origin = operand.value, operand.origin
        if origin == SHAPE_GATHER:
            places = np.reshape(list(axes.values()), value.shape)
            return f"Gather({shape}, {self._add_integers(shape + '_at', places)})"
        if origin == SHAPE_SLICE:
            return self._with_lists("Slice", shape, 10, starts=[1], ends=[len(axes) + 1])
        head = []
        if origin == SHAPE_CAST:
            slicing = self._with_lists("Slice", shape, 10, starts=[1], ends=[2])
            head.append(self._add(f"{shape}_head", slicing))
        items = []
        for place, element in list(enumerate(value.tolist()))[len(head) :]:
            item = f"{shape}_{place}"
            if place in axes:
                at = self._add_integers(f"{item}_at", axes[place])
                size = self._add(f"{item}_size", f"Gather({shape}, {at})")
                items.append(self._add(item, self._with_lists("Unsqueeze", size, 13, axes=[0])))
            else:
                items.append(self._add_integers(item, [element]))
        if not head:
            return _concat(items) if items[1:] else self._nodes.pop().partition(" = ")[2]
        tail = self._add(f"{shape}_tail", _concat(items))
        cast = self._add(f"{shape}_cast", f"{_cast_to('int64')}({tail})")
        return _concat([*head, cast])

    def _with_lists(self, operator: str, data: str, since: int, **lists: list[int]) -> str:
        """A call whose lists are attributes before opset `since`, and operands from then on."""
        if self.recipe.opset < since:
            return f"{operator}{text.attributes(lists)}({data})"
        names = [self._add_integers(f"{data}_{name}", value) for name, value in lists.items()]
        return f"{operator}({data}, {', '.join(names)})"

    def _add_if(self, results: Sequence[list[Any]], run: int) -> None:
        """Put the node in a branch of an If. The other branch returns inputs of the same types."""
        is_then = self.recipe.branch != "else"
        self._add_input("is_then", np.array(is_then), ())
        others = self._output_names("other")
        for name, values in zip(others, zip(*results)):
            self.feeds[name] = np.zeros_like(values[run])
            self._inputs.append(f"{_type_of(values)} {name}")
        local = ""
        if not is_then and self._initializers and not self.recipe.keeps_params and not self._nodes:
            # A branch may have initializers of its own.
            local, self._initializers = f"<{', '.join(self._initializers)}> ", []

        def branches(stem: str, body: str) -> list[str]:
            passed = self._output_names(f"not_{stem}")
            passing = "  ".join(f"{new} = Identity({old})" for new, old in zip(passed, others))
            bodies = [
                f"({self._declared(self._output_names(stem), results)}) {local}{{ {body} }}",
                f"({self._declared(passed, results)}) {{ {passing} }}",
            ]
            first, second = bodies if is_then else bodies[::-1]
            return [f"then_branch = yes () => {first},", f"else_branch = no () => {second}>"]

        body = self._node("inner")
        origins = {each.origin for each in self.recipe.operands.values()}
        if self.recipe.branch == "then" and origins <= {INPUT, INITIALIZER, COMPUTED}:
            # In a `then` branch the operands are computed inside. Other branches take them from
            # outside.
            body, self._nodes = "  ".join([*self._nodes, body]), []
        if self.recipe.branch == "nested":
            head = f"{', '.join(self._output_names('inner'))} = If(is_then) <"
            body = "\n      ".join([head, *branches("deep", self._node("deep"))])
        self._nodes.append(f"{', '.join(self.outputs)} = If(is_then) <")
        self._nodes += [f"  {each}" for each in branches("inner", body)]

    def _add_consumer(self, results: list[Any], run: int) -> None:
        """`results` has the node's first output at each size."""
        consumer, taken, result = self.recipe.consumer, self.outputs[0], results[run]
        if consumer in ("Gather", "SequenceAt"):
            call = f"{consumer}({taken}, {self._add_integers('place', 0)})"
        elif consumer == "Expand":
            call = f"Expand({self._add_input('filler', np.float32([2]), ())}, {taken})"
        elif consumer == "Reshape":
            fillers = [np.zeros(count(each.reshape(-1).tolist()), "float32") for each in results]
            self.feeds["filler"] = fillers[run]
            self._inputs.append(f"{_type_of(fillers)} filler")
            if not result.ndim:
                taken = self._add("listed", self._with_lists("Unsqueeze", taken, 13, axes=[0]))
            call = f"Reshape(filler, {taken})"
        elif consumer == AS_A_SIZE:
            filler = self._add_input("filler", np.float32([[1], [2]]), ())
            call = f"Reshape({filler}, {self._add_as_size(taken, result)})"
        elif consumer == "Shape+ConstantOfShape":
            call = f"ConstantOfShape({self._add('sizes', f'Shape({taken})')})"
        elif consumer == "Cast":
            call = f"{_cast_to('float32' if result.dtype.kind == 'f' else 'float64')}({taken})"
        else:
            forms = {"Add": "Add({0}, {0})", "Concat": "Concat <axis = 0>({0}, {0})"}
            call = forms.get(consumer, consumer + "({0})").format(taken)
        self.outputs = [self._add("consumed", call), *self.outputs[1:]]

    def _add_as_size(self, name: str, value: Any) -> str:
        """Compute the shape [2] from the first element, via 2.5 so that rounding is harmless."""
        flat = self._add("flat", f"Reshape({name}, {self._add_integers('any', [-1])})")
        first = self._add("first", f"Gather({flat}, {self._add_integers('place', [0])})")
        real = self._add("real", f"{_cast_to('float32')}({first})")
        rest = self._add_operand(
            "rest", Operand(np.float32([2.5 - float(value.flat[0])]), CONSTANT)
        )
        total = self._add("sum", f"Add({real}, {rest})")
        return self._add("size", f"{_cast_to('int64')}({total})")

    def _add(self, name: str, call: str) -> str:
        self._nodes.append(f"{name} = {call}")
        return name

    def _add_integers(self, name: str, values: Any) -> str:
        """Add a Constant node. `keep_params_in_input` would make an initializer a variable."""
        value = np.array(values, "int64")
        return self._add(name, f"Constant{text.attributes({'value': value})}()")

    def _add_initializer(self, name: str, value: Any) -> str:
        kind = text.tensor_type(value.dtype, value.shape)
        self._initializers.append(f"{kind} {name} = {text.elements(value)}")
        return name

    def _add_input(self, name: str, value: Any, symbolic: Sequence[int]) -> str:
        sizes = [self._symbol(n) if i in symbolic else n for i, n in enumerate(value.shape)]
        if symbolic and self.recipe.declared == "unknown rank":
            sizes = [""]
        self.feeds[name] = value
        self._inputs.append(f"{text.tensor_type(value.dtype, sizes)} {name}")
        return name

    def _symbol(self, size: int) -> str:
        if self.recipe.declared != "named":
            return "?"
        return self._symbols.setdefault(size, "NMLKJIHG"[len(self._symbols) % 8])


def _cast_to(dtype: Any) -> str:
    return f"Cast <to = {onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))}>"


def _concat(names: list[str]) -> str:
    return f"Concat <axis = 0>({', '.join(names)})"


def _producer(value: Any) -> tuple[str, Any]:
    """An operator, and the input from which it computes this value."""
    if value.dtype.kind == "b":
        return "Not", np.asarray(~value)
    if value.dtype.name in ("float32", "float64", "int32", "int64"):
        return "Neg", np.asarray(0 - value, value.dtype)
    return _cast_to(value.dtype), value.astype("float32" if value.dtype.kind == "f" else "int32")


def _type_of(values: Sequence[Any]) -> str:
    """The type that fits all of these tensors, or sequences of tensors."""
    if isinstance(values[0], list):
        items = [item for each in values for item in each]
        return f"seq({_type_of(items) if items else 'float[]'})"
    if len({each.ndim for each in values}) > 1:
        return text.tensor_type(values[0].dtype, [""])
    columns = zip(*(each.shape for each in values))
    return text.tensor_type(values[0].dtype, [n[0] if len(set(n)) == 1 else "?" for n in columns])


@lru_cache(maxsize=None)
def _ir_version(opset: int) -> int:
    """At least 4, below which initializers must be inputs, and at most what ONNX Runtime reads."""
    fitting = [row[1] for row in onnx.helper.VERSION_TABLE if row[2] >= opset]
    return int(min(max(min(fitting, default=10), 4), 10))
