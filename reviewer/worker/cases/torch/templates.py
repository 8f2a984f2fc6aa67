"""Small models for what has no sample: Python's operators, sizes, indexing and control flow."""

from __future__ import annotations

from itertools import product
from string import Formatter
from typing import Any

from .recipe import Call, Parameter, Text
from .signatures import kind_of, module_call, overload_call, overload_path
from .values import fixed_operand, new_operand

# Python's name for each operator, its symbol, and the ATen function with the same meaning.
OPERATORS = {
    "add": ("+", "add"),
    "sub": ("-", "sub"),
    "mul": ("*", "mul"),
    "truediv": ("/", "div"),
    "floordiv": ("//", "floor_divide"),
    "mod": ("%", "remainder"),
    "pow": ("**", "pow"),
    "matmul": ("@", "matmul"),
    "and_": ("&", "bitwise_and"),
    "or_": ("|", "bitwise_or"),
    "xor": ("^", "bitwise_xor"),
    "lshift": ("<<", "bitwise_left_shift"),
    "rshift": (">>", "bitwise_right_shift"),
    "eq": ("==", "eq"),
    "ne": ("!=", "ne"),
    "lt": ("<", "lt"),
    "le": ("<=", "le"),
    "gt": (">", "gt"),
    "ge": (">=", "ge"),
    "neg": ("-", "neg"),
    "pos": ("+", "positive"),
    "invert": ("~", "bitwise_not"),
}
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")

