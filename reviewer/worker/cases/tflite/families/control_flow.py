"""Operators that run other subgraphs, or call something that lies outside the model."""

from __future__ import annotations

from typing import Sequence

from flatbuffers import flexbuffers

from ..draw import Draw
from ..model import Model, Operator, Subgraph, Table, Tensor, graph, table
from ..operands import ALWAYS, constant, data, given, kind, operand, result_like
from ..registry import generates, has_no_cases
from .stablehlo import StandIn, any_type
from .stablehlo_elementwise import comparison

has_no_cases("it marks a node that a delegate took at run time, and is in no file", "DELEGATE")
has_no_cases(
    "it is no operator, but says that the real code is in the 32-bit field",
    "PLACEHOLDER_FOR_GREATER_OP_CODES",
)

_STABLEHLO = {
    "ADD": "STABLEHLO_ADD",
    "SUB": "STABLEHLO_SUBTRACT",
    "MUL": "STABLEHLO_MULTIPLY",
    "LESS": "STABLEHLO_COMPARE",
    "WHILE": "STABLEHLO_WHILE",
}


def _like(tensor: Tensor, name: str) -> Tensor:
    return Tensor(name, tensor.dtype, tensor.shape)


def _binary(code: str, a: Tensor, b: Tensor, name: str) -> Operator:
    return Operator(code, [a, b], [_like(a, name)], table(f"{code.capitalize()}Options"))


def _operands(draw: Draw, counts: Sequence[int]) -> list[Tensor]:
    """Operands of one type, so that a wrong order gives wrong values and not an error."""
    dtype, shape = kind(draw, "int32", "int64", floats=4), draw.shape("x", (2, 1, 3, 0))
    return [
        operand(draw, f"x{number}", dtype, shape, (-4, 4), one_in=4 if number else 0)
        for number in range(draw.integer("operands", counts))
    ]


def _function(draw: Draw, name: str, code: str, like: Sequence[Tensor], results: int) -> Subgraph:
    """A subgraph whose results each depend on different arguments, or on their order."""
    arguments = [_like(each, f"{name}_x{number}") for number, each in enumerate(like)]
    weight = operand(draw, f"{name}_w", like[0].dtype, like[0].shape or (), (2, 5), one_in=ALWAYS)
    values, operators, outputs = [*arguments, weight], [], []
    for number in range(results):
        a, b = values[number % len(arguments)], values[number % len(arguments) + 1]
        if number and draw.flag(f"{name}.passes {number} through", 4) and number < len(arguments):
            outputs.append(a)
            continue
        operators.append(_binary(code, a, b, f"{name}_t{number}"))
        operators.append(_binary("SUB", weight, operators[-1].outputs[0], f"{name}_y{number}"))
        outputs.append(operators[-1].outputs[0])
    return Subgraph(arguments, operators, outputs)


def _constant_function(draw: Draw, name: str, like: Tensor) -> Subgraph:
    weight = operand(draw, f"{name}_w", like.dtype, like.shape or (), one_in=ALWAYS)
    return graph(_binary("ADD", weight, weight, f"{name}_y"))


def _results(like: Tensor, count: int, name: str = "y") -> list[Tensor]:
    return [_like(like, f"{name}{number}") for number in range(count)]


def _perhaps_twice(draw: Draw, operator: Operator, place: int, result: int = 0) -> list[Operator]:
    """Sometimes add a second call, whose input at `place` is the first call's output `result`."""
    if not draw.flag("twice", 4):
        return [operator]
    inputs = list(operator.inputs)
    inputs[place] = operator.outputs[result]
    outputs = [_like(each, f"{each.name}_again") for each in operator.outputs]
    return [operator, operator._replace(inputs=inputs, outputs=outputs)]


def _if(condition: Tensor, operands: Sequence[Tensor], ys: Sequence[Tensor], *to: int) -> Operator:
    options = table("IfOptions", thenSubgraphIndex=to[0], elseSubgraphIndex=to[1])
    return Operator("IF", [condition, *operands], ys, options)


