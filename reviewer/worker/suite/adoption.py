"""Makes a case of a model that a test imported, on inputs that have a result to trust."""

from __future__ import annotations

import importlib
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, Iterator, Mapping

import numpy as np

from ..cases.case import Case, Example, NoOracle
from ..cases.files import save_case
from ..cases.models.evidence import ModelFile, nudged_outputs, right_outputs, why_no_evidence
from ..cases.models.inputs import choose_inputs
from ..compare import compare
from ..errors import failure_of, summary
from ..limits import enter
from ..protocol import AdoptModels, CaseInfo, Failure, Handed, Inputs
from . import saved

# By route, the module whose `read` opens a model. It raises where a result is unspecified.
_ORACLES = {"onnx": "onnx_oracle", "torch": "torch_oracle", "fx": "torch_oracle"}
_UNDEFINED = re.compile("Random|Bernoulli|Multinomial|RANDOM|MULTINOMIAL|(new_)?empty")
# A case has tight limits on time and memory.
_MAX_ELEMENTS = 2_000_000
# The ranges from which floats are drawn. The second is reversed, so that even a single value gets
# both signs, and is wide enough to saturate activations. The last two lie within the domains of
# `log`, `acos` and `acosh`.
_RANGES = ((-2, 2), (8, -8), (0.1, 0.9), (1.1, 3))
_SMALL_INTEGERS = 1, 6
# Nudging the inputs may move a result by at most this share of TVM's tolerance.
_MARGIN_OF_NUDGES = 0.25


def adopt_models(request: AdoptModels) -> Iterator[CaseInfo | Failure]:
    for handed, file in request.items:
        enter("export", request.limit)
        try:
            yield save_case(_case(handed), file)
        except Exception as error:
            yield failure_of(error)


def _case(handed: Handed) -> Case:
    if any(map(_UNDEFINED.match, handed.operators)):
        raise NoOracle("its values are random or uninitialised")
    folder = Path(handed.folder or "")
    call, file = saved.load(folder), folder / saved.FILES[handed.route]
    if handed.route in _ORACLES:
        oracle = importlib.import_module(f".{_ORACLES[handed.route]}", __package__)
        model = oracle.read(file, call)
    else:
        from ..cases.models.tflite_file import read

        model = read(file)
    examples = _examples(model, call.feeds)
    inputs = examples[0].inputs
    types = ", ".join(f"{each.dtype.name}[{','.join(map(str, each.shape))}]" for each in inputs)
    return Case(
        model.code,
        call.options,
        examples,
        summary=f"{' + '.join(handed.operators)} of {types or 'constants'}",
        traits=frozenset(),
        size=len(handed.operators) * _MAX_ELEMENTS + sum(each.size for each in inputs),
        recipe=None,
        slack=float(model.slack),
        names=[each.name for each in model.declared],
        files={file.name: file.read_bytes()},
        narrowest=model.narrowest(inputs),
    )


def _examples(model: ModelFile, feeds: Mapping[str, Any] | None) -> list[Example]:
    """Use the inputs that the test gave ONNX Runtime, if any.

    Otherwise draw values for its shapes.
    """
    with suppress(NoOracle, KeyError):
        if feeds:
            return [_trusted(model, [np.asarray(feeds[each.name]) for each in model.declared])]
    given, _, _ = choose_inputs(model.declared, Inputs(), lambda _: [])
    own = [given] if all(each.example is not None for each in model.declared) else []
    found: dict[bytes, Example] = {}
    reasons = []
    for start in _starts(model, given):
        for inputs in (*own, *(_with_floats(model, start, *bounds) for bounds in _RANGES)):
            try:
                found[b"".join(each.tobytes() for each in inputs)] = _trusted(model, inputs)
            except NoOracle as reason:
                reasons.append(reason)
        if any(not why_no_evidence(each.expected, 0) for each in found.values()):
            break
    if not found:
        raise reasons[0]
    return list(found.values())


def _starts(model: ModelFile, given: list[Any]) -> list[list[Any]]:
    """Choices for the integer inputs. The test's own examples are kept, as they may be indices."""
    is_free = [e.example is None and not e.rows and e.dtype.kind in "iu" for e in model.declared]
    if not any(is_free):
        return [given]
    small = [
        _spread(each, seed, *_SMALL_INTEGERS) if is_free[seed] else each
        for seed, each in enumerate(given)
    ]
    # Beside floats, integers are more likely a mask than data, so zeros and ones come first.
    return [given, small] if any(map(_is_float, given)) else [small, given]


def _with_floats(model: ModelFile, inputs: list[Any], start: float, end: float) -> list[Any]:
    """The inputs with new floats from this range, except those that steer an operator."""
    return [
        _spread(array, seed, start, end) if _is_float(array) and not its.is_parameter else array
        for seed, (its, array) in enumerate(zip(model.declared, inputs))
    ]


def _spread(like: Any, seed: int, start: float, end: float) -> Any:
    """Stratified random values, so that even a few of them cover the whole range."""
    generator = np.random.RandomState(seed)
    shares = (generator.permutation(like.size) + generator.rand(like.size)) / max(like.size, 1)
    return (start + (end - start) * shares).astype(like.dtype).reshape(like.shape)


def _is_float(array: Any) -> bool:
    return "float" in array.dtype.name


def _trusted(model: ModelFile, inputs: list[Any]) -> Example:
    if sum(each.size for each in inputs) > _MAX_ELEMENTS:
        raise NoOracle("it is too large")
    try:
        expected = right_outputs(model.evaluate, inputs)
        others = nudged_outputs(model.evaluate, inputs)
    except Exception as error:
        raise NoOracle(summary(error)) from None
    if not expected or sum(each.size for each in expected) > _MAX_ELEMENTS:
        raise NoOracle("it has no results, or too many")
    if not all(each.dtype.kind not in "OU" and np.isfinite(each).all() for each in expected):
        raise NoOracle("a result is no finite number")
    limits = _MARGIN_OF_NUDGES, model.slack, model.narrowest(inputs)
    if any(compare(expected, each, 0, inputs, *limits).faults for each in others):
        raise NoOracle("the result is random, or depends on rounding")
    return Example(inputs, expected)
