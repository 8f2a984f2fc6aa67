"""Between PyTorch's tensors and NumPy's arrays, which have no bfloat16 of their own."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch


def to_array(value: Any) -> Any:
    """Convert a tensor or a Python number."""
    if not isinstance(value, torch.Tensor):
        return np.asarray(value)
    if value.dtype == torch.bfloat16:
        import ml_dtypes

        return to_array(value.float()).astype(ml_dtypes.bfloat16)
    return value.detach().numpy().copy()


def to_tensor(array: Any) -> Any:
    if array.dtype.name == "bfloat16":
        return to_tensor(array.astype("float32")).bfloat16()
    return torch.from_numpy(array.copy())