_INDICES = (
    *("1", "-1", "1:", ":-1", "::2", "1:3, 2", ":, 1", ":, -2", "..., 1:4:2", "0, ..., 1:"),
    *("None", ":, None", "..., None", "None, 1:, None, ::2", "1, None, :2", "2:2", ":, 1:9"),
    *("1, 2, 3", "...", ":, :, :3", "-2:, :, -3:-1", "..., 0, :", "None, ..., None, 2"),
)
_TENSOR_INDICES = ("{index}", ":, {index}", "..., {index}", "1:, {index}, ::2", "None, {index}")
_SEVERAL_RESULTS = (
    "{x}.split(2, {dim})[{item}]",
    "{x}.unbind({dim})[{item}]",
    "{x}.sort({dim})[{item}]",
    "{x}.topk(2, {dim})[{item}]",
)
_SIZE_USES = (
    "{x}.reshape(SIZE, -1)",
    "{x}.new_ones((SIZE, 2))",
    "{x}.unsqueeze(0).expand(SIZE, -1, -1, -1)",
    "torch.arange(SIZE)",
)
_ITEM_USES = ("{x} * {count}.item()", "torch.full_like({x}, {count}.item())", "{x} + {one}.item()")
_BRANCHES = (
    "lambda a: a + 1, lambda a: a * 2, ({x},)",
    "lambda a, b: a - b, lambda a, b: b * a, ({x}, {y})",
    "lambda a, b: (a - b, -a), lambda a, b: (b * a, -b), ({x}, {y})",
    "lambda a: torch.cond(a.sum() > 1, torch.sin, torch.cos, (a,)), torch.neg, ({x},)",
)
_PREDICATES = ("{flag}", "x.sum() > 0", "x.shape[0] > 3")
_SIZE_CHECK = "size = {count}.item()\ntorch._check(size >= 0)\n"
_CASTS = ("{x}.NAME({dtype})", "{x}.NAME(dtype={dtype})")
_RECURRENT = {
    "lstm.input": "LSTM",
    "gru.input": "GRU",
    "rnn_tanh.input": "RNN",
    "rnn_relu.input": "RNN",
}
_STOCHASTIC_DEPTH = (Parameter("p", "float"), Parameter("mode", "str"))
_EXPORTED = {
    "getitem": _SEVERAL_RESULTS,
    "sym_size.int": tuple(each.replace("SIZE", "x.shape[0]") for each in _SIZE_USES),
    "cond": tuple(f"torch.cond({test}, {rest})" for test in _PREDICATES for rest in _BRANCHES),
    "item.default": _ITEM_USES,
    "_local_scalar_dense.default": tuple(
        "torch.full_like({x}, torch.ops.aten._local_scalar_dense.default(NAME))".replace(
            "NAME", each
        )
        for each in ("{count}", "{one}")
    ),
    "lift_fresh_copy.default": ("{x} + torch.tensor({number})", "{x}, torch.tensor({sizes})"),
    "detach_.default": ("{x} + torch.tensor({number})", "{x}, torch.tensor({sizes})"),
    "_assert_async.default": ("torch._assert_async({count})\n-{x}",),
    "_assert_async.msg": (
        "torch._assert_async({count}, 'no')\n-{x}",
        "torch._assert_async({one} > -9, 'no')\n-{x}",
    ),
    "_assert_scalar.default": (_SIZE_CHECK + "{x}.new_ones((size,))",),
    "_assert_tensor_metadata.default": ("{x}.to({dtype})",),
}
_TRACED = {
    "getitem": (
        *(f"{{x}}[{each}]" for each in (*_INDICES, *_TENSOR_INDICES)),
        *_SEVERAL_RESULTS,
        "{x}.reshape(x.shape[{dim}], -1)",
    ),
    "getattr": (
        *(each.replace("SIZE", "x.shape[{dim}]") for each in _SIZE_USES[:3]),
        *("{x}.to({y}.dtype)", "{x}.reshape({y}.shape)", "{x}.mT", "{x}.reshape(x.ndim, -1)"),
    ),
    "size": (
        *(each.replace("SIZE", "x.size({dim})") for each in _SIZE_USES[:3]),
        *("{x}.reshape({y}.size())", "{x}.reshape(x.size()[{dim}], -1)"),
        "{x}.reshape(x.size(dim={dim}), -1)",
    ),
    "sym_size.int": ("{x} * torch.ops.aten.sym_size.int(x, {dim})",),
    "numel": ("{x} * {y}.numel()", "{x}.numel()"),
    "dim": ("{x} * x.dim()",),
    "item": (*_ITEM_USES, "{one}.item()"),
    "is_floating_point": ("{x}.is_floating_point()", "{x} * x.is_floating_point()"),
    "tensor": ("{x} + torch.tensor({number})", "{x}, torch.tensor({number}, dtype={dtype})"),
    "to": (*_CASTS, "{x}.to({y})", "{x}.to('cpu')", "{x}.to('cpu', {dtype})"),
    "type": _CASTS,
    "contiguous": ("{x}.contiguous()", "{x}.transpose(0, {dim}).contiguous()"),
    **dict.fromkeys(
        ("float", "half", "double", "int", "long", "short", "char", "byte", "bool"),
        ("{x}.NAME()",),
    ),
}


def template_calls(route: str, operator: str) -> list[Call]:
    if (route, operator) == ("fx", "stochastic_depth"):
        # The function becomes a node only when its own module calls it.
        parameters = (Parameter("x", "tensor", is_forward=True), *_STOCHASTIC_DEPTH)
        arguments = {"x": new_operand(3, 4), "p": 0.5, "mode": "row"}
        return [Call(operator, "module", "torchvision.ops.StochasticDepth", parameters, arguments)]
    texts = (_TRACED if route == "fx" else _EXPORTED).get(operator, ())
    if route == "torch" and operator in OPERATORS:
        texts = _on_sizes(operator)
    return [_call(text.replace("NAME", operator)) for text in texts]


def _on_sizes(operator: str) -> tuple[str, ...]:
    """In an exported program, Python's operators are left only where they act on symbolic sizes."""
    symbol = OPERATORS[operator][0]
    if operator in _COMPARISONS:
        tests = (f"x.shape[0] {symbol} {{size}}", f"x.shape[0] * 2 {symbol} x.shape[0] + {{size}}")
        return tuple(f"torch.cond({test}, {_BRANCHES[0]})" for test in tests)
    sizes = [f"x.shape[0] {symbol} {{operand}}", f"(x.shape[0] * 3 + 9) {symbol} x.shape[0]"]
    if operator in ("neg", "pos", "invert"):
        sizes = [f"{symbol}x.shape[0] + 20"]
    elif operator in ("mod", "sub", "floordiv"):
        sizes = [f"{each} + 2" for each in sizes]
    return tuple(use.replace("SIZE", size) for size in sizes for use in _SIZE_USES[1:])


