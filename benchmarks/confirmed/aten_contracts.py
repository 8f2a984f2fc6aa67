"""Arguments that the PyTorch frontend ignores, misplaces or demands."""

from collections.abc import Callable
from typing import Any

from .model import Case, Runs, through_torch

_IGNORED, _POSITION = "torch-argument-ignored", "torch-argument-position"


def _case(rule: str, mentions: str, call: str, *, decompose: bool = True) -> Case:
    """`call` is both the title and the model, whose input `x` runs from -2 to 2."""

    def runs() -> Runs:
        import torch

        names = {"torch": torch, "F": torch.nn.functional}
        model: Callable[..., Any] = eval(f"lambda x: {call}", names)
        x = torch.linspace(-2, 2, 32).reshape(1, 2, 4, 4)
        return through_torch(model, x, decompose=decompose)

    return Case(rule, mentions, f"`{call}`{'' if decompose else ', not decomposed'}", runs)


CASES = [
    _case(_IGNORED, "`scale` of `elu", "F.selu(x)"),
    _case(_IGNORED, "`divisor_override` of `avg_pool2d", "F.avg_pool2d(x, 2, divisor_override=1)"),
    _case(_IGNORED, "`divisor_override` of `avg_pool3d", "F.avg_pool3d(x, 2, divisor_override=1)"),
    _case(_IGNORED, "`alpha` of `add", "torch.add(x, x, alpha=3)"),
    _case(_IGNORED, "`alpha` of `rsub", "torch.rsub(x, x, alpha=3)", decompose=False),
    _case(_IGNORED, "`invert` of `isin", "torch.isin(x, x, invert=True)", decompose=False),
    _case(_IGNORED, "`correction` of `std", "torch.std(x, 3, correction=3)", decompose=False),
    _case(_IGNORED, "`dtype` of `prod", "torch.prod(x, dtype=torch.float64)"),
    _case(_IGNORED, "`dtype` of `softmax", "F.softmax(x, 3, dtype=torch.float64)", decompose=False),
    _case(
        _IGNORED,
        "`scale` of `scaled_dot",
        "F.scaled_dot_product_attention(x, x, x, scale=0.01)",
        decompose=False,
    ),
    _case(_POSITION, "`clamp_max", "torch.clamp_max(x, 1.0)", decompose=False),
    _case(_POSITION, "`instance_norm", "F.instance_norm(x, eps=1.0)", decompose=False),
    _case("torch-optional-kwarg", "`dtype` of `eye", "x + torch.eye(4)", decompose=False),
]
