"""The arguments that a converter for inference may leave unread, and why."""

import re
from typing import NamedTuple

from .._schemas import Target


class Inert(NamedTuple):
    """`operators` is a regular expression for the name without the overload, or for a whole key."""

    operators: str
    parameters: str
    reason: str


_ANY = ".*"
_DROPOUT = r".*dropout.*|bernoulli_?"
_RECURRENT = r"lstm|gru|rnn_(tanh|relu)"

INERT = (
    Inert(_ANY, "device pin_memory non_blocking", "TVM places and moves tensors itself."),
    Inert(_ANY, "layout memory_format", "They choose the storage, and leave the values alone."),
    Inert(_ANY, "generator", "Random numbers are not expected to match PyTorch's."),
    Inert(_ANY, "cudnn_enable cudnn_enabled", "They choose a kernel."),
    Inert("_convolution", "benchmark deterministic allow_tf32", "They choose a kernel."),
    Inert(_ANY, "sparse_grad scale_grad_by_freq", "They affect only the gradient."),
    Inert(_ANY, "inplace out", "The result is the same; only where it is stored differs."),
    Inert(_ANY, "_stacklevel", "It places a warning."),
    Inert(_ANY, "size_average reduce", "They are deprecated spellings of `reduction`."),
    Inert(_DROPOUT, "p train training", "Dropout is the identity at inference."),
    Inert(_RECURRENT, "dropout train", "Dropout is the identity at inference."),
    Inert("scaled_dot_product_attention", "dropout_p", "Dropout is the identity at inference."),
    Inert(".*(batch|instance)_norm.*", "momentum", "It only updates the running statistics."),
    Inert("_native_batch_norm_legit.*", "training", "PyTorch picks the overload by it."),
    Inert("native_group_norm", "N C HxW", "They repeat the input's shape."),
    Inert("aten::elu", "scale input_scale", "Only `torch.export` lowers `selu` and `celu` to it."),
    Inert("embedding", "padding_idx sparse", "They affect only the gradient."),
    Inert("einsum", "path", "It is a hint on the order of contraction."),
    Inert("expand(_copy)?", "implicit", "It tells the tracer who asked for the broadcast."),
    Inert("to", "copy", "Relax values are immutable, so a copy cannot be told apart."),
    Inert("_(log_)?softmax", "half_to_float", "Only CUDA's autocast sets it."),
    Inert("(arg)?sort", "stable", "It only settles ties, and TVM's sort keeps their order."),
    Inert(".*max_pool.d.*", "return_indices", "PyTorch picks the operator by it."),
    Inert("topk", "sorted", "When it is false, any order is right."),
    Inert("isin", "assume_unique", "It is a promise that allows a faster kernel."),
    Inert("index_put_?|_index_put_impl_?", "unsafe", "It skips a bounds check."),
    Inert("empty_permuted", "physical_layout", "It chooses the storage."),
    Inert("repeat_interleave", "output_size", "It repeats what `repeats` implies."),
    Inert("to_sparse", "sparse_dim dense_dim blocksize", "They choose the storage."),
    Inert("exponential_?", "lambd", "Random numbers are not expected to match PyTorch's."),
    Inert("_?upsample_.*", "scales scales_d scales_h scales_w", "`output_size` gives the shape."),
    Inert("_assert.*|sym_constrain.*", "*", "A check computes nothing."),
)


def is_inert(target: Target, parameter: str) -> bool:
    rows = (row for row in INERT if {parameter, "*"} & set(row.parameters.split()))
    return any(re.fullmatch(row.operators, e) for row in rows for e in (target.name, target.key))