def _call(text: str) -> Call:
    holes: dict[str, Any] = {
        "x": new_operand(3, 4, 5),
        "y": new_operand(3, 4, 5),
        "flag": new_operand(dtype="bool"),
        "index": fixed_operand([2, 0]),
        "count": fixed_operand(3),
        "one": new_operand(1),
        "dim": 1,
        "item": 1,
        "operand": 2,
        "size": 3,
        "sizes": [2, 3],
        "number": 2.5,
        "dtype": Text("torch.int32"),
    }
    used = {name for _, name, _, _ in Formatter().parse(text)}
    arguments = {name: value for name, value in holes.items() if name in used}
    kinds = {"number": "scalar", "dtype": "dtype"}
    parameters = [Parameter(name, kinds.get(name, kind_of(holes[name]))) for name in arguments]
    return Call("", "template", text, tuple(parameters), arguments)


def recurrent_calls(key: str) -> list[Call]:
    """Calls of the recurrent layers, written here because PyTorch's samples have no batch.

    Calling their kernels directly is unsafe, as those do not check their lists of weights.
    """
    if key not in _RECURRENT:
        return []
    empty = module_call(_RECURRENT[key])
    if key == "rnn_relu.input":
        parameters = (*empty.parameters, Parameter("nonlinearity", "", is_keyword_only=True))
        empty = empty._replace(parameters=parameters).passing({"nonlinearity": "relu"})
    calls = []
    for has_state, is_bidirectional, is_batch_first, has_bias in product((False, True), repeat=4):
        arguments: dict[str, Any] = {"input": new_operand(3, 6, 4), "input_size": 4}
        arguments.update(hidden_size=5, bias=has_bias)
        arguments.update(bidirectional=is_bidirectional, batch_first=is_batch_first)
        if has_state:
            state = [new_operand(1 + is_bidirectional, 3 if is_batch_first else 6, 5) for _ in "hc"]
            arguments["hx"] = state if key == "lstm.input" else state[0]
        calls.append(empty.passing(arguments))
    return calls


def guessed_calls(key: str) -> list[Call]:
    """For an overload that no sample resembles: arguments by type, on tensors of each rank."""
    if not overload_path(key):
        return []
    empty = overload_call(key)
    required = [each for each in empty.parameters if each.is_required]
    shapes = ((5,), (3, 3), (2, 3, 4), (2, 2, 6, 5), (1, 2, 3, 4, 5))
    return [empty.passing({each.name: guess(each, shape) for each in required}) for shape in shapes]


def guess(parameter: Parameter, shape: tuple[int, ...]) -> Any:
    """A value that a parameter of this name or type is likely to take."""
    by_name = {
        # Each row is an image's number and the corners of a box.
        "rois": fixed_operand([[0, 0.6, 1.2, 3.7, 4.4], [1, 1.3, 0.7, 2.9, 3.1]], "float32"),
        "dets": fixed_operand([[0, 0, 2, 2], [0, 0.2, 2, 2], [3, 3, 4, 5]], "float32"),
        "scores": new_operand(3),
        "theta": new_operand(2, 2, 3),
        "size": list(shape) if parameter.kind == "ints" else 3,
        "dim": [0] if parameter.kind == "ints" else 0,
        "window_length": 7,
        "eps": 1e-5,
    }
    by_kind = {
        "tensor": new_operand(*shape),
        "tensors": [new_operand(*shape), new_operand(*shape)],
        "int": 2,
        "ints": [2] * (parameter.length or 1),
        "float": 0.5,
        "scalar": 2,
        "bool": False,
        "dtype": Text("torch.float64"),
    }
    if parameter.takes_none:
        return None
    return by_name.get(parameter.name, by_kind.get(parameter.kind))
