"""The nodes that variations start from: ONNX's tests of an operator, or guesses from its schema."""

from __future__ import annotations

import importlib
import re
import runpy
import warnings
from functools import lru_cache
from pathlib import Path
from random import Random
from typing import Any
from unittest import mock

import numpy as np
import onnx
import onnx.reference.ops

from .operands import with_argument, with_constraints
from .opsets import nearest_opset
from .parameters import PARAMETERS, is_parameter
from .recipe import INITIALIZER, Operand, Recipe
from .schemas import TYPE_NAMES, Formal, attribute_value, described_sizes, known_opsets, schema_at
from .values import draw

_TESTS = "onnx.backend.test.case.node"


@lru_cache(maxsize=None)
def tested_nodes(operator: str) -> tuple[Recipe, ...]:
    """Only this operator's modules are run, since running them all takes ten seconds."""
    package = importlib.import_module(_TESTS)
    found: list[Recipe | None] = []

    def record(node: Any, inputs: Any, *_: Any, **options: Any) -> None:
        if node.op_type == operator and not node.domain:
            imports = options.get("opset_imports")
            opset = imports[0].version if imports else onnx.defs.get_schema(operator).since_version
            found.append(_recipe(node, opset, inputs))

    state = np.random.get_state()
    # Mock out the reference's pooling, which takes seconds to compute results that are not used.
    pools = mock.patch("onnx.reference.ops.op_pool_common.pool", create=True)
    with mock.patch.object(package, "expect", record), pools, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for file in sorted(Path(package.__path__[0]).glob("*.py")):
            # Releases shorten the names in different ways, such as `instancenorm`.
            is_alike = file.stem.replace("_", "").startswith(operator.lower()[:4])
            if is_alike and re.search(rf"\b{operator}\b".encode(), file.read_bytes()):
                np.random.seed(0)
                runpy.run_module(f"{_TESTS}.{file.stem}")
    np.random.set_state(state)
    return tuple(each for each in found if each)


def guessed_node(operator: str, rng: Random) -> Recipe:
    """A node guessed from the operator's schema. Most guesses are invalid."""
    recipe = Recipe(operator, nearest_opset(known_opsets(operator), 21), {}, {})
    sizes: dict[str, int] = {}
    shape = rng.sample([2, 3, 4, 5], rng.randint(1, 4))
    with_optional = rng.choice([0, 0.5, 1])
    formals = [
        each
        for each in recipe.schema.inputs.values()
        if not each.is_optional or rng.random() < with_optional or len(recipe.schema.inputs) == 1
    ]
    for formal in formals:
        is_list = formal.is_variadic or formal.is_sequence
        for key in [f"{formal.name}#{i}" for i in range(3)] if is_list else [formal.name]:
            if key not in PARAMETERS:
                guess = _described_shape(formal, sizes, rng) or _other_shape(recipe, shape, rng)
                value = draw(rng, shape if is_list else guess, recipe.dtype_for(key))
                recipe = recipe.with_operand(key, Operand(value))
    required = [name for name, each in recipe.schema.attributes.items() if each.is_required]
    for name, choose in PARAMETERS.items():
        if name in required or name in (each.name for each in formals):
            recipe = with_argument(recipe, name, choose(recipe, rng))
    outputs = (True,) * rng.choice([1, rng.randint(1, len(recipe.schema.outputs))])
    return with_constraints(recipe._replace(outputs=outputs), rng)


def _described_shape(formal: Formal, sizes: dict[str, int], rng: Random) -> list[int]:
    names = described_sizes(formal)
    return [
        int(name) if name.isdigit() else sizes.setdefault(name, rng.randint(2, 4)) if name else 5
        for name in names
    ]


def _other_shape(recipe: Recipe, shape: list[int], rng: Random) -> list[int]:
    if not recipe.operands:
        return shape
    return rng.choice([shape, shape[-1:], [shape[-1], 2]])


def _recipe(node: Any, opset: int, inputs: Any) -> Recipe | None:
    """None if it has a type that TVM does not compute with."""
    schema = schema_at(node.op_type, opset)
    if schema is None:
        return None
    attributes = {each.name: attribute_value(each) for each in node.attribute}
    recipe = Recipe(node.op_type, opset, {}, attributes, tuple(map(bool, node.output)))
    formals, values = list(schema.inputs.values()), iter(inputs)
    for place, name in enumerate(node.input):
        formal = formals[min(place, len(formals) - 1)]
        for key, value in _keyed(formal, place, next(values)).items() if name else ():
            if isinstance(value, onnx.TensorProto):
                value = onnx.numpy_helper.to_array(value)
            if not hasattr(value, "dtype") or value.dtype.name not in TYPE_NAMES:
                return None
            recipe = recipe.with_operand(key, Operand(np.array(value)))
            if is_parameter(recipe, key):
                recipe = recipe.changing(key, origin=INITIALIZER)
    return recipe


def _keyed(formal: Formal, place: int, value: Any) -> dict[str, Any]:
    if formal.is_sequence:
        return {f"{formal.name}#{i}": each for i, each in enumerate(value)}
    return {f"{formal.name}#{place}" if formal.is_variadic else formal.name: value}