@generates("IF")
def conditional(draw: Draw) -> Model:
    operands, count = _operands(draw, [1, 2, 2, 3]), draw.integer("results", [1, 1, 2, 3])
    truth = not draw.flag("false")
    value = [truth] if draw.flag("condition.vector", 12) else truth
    condition, first = given(draw, "condition", value, "bool", one_in=8), []
    if draw.flag("condition.computed", 4):
        level = given(draw, "level", -1 if truth else 1, "float32")
        condition = Tensor("condition", "bool", ())
        first = [Operator("LESS", [level, constant("zero", 0, "float32")], [condition])]
    if draw.flag("only a condition", 12):
        branches = [_constant_function(draw, name, operands[0]) for name in ("then", "else")]
        operator = _if(condition, [], _results(operands[0], 1), 1, 2)
        return Model([graph(*first, operator), *branches], is_optional=condition.is_constant)
    branches = [
        _function(draw, "then", "MUL", operands, count),
        _function(draw, "else", "SUB", operands, count),
    ]
    if draw.flag("nested", 5):
        arguments = [_like(each, f"outer_{each.name}") for each in operands]
        inner = constant("inner_condition", not draw.flag("inner false"), "bool")
        nested = _if(inner, arguments, _results(operands[0], count, "outer_y"), 3, 2)
        branches = [Subgraph(arguments, [nested], nested.outputs), *branches[::-1]]
    operator = _if(condition, operands, _results(operands[0], count), 1, 2)
    return Model([graph(*first, *_perhaps_twice(draw, operator, 1)), *branches])


@generates("WHILE", "STABLEHLO_WHILE")
def loop(draw: Draw) -> Model:
    """It counts up to a limit, which is a constant of the condition or is carried along."""
    counter_type = draw.choice("counter", ["int32", "int32", "int64", "float32"])
    start = draw.size("start", 0, 2, 0)
    counter = given(draw, "i", start, counter_type, one_in=3)
    limit = constant("limit", start + draw.integer("trips", [3, 2, 1, 0]), counter_type)
    carried = [limit._replace(is_constant=False)] if draw.flag("limit.carried", 3) else []
    operands = _operands(draw, [1, 1, 2, 2, 0])
    state = [counter, *operands, *carried]

    seen = [_like(each, f"cond_{each.name}") for each in state]
    goes_on = Tensor("goes_on", "bool", ())
    less = Operator("LESS", [seen[0], seen[-1] if carried else limit], [goes_on])
    cond = Subgraph(seen, [less], [goes_on])

    i, kept = _like(counter, "body_i"), [_like(each, "body_limit") for each in carried]
    count = _binary("ADD", i, constant("one", 1, counter_type), "body_next")
    work = Subgraph([], [], [])
    if operands:
        work = _function(draw, "body", "MUL", operands, len(operands))
    body = Subgraph(
        [i, *work.inputs, *kept], [count, *work.operators], [*count.outputs, *work.outputs, *kept]
    )

    is_body_first = draw.flag("body first", 4)
    options = table(
        "WhileOptions", condSubgraphIndex=1 + is_body_first, bodySubgraphIndex=2 - is_body_first
    )
    results = [_like(each, f"y{number}") for number, each in enumerate(state)]
    operator = Operator("WHILE", state, results, options)
    # With more operands, a second loop's products would overflow.
    main = graph(*_perhaps_twice(draw, operator, 1, 1) if len(operands) == 1 else [operator])
    regions = [body, cond] if is_body_first else [cond, body]
    model = Model([main, *regions], is_optional=not main.inputs)
    if draw.operator == "WHILE":
        return model
    order = comparison(draw, "LT", counter_type)
    subgraphs = [_in_stablehlo(each, order) for each in model.subgraphs]
    return model._replace(subgraphs=subgraphs, stand_in=model)


