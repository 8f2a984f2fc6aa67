"""Run a recipe's own code in eager PyTorch, and decide whether to trust the result."""

from __future__ import annotations

import re
import warnings
from contextlib import contextmanager
from functools import lru_cache
from random import Random
from types import CodeType
from typing import Any, Callable, Iterator

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from ..case import Example, NoOracle
from ..long_axes import LENGTHS, MAX_LITERAL_ELEMENTS, MAX_LONG_ELEMENTS, formula_of
from . import conditioning, text, unspecified
from .contexts import is_consistent
from .recipe import Operand, Recipe, leaves
from .signatures import DTYPES, MAX_ELEMENTS, resolve
from .values import redrawn

# Of a random or uninitialised result, this keeps only the shape and dtype.
SHAPE_ONLY = "torch.zeros_like(result)"
_MAX_OUTPUTS = 12
# Each piece of a split is a node of the graph, whether it is returned or not.
_MAX_PIECES = 64


class IsRandom(NoOracle):
    """Only the result's shape and dtype are defined."""


class Watcher(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.called: set[str] = set()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        self.called.add(func.__name__)
        arguments = {**dict(zip((each.name for each in func._schema.arguments), args)), **kwargs}
        if unspecified.is_unsafe(func, arguments):
            raise NoOracle("the kernel does not check these arguments")
        if _may_be_quadratic(func, list(arguments.values())):
            raise NoOracle("it may take too long")
        result = func(*args, **kwargs)
        if isinstance(result, (list, tuple)) and len(result) > _MAX_PIECES:
            raise NoOracle("it has too many pieces")
        reason = unspecified.reason(func, arguments, result)
        if reason:
            raise NoOracle(reason)
        return result


def _may_be_quadratic(overload: Any, arguments: list[Any]) -> bool:
    tensors = [each for each in leaves(arguments) if isinstance(each, torch.Tensor)]
    count = sum(each.numel() >= LENGTHS[-1] for each in tensors)
    return count > 1 and torch.Tag.pointwise not in overload.tags


def _cond(predicate: Any, then: Any, otherwise: Any, operands: Any) -> Any:
    return (then if predicate else otherwise)(*operands)


@contextmanager
def _eager() -> Iterator[None]:
    """Replace the slow `torch.cond`, which compiles, and `manual_seed`, which visits devices."""
    saved = torch.cond, torch.manual_seed
    torch.cond, torch.manual_seed = _cond, torch.default_generator.manual_seed
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except NoOracle:
        raise
    except Exception as error:
        raise NoOracle(f"PyTorch rejects it: {error}") from None
    finally:
        torch.cond, torch.manual_seed = saved


@lru_cache(maxsize=64)
def _compiled(source: str) -> CodeType:
    return compile(source, "<model>", "exec")


def _model(recipe: Recipe) -> Any:
    source = text.model_text(recipe)
    names = {"torch": torch, "torchvision": "torchvision" in source and resolve("torchvision")}
    exec(_compiled(source), names)
    return names["model"]


def _most_elements(recipe: Recipe) -> int:
    return MAX_LONG_ELEMENTS if recipe.length else MAX_ELEMENTS


def _flat(result: Any, most: int) -> list[Any]:
    if isinstance(result, (list, tuple)):
        return [array for each in result for array in _flat(each, most)]
    tensor = torch.as_tensor(result)
    if tensor.numel() > most or str(tensor.dtype)[len("torch.") :] not in DTYPES:
        raise NoOracle("the result is too large, or of a type that TVM lacks")
    return [tensor.to_dense().detach().numpy().copy()]


def _tensors(arrays: list[Any]) -> list[Any]:
    return [torch.from_numpy(each.copy()) for each in arrays]


def run(recipe: Recipe, flag: bool = True) -> Example:
    """One quick run. Raises NoOracle if the recipe is invalid or its result unspecified."""
    operands = recipe.operands
    if any(each.values.size > _most_elements(recipe) for each in operands):
        raise NoOracle("an operand is too large")
    if not is_consistent(recipe):
        raise NoOracle("its variations do not go together")
    with _eager(), torch.inference_mode():
        arrays = [each.values for each in text.inputs(recipe).values()]
        if not flag:
            arrays[-1] = np.array(False)
        model = _model(recipe)
        tensors = _tensors(arrays)
        state = torch.get_rng_state()
        with Watcher() as watcher:
            result = model(*tensors)
        is_random = not torch.equal(state, torch.get_rng_state())
        outputs = _flat(result, _most_elements(recipe))
    if recipe.traced and recipe.traced not in watcher.called:
        raise NoOracle("it does not call the operator")
    is_random = is_random or any(re.match("(new_)?empty|resize", key) for key in watcher.called)
    if is_random and recipe.consumer != SHAPE_ONLY:
        raise IsRandom("its values are random")
    if not 0 < len(outputs) <= _MAX_OUTPUTS:
        raise NoOracle("it has no results, or too many")
    if "*" in recipe.consumer and outputs[0].dtype == bool:
        raise NoOracle("the consumer does arithmetic on booleans")
    if not all(np.isfinite(each).all() for each in outputs) and not has_non_finite(recipe):
        raise NoOracle("an input is outside the domain")
    return Example(arrays, outputs)


def gives_python_number(recipe: Recipe, example: Example) -> bool:
    if all(each.ndim for each in example.expected):
        return False
    with _eager(), torch.inference_mode():
        results = tree_leaves(_model(recipe)(*_tensors(example.inputs)))
    return any(isinstance(each, (int, float)) for each in results)


def has_non_finite(recipe: Recipe) -> bool:
    passed = [value for name, value in recipe.call.arguments.items() if name not in ("p", "ord")]
    numbers = [each for each in leaves(passed) if isinstance(each, float)]
    return not all(
        np.isfinite(each).all() for each in (numbers, *(x.values for x in recipe.operands))
    )


def examples(recipe: Recipe) -> list[Example]:
    """With every check: at both sizes, in both branches, and again with more precision."""
    found = []
    for each in (recipe, grown(recipe)) if recipe.growth else (recipe,):
        found.append(run(each))
        _check_lengths(each, found[-1])
        conditioning.check(each, found[-1], _results)
    if recipe.growth:
        check_sizes(*found)
    if recipe.is_in_cond:
        found.append(run(recipe, flag=False))
    if recipe.route == "fx" and not recipe.uses_dynamo and not is_traceable(recipe):
        raise NoOracle("tracing does not record the operator")
    return found


def _results(recipe: Recipe) -> list[Any]:
    """The outputs of one run, with no checks."""
    with _eager(), torch.inference_mode():
        arrays = [each.values for each in text.inputs(recipe).values()]
        return _flat(_model(recipe)(*_tensors(arrays)), _most_elements(recipe))


def _check_lengths(recipe: Recipe, example: Example) -> None:
    held = [each.values for each in recipe.operands if not each.is_input]
    written = [*held, *(each for each in example.inputs if not formula_of(each))]
    if any(each.size > MAX_LITERAL_ELEMENTS for each in written):
        raise NoOracle("an operand is too large to write out")
    if recipe.length and any(e.dtype == "float16" for e in (*example.inputs, *example.expected)):
        raise NoOracle("half precision cannot count that far")


def check_sizes(first: Example, second: Example) -> None:
    """One graph must serve both sizes. Export makes special cases of lengths 0 and 1."""
    if [each.ndim for each in first.expected] != [each.ndim for each in second.expected]:
        raise NoOracle("the number or rank of the results depends on the size")
    for small, large in zip(first.expected, second.expected):
        if any(
            one != other and min(one, other) < 2 for one, other in zip(small.shape, large.shape)
        ):
            raise NoOracle("a symbolic length is 0 or 1")


def grown(recipe: Recipe) -> Recipe:
    """At the second value of its symbolic size."""
    random = Random(0)
    step = recipe.growth * (recipe.derived[0] if recipe.derived else 1)

    def grow(operand: Operand) -> Operand:
        shape = [size + step * (at in operand.symbolic) for at, size in enumerate(operand.shape)]
        return redrawn(operand, random, shape) if operand.symbolic else operand

    return recipe.mapping(grow)._replace(like=recipe.like and grow(recipe.like))


def is_traceable(recipe: Recipe) -> bool:
    return any(_records(recipe, trace) for trace in (_trace_plainly, torch.fx.Tracer().trace))


def _trace_plainly(model: Any) -> Any:
    """Trace without patching any class: ten times quicker, but it misses modules and `math`."""
    graph = torch.fx.Graph()
    if not (model.state_dict() or [*model.children()]):
        tracer = torch.fx.proxy.GraphAppendingTracer(graph)
        count = model.forward.__code__.co_argcount - 1
        model.forward(*(torch.fx.Proxy(graph.placeholder(f"x{n}"), tracer) for n in range(count)))
    return graph


def _records(recipe: Recipe, trace: Callable[[Any], Any]) -> bool:
    try:
        with _eager():
            nodes = trace(_model(recipe)).nodes
    except NoOracle:
        return False
    if recipe.operator.startswith("nn."):
        return any(node.op == "call_module" for node in nodes)
    called = (node.target for node in nodes if node.op.startswith("call_"))
    return recipe.operator in (getattr(each, "__name__", each) for each in called)


def warm_up() -> None:
    """The first use of a dispatch mode imports much of PyTorch, which forks should inherit."""
    with Watcher():
        torch.zeros(1)
