"""Resource variables and hash tables, which are filled by a subgraph that CALL_ONCE runs."""

from __future__ import annotations

from typing import Sequence

import numpy as np

from ..draw import Draw
from ..model import Model, Operator, Subgraph, Tensor, graph, model_of, table, tensor_type
from ..operands import ALWAYS, constant, given, kind, operand, parameter, result_like
from ..registry import generates

_WORDS = ("cat", "cats", "Cat", "dog", "emu", "a", "", "naïve", "two words", "zebra")


def _initialized(
    setup: Sequence[Operator], operators: Sequence[Operator], outputs: Sequence[Tensor]
) -> Model:
    once = Operator("CALL_ONCE", [], [], table("CallOnceOptions", initSubgraphIndex=1))
    return Model([graph(once, *operators, outputs=outputs), Subgraph([], setup, [])])


def _handle(name: str, container: str, shared_name: str) -> Operator:
    options = table("VarHandleOptions", container=container, sharedName=shared_name)
    return Operator("VAR_HANDLE", [], [Tensor(name, "resource", ())], options)


def _assign(handle: Operator, value: Tensor) -> Operator:
    return Operator("ASSIGN_VARIABLE", [*handle.outputs, value], [])


@generates("VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE", "CALL_ONCE")
def variables(draw: Draw) -> Model:
    """No model reads what an earlier run wrote, so each run gives the same results."""
    dtype, shape = kind(draw, "int32", "int64", floats=4), draw.shape("x", (2, 1, 3, 0))
    x = operand(draw, "x", dtype, shape)
    count = draw.integer(
        "variables", [1, 2, 2, 3, 0] if draw.operator == "CALL_ONCE" else [1, 2, 2, 3]
    )
    # A variable is known by its container and its name together.
    differs = draw.choice("told apart by", ["name", "name, in a container", "container"])
    is_written = draw.flag("written at run time", 5 if draw.operator == "ASSIGN_VARIABLE" else 12)
    setup: list[Operator] = []
    reads: list[list[Operator]] = []
    for number in range(count):
        container = {"name": "", "container": f"box{number}"}.get(differs, "box")
        key = (container, "v" if differs == "container" else f"v{number}")
        first, handle = _handle(f"init_handle{number}", *key), _handle(f"handle{number}", *key)
        setup.append(first)
        for turn in range(1 + draw.flag(f"v{number}.assigned twice", 5)):
            value = operand(draw, f"v{number}_{turn}", dtype, shape, one_in=ALWAYS)
            setup.append(_assign(first, value))
        read = Operator("READ_VARIABLE", handle.outputs, [Tensor(f"v{number}", dtype, shape)])
        writes = [_assign(handle, x)] if is_written and not number else []
        reads.append([handle, *writes, read])
    if draw.flag("read in reverse"):
        reads.reverse()
    values = [each[-1].outputs[0] for each in reads]
    y = Tensor("y", dtype, shape)
    use = Operator("MUL", [x, values[0] if values else x], [y], table("MulOptions"))
    return _initialized(setup, [*(each for read in reads for each in read), use], [y, *values[1:]])


def _table(name: str, number: int, keys: Tensor, values: Tensor) -> Operator:
    options = table(
        "HashtableOptions",
        tableId=number,
        keyDtype=tensor_type(keys.dtype),
        valueDtype=tensor_type(values.dtype),
    )
    return Operator("HASHTABLE", [], [Tensor(name, "resource", (1,))], options)


def _find(draw: Draw, name: str, handle: Tensor, keys: Tensor) -> Operator:
    """The kernel reads only the first element of the default, so it has just one."""
    shape, chance = draw.choice(f"{name}.shape", [(5,), (2, 3), (1,), ()]), draw.random(name)
    pool = [*keys.value.tolist() * 2, *_WORDS]
    words = np.reshape(chance.choices(pool, k=int(np.prod(shape))), shape)
    query = constant(f"{name}_query", words, "string")
    missing = draw.choice(f"{name}.default", [-1, 0, 77])
    value = [missing] if draw.flag(f"{name}.default.vector", 3) else missing
    default = parameter(draw, f"{name}_default", value, "int64")
    return Operator("HASHTABLE_FIND", [handle, query, default], [Tensor(name, "int64", shape)])


@generates("HASHTABLE", "HASHTABLE_IMPORT", "HASHTABLE_FIND", "HASHTABLE_SIZE")
def hash_tables(draw: Draw) -> Model:
    """A table maps strings to int64 or back. Strings are constants, as TVM has no such tensor."""
    uses = {"HASHTABLE_FIND": ["find"], "HASHTABLE_SIZE": ["size", "size, of strings"]}
    setup: list[Operator] = []
    operators: list[Operator] = []
    outputs: list[Tensor] = []
    first_id = draw.choice("table id", [0, 1, 1234567])
    for number in range(draw.integer("tables", [1, 2])):
        name, chance = f"table{number}", draw.random(f"table{number}")
        use = draw.choice(
            name, uses.get(draw.operator, ["find", "find", "size", "size, of strings"])
        )
        count = draw.size(f"{name}.size", 1, 6, 3 + number)
        scale = 2**33 if draw.flag(f"{name}.large", 4) else 1
        numbers = [scale * each for each in chance.sample(range(-9, 60), count)]
        keys = constant(f"{name}_words", chance.sample(_WORDS, count), "string")
        values = constant(f"{name}_numbers", numbers, "int64")
        if use == "size, of strings":
            keys, values = values, keys
        filled, used = (
            _table(each, first_id + number, keys, values) for each in (f"init_{name}", name)
        )
        setup += [filled, Operator("HASHTABLE_IMPORT", [*filled.outputs, keys, values], [])]
        last = Operator("HASHTABLE_SIZE", used.outputs, [Tensor(f"y{number}", "int64", (1,))])
        if use == "find":
            last = _find(draw, f"y{number}", used.outputs[0], keys)
        operators += [used, last]
        outputs += last.outputs
    return _initialized(setup, operators, outputs)


@generates("HASHTABLE_LOOKUP")
def lookup(draw: Draw) -> Model:
    """The keys are sorted. Those looked up may lie below, among, between or above them."""
    chance, count = draw.random("keys"), draw.length("keys", 1, 5, 4)
    keys = list(range(count)) if draw.long_axis else sorted(chance.sample(range(-6, 12), count))
    known = keys[-5:]
    missing = [keys[0] - 1, known[-1] + 1, *(each + 1 for each in known)]
    wanted = [
        chance.choice(missing if place % 2 else known)
        for place in range(draw.size("wanted", 1, 7, 6))
    ]
    row = draw.choice("row", [(3,), (), (2, 3), (1,)])
    values = operand(draw, "values", kind(draw, "int32", "int64", "uint8"), (count, *row), one_in=2)
    inputs = [
        given(draw, "wanted", wanted, "int32", one_in=12),
        given(draw, "keys", keys, "int32", one_in=2),
        values,
    ]
    return model_of(Operator(draw.operator, inputs, [result_like(values), Tensor("hits", "uint8")]))