def _in_stablehlo(subgraph: Subgraph, order: Table | None = None) -> Subgraph:
    operators = []
    for each in subgraph.operators:
        options = order if each.code == "LESS" else None
        if each.code == "WHILE" and each.options:
            options = each.options._replace(kind="StablehloWhileOptions")
        operators.append(each._replace(code=_STABLEHLO[each.code], options=options))
    return subgraph._replace(operators=operators)


def _inlined(call: Operator, callee: Subgraph) -> tuple[list[Operator], list[Tensor]]:
    """The callee's operators and results, on the operands of `call`."""
    given_as = {each.name: actual for each, actual in zip(callee.inputs, call.inputs) if actual}
    prefix = call.outputs[0].name
    copy = callee.changed(
        lambda each: given_as.get(each.name) or each._replace(name=f"{prefix}_{each.name}")
    )
    return list(copy.operators), list(copy.outputs)


def _calls(draw: Draw, code: str, options: Table, results: Sequence[int]) -> Model:
    operands, count = _operands(draw, [2, 1, 2, 3]), draw.integer("results", results)
    callee = _function(draw, "callee", draw.choice("callee", ["SUB", "MUL"]), operands, count)
    call = Operator(code, operands, _results(operands[0], count), options)
    return Model([graph(*_perhaps_twice(draw, call, 0)), callee])


def _flattened(model: Model) -> Model:
    """A model of calls to its second subgraph, with each call replaced by what it runs."""
    operators: list[Operator] = []
    for each in model.main.operators:
        steps, results = _inlined(each, model.subgraphs[1])
        # A cast to the same dtype gives each result the name that the caller knows it by.
        copies = [
            Operator("CAST", [value], [output]) for value, output in zip(results, each.outputs)
        ]
        operators += steps + copies
    return Model([graph(*operators, outputs=model.main.outputs)])


@generates("CALL")
def call(draw: Draw) -> Model:
    model = _calls(draw, "CALL", table("CallOptions", subgraph=1), [1, 1, 2, 3])
    stand_in = _flattened(model)
    if draw.flag("nested", 4):
        callee = model.subgraphs[1]
        arguments = [_like(each, f"outer_x{number}") for number, each in enumerate(callee.inputs)]
        results = _results(arguments[0], len(callee.outputs), "outer_y")
        inner = Operator("CALL", arguments, results, table("CallOptions", subgraph=2))
        model = Model([model.main, Subgraph(arguments, [inner], results), callee])
    return model._replace(stand_in=stand_in)


@generates("STABLEHLO_COMPOSITE")
def composite(draw: Draw) -> Model:
    """A composite means what its decomposition does, whatever its name and attributes."""
    attributes = draw.choice("attributes", [None] * 10 + [{}, {"axis": 1}])
    options = table(
        "StableHLOCompositeOptions",
        name="example.blend",
        decompositionSubgraphIndex=1,
        # LiteRT requires the field, even if it is empty.
        compositeAttributes=[] if attributes is None else list(flexbuffers.Dumps(attributes)),
        version=draw.integer("version", [0, 1]),
    )
    model = _calls(draw, draw.operator, options, [1] * 7 + [2])
    if not draw.flag("decomposed to StableHLO"):
        return model
    return Model([model.main, _in_stablehlo(model.subgraphs[1])], stand_in=model)


@generates("STABLEHLO_CUSTOM_CALL")
def custom_call(draw: Draw) -> Model:
    """A call of XLA's Sharding, which is an identity. Other targets depend on their backend."""
    x, steps = data(draw, any_type(draw, "bool"), draw.shape("x")), StandIn()
    options = table(
        "StablehloCustomCallOptions",
        callTargetName="Sharding",
        hasSideEffect=draw.flag("side effect", 10),
        apiVersion=draw.integer("API version", [1, 2]),
    )
    if draw.flag("empty fields"):
        options.fields.update(backendConfig="", calledComputations=[], customAttributes=[])
    same = steps.add("CAST", steps.widened(x))
    return steps.model(Operator(draw.operator, [x], [result_like(x)], options), same)
