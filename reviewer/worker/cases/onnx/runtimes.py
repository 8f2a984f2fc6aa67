"""Runs a model on ONNX Runtime or on ONNX's reference. Their every failure is a NoOracle."""

from __future__ import annotations

import warnings
from functools import lru_cache
from typing import Any

import numpy as np
import onnx
import onnx.parser
import onnx.reference
import onnxruntime

from ...tolerance import allowed_errors, relative_tolerance
from ..case import NoOracle


class NotImplementedHere(NoOracle):
    """The runtime lacks this operator, opset or dtype, which says nothing about the model."""


def parse(text: str) -> Any:
    try:
        return onnx.parser.parse_model(text)
    except onnx.parser.ParseError as error:
        raise NoOracle(str(error)) from None
    except Exception as error:
        # Not a TypeError or the like, which the caller would take for one of MISFITS and hide.
        raise RuntimeError(f"onnx's parser raised {error!r}") from error


def check(model: Any) -> None:
    try:
        onnx.checker.check_model(model, full_check=True)
    except Exception as error:
        raise NoOracle(f"the checker rejects it: {error}") from None


def infer(model: Any) -> list[list[int]]:
    """Run shape inference, and return the shapes. Unlike `check`, it needs no declared outputs."""
    try:
        inferred = onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
    except Exception as error:
        raise NoOracle(f"shape inference rejects it: {error}") from None
    values = [*inferred.graph.output, *inferred.graph.value_info]
    return [[size.dim_value for size in each.type.tensor_type.shape.dim] for each in values]


def run_onnxruntime(model: Any, feeds: dict[str, Any]) -> list[Any]:
    try:
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), _options(), ["CPUExecutionProvider"], enable_fallback=False
        )
        results: list[Any] = session.run(None, feeds)
    except Exception as error:
        message = str(error)
        is_missing = "NOT_IMPLEMENTED" in message or "official support for domain" in message
        raise (NotImplementedHere if is_missing else NoOracle)(f"ONNX Runtime: {message}") from None
    return results


def run_reference(model: Any, feeds: dict[str, Any]) -> list[Any]:
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        try:
            evaluator = onnx.reference.ReferenceEvaluator(model)
            # Some of its operators write to their inputs.
            results = evaluator.run(None, {name: each.copy() for name, each in feeds.items()})
        except NotImplementedError as error:
            raise NotImplementedHere(f"the reference: {error}") from None
        except Exception as error:
            kind = NotImplementedHere if "No implementation for" in str(error) else NoOracle
            raise kind(f"the reference: {error!r}") from None
    return [each if isinstance(each, list) else np.asarray(each) for each in results]


def flat(results: list[Any]) -> list[Any]:
    return [item for each in results for item in (flat(each) if isinstance(each, list) else [each])]


def agree(results: list[Any], others: list[Any], any_dtype: bool = False) -> bool:
    """Whether they agree within a quarter of TVM's tolerance. Ill-conditioned cases do not."""
    ones, twos = flat(results), flat(others)
    if len(ones) != len(twos):
        return False
    return all(
        one.shape == two.shape and (any_dtype or one.dtype == two.dtype) and _is_close(one, two)
        for one, two in zip(ones, twos)
    )


def _is_close(one: Any, two: Any) -> bool:
    if np.array_equal(one, two):
        return True
    if one.dtype.kind != "f":
        return False
    tolerance = max(relative_tolerance(each.dtype, [each]) for each in (one, two)) / 4
    one, two = one.astype("float64"), two.astype("float64")
    with np.errstate(invalid="ignore"):
        is_near = np.abs(one - two) <= allowed_errors(one, tolerance)
    return bool((is_near | (one == two) | (np.isnan(one) & np.isnan(two))).all())


@lru_cache(maxsize=None)
def _options() -> Any:
    onnxruntime.set_default_logger_severity(4)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.enable_cpu_mem_arena = False
    return options
