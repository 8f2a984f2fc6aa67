"""ATen calls whose result PyTorch does not define, so that a converter may differ."""

from __future__ import annotations

import re
from typing import Any

import torch

_RANKING = re.compile(r"sort|topk|^arg(max|min)|median|^mode|kthvalue|with_indices|^cum(max|min)")
_SCATTERING = ("scatter", "index_copy", "index_put", "_index_put_impl", "_unsafe_index_put", "put")
_NUMBERS = (
    "other",
    "value",
    "fill_value",
    "min",
    "max",
    "min_val",
    "max_val",
    "self",
    "s",
    "alpha",
)
_FACTORING = re.compile(r"(^|_)(svd|eigh?|eigvals|qr|geqrf|lu|lu_factor|ldl_factor)(_ex)?$")
_ROUNDED_DIVISIONS = ("floor_divide", "remainder", "fmod")
_SHIFTS = re.compile("(left_|right_|l|r)shift")


def is_unsafe(overload: Any, arguments: dict[str, Any]) -> bool:
    """Whether the kernel would go wrong without an error, as by reading out of bounds."""
    name = overload.__name__
    tensors = {key: each for key, each in arguments.items() if isinstance(each, torch.Tensor)}
    if re.match("_[a-z]|native_", name) and not all(each.numel() for each in tensors.values()):
        return True
    if any(arguments.get(key) in range(-9, 1) for key in ("groups", "group", "num_groups")):
        return True
    if "boundaries" in tensors and tensors["boundaries"].dim() == 1:
        return bool((tensors["boundaries"].double().diff() < 0).any())
    if "rois" in tensors:
        return not _fits_images(tensors["rois"], tensors["input"], arguments)
    if not re.search("(batch|instance|native_group)_norm", name):
        return False
    data = tensors.pop("input")
    if data.dim() < 2 or any(each.shape != data.shape[1:2] for each in tensors.values()):
        return True
    if "HxW" in arguments:
        return (arguments["N"], arguments["C"]) != tuple(data.shape[:2])
    uses_batch = arguments.get("training") or arguments.get("use_input_stats")
    return not uses_batch and not {"running_mean", "running_var"} <= set(tensors)


def _fits_images(rois: Any, images: Any, arguments: dict[str, Any]) -> bool:
    if images.dim() != 4 or rois.shape[1:] != (5,) or not images.numel():
        return False
    is_pooled = min(arguments["pooled_height"], arguments["pooled_width"]) > 0
    return is_pooled and rois.dtype == images.dtype and _is_within(rois[:, 0], 0, len(images) - 1)


def reason(overload: Any, arguments: dict[str, Any], result: Any) -> str:
    """Why the result cannot be trusted, or ""."""
    name = overload.__name__.split(".")[0].rstrip("_")
    results = list(result) if isinstance(result, (list, tuple)) else [result]
    results = [each for each in results if isinstance(each, torch.Tensor)]
    gives_indices = _RANKING.search(name) or (re.search("max|min", name) and len(results) == 2)
    if gives_indices and (_has_ties(arguments.get("self")) or arguments.get("sorted") is False):
        return "the order of ties is unspecified"
    if "dropout" in name and arguments.get("train") is not False:
        return "dropout in training is random"
    if _FACTORING.search(name):
        return "a matrix has more than one such factorisation"
    if name in _SCATTERING and _writes_twice(name, arguments):
        return "an element is written twice"
    is_training = arguments.get("training") or arguments.get("use_input_stats")
    if is_training and arguments.get("running_mean") is not None and "functional" not in name:
        return "it updates running statistics"
    if any((arguments.get(each) or 0) < 0 for each in ("eps", "max_norm")):
        return "its epsilon or its greatest norm is negative"
    if _SHIFTS.search(name) and not _is_within(arguments.get("other"), 0, 7):
        return "the shift is negative or too wide"
    if (name in _ROUNDED_DIVISIONS or arguments.get("rounding_mode")) and _is_near_whole(arguments):
        return "a quotient is whole only after rounding"
    if name == "hardtanh" and arguments.get("min_val", -1) > arguments.get("max_val", 1):
        return "its bounds are crossed"
    if "theta" in arguments and not arguments["theta"].is_floating_point():
        return "a grid of integers has no defined rounding"
    if results and _overflows(name, arguments, results[0]):
        return "a value does not fit its type"
    return ""


def _has_ties(tensor: Any) -> bool:
    if not isinstance(tensor, torch.Tensor):
        return False
    return bool(tensor.unique().numel() < tensor.numel() or tensor.isnan().any())


def _is_near_whole(arguments: dict[str, Any]) -> bool:
    """Whether a quotient is within rounding of a whole number, as 0.3 / 0.05 is.

    Nudging the operands may not show that, as their errors can cancel.
    """
    dividend, divisor = arguments["self"], arguments["other"]
    dtype = torch.result_type(dividend, divisor)
    if not dtype.is_floating_point:
        return False
    exact = torch.div(*(torch.as_tensor(e, dtype=torch.float64) for e in (dividend, divisor)))
    error = (exact - exact.round()).abs()
    return bool(((error > 0) & (error <= torch.finfo(dtype).eps * exact.abs())).any())


def _writes_twice(name: str, arguments: dict[str, Any]) -> bool:
    if arguments.get("accumulate") or arguments.get("reduce"):
        return False
    target = arguments["self"]
    places = torch.arange(target.numel()).reshape(target.shape)
    if "indices" in arguments:
        written = torch.ops.aten.index(places, arguments["indices"])
    elif name == "scatter":
        written = places.gather(arguments["dim"], arguments["index"])
    elif name == "put":
        written = places.take(arguments["index"])
    else:
        written = arguments["index"]
    return _has_ties(written)


def _is_within(value: Any, low: float, high: float) -> bool:
    if isinstance(value, torch.Tensor):
        return bool(((value.double() >= low) & (value.double() <= high)).all())
    return not isinstance(value, (int, float)) or low <= value <= high


def _overflows(name: str, arguments: dict[str, Any], result: Any) -> bool:
    """Whether an operand or a number is outside the integer type that it is cast to."""
    first = next(iter(arguments.values()), None)
    # A comparison casts its number to the type of its operand.
    dtype = getattr(first, "dtype", torch.bool) if result.dtype == torch.bool else result.dtype
    if dtype.is_floating_point or dtype.is_complex or dtype == torch.bool:
        return False
    limits = torch.iinfo(dtype)
    names = (*_NUMBERS, "src", "start", "end", "step")
    return not all(_is_within(arguments.get(each), limits.min, limits.max) for each in names)
