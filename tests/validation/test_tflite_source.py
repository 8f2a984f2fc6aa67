"""The TFLite source: its cases are valid, repeatable and right by the specification."""

import ast
import itertools
import os
import pickle
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

np = pytest.importorskip("numpy")
pytest.importorskip("ai_edge_litert")
tflite = pytest.importorskip("tflite")


from ai_edge_litert.interpreter import Interpreter, OpResolverType  # noqa: E402

from reviewer.worker.cases.case import NoCases  # noqa: E402
from reviewer.worker.cases.tflite import TfliteSource  # noqa: E402
from reviewer.worker.cases.tflite.cases import make_case, ordinary_case  # noqa: E402
from reviewer.worker.cases.tflite.draw import Draw, Recipe, Redraw  # noqa: E402
from reviewer.worker.cases.tflite.model import (  # noqa: E402
    Operator,
    Quantization,
    Tensor,
    model_of,
    shape_only,
)
from reviewer.worker.cases.tflite.operands import constant  # noqa: E402
from reviewer.worker.cases.tflite.oracle import content_of, solve  # noqa: E402
from reviewer.worker.cases.tflite.registry import generators  # noqa: E402
from reviewer.worker.cases.tflite.sparsity import sparse  # noqa: E402

SOURCE = TfliteSource("tflite", Path())
X = Tensor("x", "float32", (2, 3), np.arange(6, dtype="float32").reshape(2, 3) - 2)
Y = Tensor("y", "float32")


@cache
def case_of(operator, number):
    return ordinary_case(operator, number)


def cases_of(operator, count):
    return [case_of(operator, number) for number in range(count)]


def model_in(case):
    return generators()[case.recipe.operator](Draw(case.recipe))


def loaded(case):
    names = {}
    exec(case.code, names)
    return names["model"]


@pytest.mark.parametrize("operator", sorted(generators()))
def test_the_code_declares_the_inputs_and_the_true_outputs(operator):
    for case in cases_of(operator, 4):
        model = loaded(case)
        main, (example,) = model.Subgraphs(0), case.examples
        assert isinstance(model, tflite.Model)
        assert pickle.loads(pickle.dumps(case)).code == case.code
        assert "\n" not in case.summary
        ends = [main.Inputs(n) for n in range(main.InputsLength())]
        ends += [main.Outputs(n) for n in range(main.OutputsLength())]
        for place, array in zip(ends, example.inputs + example.expected, strict=True):
            tensor = main.Tensors(place)
            shape = [tensor.Shape(n) for n in range(tensor.ShapeLength())]
            if tensor.Type() == tflite.TensorType.COMPLEX64:
                assert list(array.shape) == [*shape, 2]
            elif tensor.Type() != tflite.TensorType.STRING:
                assert list(array.shape) == shape
                assert getattr(tflite.TensorType, array.dtype.name.upper()) == tensor.Type()


def test_an_operator_without_cases_has_a_reason():
    with pytest.raises(NoCases, match="no such builtin"):
        SOURCE.case("TAN", [], 0)
    with pytest.raises(NoCases, match="no generator"):
        SOURCE.case("SKIP_GRAM_2", [], 0)


def test_cases_are_the_same_in_another_process_and_order():
    script = (
        "import sys\n"
        "from reviewer.worker.cases.tflite import TfliteSource\n"
        "cases = [TfliteSource('tflite', None).case('CONV_2D', [], n) for n in (3, 2, 1)]\n"
        "print([(c.code, c.examples[0].inputs[0].tolist()) for c in cases])\n"
        "assert not {'tvm', 'torch', 'tensorflow'} & set(sys.modules)"
    )
    environment = {**os.environ, "PYTHONHASHSEED": "7"}
    root = Path(__file__).parents[2]
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, cwd=root)
    ours = [SOURCE.case("CONV_2D", [], n) for n in (3, 2, 1)]
    expected = [(each.code, each.examples[0].inputs[0].tolist()) for each in ours]
    assert ast.literal_eval(printed.decode()) == expected


@pytest.mark.parametrize("operator", ["ADD", "CONV_2D", "FULLY_CONNECTED", "AVERAGE_POOL_2D"])
def test_the_first_case_is_plain_and_the_first_dozen_differ(operator):
    first, *others = cases_of(operator, 12)
    assert {"dtype=float32", "activation=NONE", "style=plain"} <= first.traits
    assert not first.is_optional
    assert first.slack == 0
    seen = set().union(*(each.traits for each in others))
    assert {"dtype=qint8", "dtype=quint8", "activation=RELU6", "activation=RELU_N1_TO_1"} <= seen


@pytest.mark.parametrize("operator", ["ADD", "CONV_2D", "FULLY_CONNECTED", "SUM"])
def test_quantized_results_are_spread_and_do_not_saturate(operator):
    cases = [each for each in cases_of(operator, 24) if "dtype=qint8" in each.traits]
    results = [each.examples[0].expected[0] for each in cases]
    assert {each.slack for each in cases} == {1}
    assert all(each.min() > -128 and each.max() < 127 for each in results)
    assert max(np.ptp(each.astype(int)) for each in results) > 150


def test_moving_quantized_data_has_no_slack():
    cases = [each for each in cases_of("RESHAPE", 12) if "dtype=qint8" in each.traits]
    assert {each.slack for each in cases} == {0}


def test_a_fused_activation_clamps_some_results_and_leaves_others():
    wanted = {"dtype=float32", "activation=RELU6"}
    cases = [each for each in cases_of("CONV_2D", 48) if wanted <= each.traits]
    results = [each.examples[0].expected[0] for each in cases]
    assert any(each.size >= 6 for each in results)
    for result in (each for each in results if each.size >= 6):
        assert result.min() < 0.05
        assert result.max() > 5.95
        assert ((result > 0) & (result < 6)).any()


@pytest.mark.parametrize("operator", ["ADD", "CONV_2D", "DEPTHWISE_CONV_2D", "MAX_POOL_2D", "PAD"])
def test_the_optimized_kernels_give_the_same_for_the_code(operator):
    required = [each for each in cases_of(operator, 12) if not each.is_optional]
    assert len(required) >= 6
    for case in required:
        interpreter = Interpreter(
            model_content=content_of(case.code),
            experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        )
        interpreter.allocate_tensors()
        inputs, (expected,) = case.examples[0]
        for details, value in zip(interpreter.get_input_details(), inputs, strict=True):
            interpreter.set_tensor(details["index"], value)
        interpreter.invoke()
        actual = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4 + case.slack)


def transposed_convolution(shape, w, x, bias=0, *, padding, fusedActivationFunction=None, **steps):
    """Each input pixel adds its window to the output, whose margins are then cut off."""
    axes = "DHW"[5 - x.ndim :]
    w = w if x.ndim == 5 else np.moveaxis(w, 0, -2)
    strides = np.array([steps[f"stride{axis}"] for axis in axes])
    dilations = np.array([steps.get(f"dilation{axis}Factor", 1) for axis in axes])
    covered = (np.array(x.shape[1:-1]) - 1) * strides + (np.array(w.shape[:-2]) - 1) * dilations + 1
    margins = np.maximum(covered - shape[1:-1], 0) // 2
    y = np.zeros(shape) + (0 if bias is None else bias)
    for pixel, tap in itertools.product(np.ndindex(x.shape[1:-1]), np.ndindex(w.shape[:-2])):
        place = pixel * strides + tap * dilations - margins
        if (place >= 0).all() and (place < shape[1:-1]).all():
            y[(slice(None), *place)] += x[(slice(None), *pixel)] @ w[tap].T
    bounds = {"RELU": (0, None), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1)}
    return y.clip(*bounds.get(getattr(fusedActivationFunction, "member", ""), (-np.inf, None)))


def scattered(indices, updates, shape):
    y = np.zeros(shape, updates.dtype)
    np.add.at(y, tuple(np.moveaxis(indices, -1, 0)), updates)
    return y


def densified(indices, shape, values, default, validateIndices):
    y = np.full(shape, default)
    y[tuple(indices.reshape(-1, len(shape)).T)] = values
    return y


def gathered(x, indices, axis, batchDims):
    if not batchDims:
        return np.take(x, indices, axis)
    pairs = zip(x, indices, strict=True)
    return np.stack([gathered(*pair, axis % x.ndim - 1, batchDims - 1) for pair in pairs])


def with_diagonal(x, diagonal):
    y, places = x.copy(), np.arange(diagonal.shape[-1])
    y[..., places, places] = diagonal
    return y


def space_to_batch(x, blocks, paddings):
    padded = np.pad(x, [(0, 0), *paddings, (0, 0)])
    phases = [map(slice, phase, [None] * len(blocks), blocks) for phase in np.ndindex(*blocks)]
    return np.concatenate([padded[(slice(None), *each)] for each in phases])


def batch_to_space(x, blocks, crops):
    parts = np.split(x, blocks.prod())
    y = np.zeros([len(parts[0]), *(x.shape[1:-1] * blocks), x.shape[-1]], x.dtype)
    for phase, part in zip(np.ndindex(*blocks), parts, strict=True):
        y[(slice(None), *map(slice, phase, [None] * len(blocks), blocks))] = part
    return y[(slice(None), *(slice(first, -last or None) for first, last in crops))]


def accumulated(x, axis, exclusive, reverse):
    turn = (lambda each: np.flip(each, axis)) if reverse else (lambda each: each)
    return turn(np.cumsum(turn(x), axis)) - x * exclusive


def multiplied(a, b, adjX, adjY):
    return (a.swapaxes(-1, -2) if adjX else a) @ (b.swapaxes(-1, -2) if adjY else b)


def selected(condition, a, b):
    return np.where(condition.reshape(condition.shape + (1,) * (a.ndim - condition.ndim)), a, b)


# Agreement with TVM vouches for the other operators' results. It cannot for these.
SPECIFICATIONS = {
    "BATCH_MATMUL": multiplied,
    "BATCH_TO_SPACE_ND": batch_to_space,
    "BUCKETIZE": lambda x, boundaries: np.searchsorted(boundaries, x, "right"),
    "CONV_3D_TRANSPOSE": transposed_convolution,
    "CUMSUM": accumulated,
    "EMBEDDING_LOOKUP": lambda ids, table: table[ids],
    "GATHER": gathered,
    "GATHER_ND": lambda x, indices: x[tuple(np.moveaxis(indices, -1, 0))],
    "MATRIX_DIAG": lambda x: x[..., None] * np.eye(x.shape[-1]),
    "MATRIX_SET_DIAG": with_diagonal,
    "MIRROR_PAD": lambda x, paddings, mode: np.pad(x, paddings, mode.member.lower()),
    "REVERSE_V2": np.flip,
    "SCATTER_ND": scattered,
    "SELECT": selected,
    "SPACE_TO_BATCH_ND": space_to_batch,
    "SPARSE_TO_DENSE": densified,
    "TRANSPOSE_CONV": transposed_convolution,
    "WHERE": np.argwhere,
}


@pytest.mark.parametrize("operator", SPECIFICATIONS)
def test_results_follow_the_specification(operator):
    checked = 0
    for case in cases_of(operator, 24):
        main = model_in(case).main
        if main.operators[1:] or any(each.quantization for each in main.tensors):
            continue
        (call,) = main.operators
        operands = [each and each.value for each in call.inputs]
        right = SPECIFICATIONS[operator](*operands, **(call.options.fields if call.options else {}))
        (result,) = case.examples[0].expected
        assert result.shape == np.shape(right), case.summary
        np.testing.assert_allclose(result, right, rtol=1e-4, atol=1e-4, err_msg=case.summary)
        checked += 1
    assert checked >= 6


@pytest.mark.parametrize("operator", ["CONV_2D", "STRIDED_SLICE", "MUL", "FILL", "SPLIT_V"])
def test_simpler_cases_are_smaller_and_stay_required(operator):
    for case in cases_of(operator, 4)[1:]:
        simpler = list(SOURCE.simpler(case))
        assert simpler
        assert all(each.size < case.size for each in simpler)
        assert all(each.is_optional <= case.is_optional for each in simpler)


def test_simplifying_keeps_what_a_failure_needs_and_drops_the_rest():
    needed = {"padding=SAME", "dtype=qint8"}
    case = next(each for each in cases_of("CONV_2D", 24) if needed <= each.traits)
    while found := next((each for each in SOURCE.simpler(case) if needed <= each.traits), None):
        case = found
    assert {"activation=NONE", "style=plain", "kernel H=1", "dilated=False"} <= case.traits
    assert case.examples[0].inputs[0].size == 1


@pytest.mark.parametrize("number", range(12))
def test_a_sparse_constant_densifies_to_its_pruned_values(number):
    dense = constant("w", np.arange(1, 25).reshape(4, 3, 2), "float32")
    stored = sparse(Draw(Recipe("DENSIFY", number)), dense)
    w = Tensor("w", "float32")
    (result,) = solve(
        model_of(Operator("DENSIFY", [stored], [w]), Operator("ABS", [w], [Y]))
    ).outputs
    assert np.count_nonzero(result) == np.count_nonzero(stored.value) > 0
    np.testing.assert_array_equal(result[result != 0], dense.value[result != 0])


def test_a_stand_in_gives_the_results_of_an_operator_without_a_kernel():
    model = model_of(Operator("STABLEHLO_NEGATE", [X], [Y]))
    solved = solve(model._replace(stand_in=model_of(Operator("NEG", [X], [Y]))))
    np.testing.assert_array_equal(solved.outputs[0], -X.value)
    assert 'tensor("y", "float32", [2, 3])' in solved.code
    assert "STABLEHLO_NEGATE" in solved.code


def test_an_output_can_be_checked_for_its_shape_only():
    model = model_of(Operator("NEG", [X], [Y]), shape_only(Y))
    np.testing.assert_array_equal(solve(model).outputs, np.zeros((1, 2, 3)))


def test_a_model_without_a_result_to_trust_is_redrawn():
    negated = model_of(Operator("NEG", [X], [Y]))
    with pytest.raises(Redraw, match="departs from the specification"):
        solve(negated._replace(specified=[X.value]))
    with pytest.raises(Redraw, match="not as declared"):
        solve(model_of(Operator("NEG", [X], [Y._replace(shape=(3, 2))])))
    with pytest.raises(Redraw, match="LiteRT rejects it"):
        solve(model_of(Operator("LOGICAL_NOT", [X], [Y])))


def test_a_quantized_kernel_that_strays_from_the_float_one_is_not_trusted():
    # This kernel fills with a stored zero, which here stands for another number.
    quantization = Quantization((0.5,), (20,))
    x = Tensor("x", "int8", (2,), np.array([1, 2], "int8"), quantization=quantization)
    y = Tensor("y", "int8", quantization=quantization)
    with pytest.raises(Redraw, match="too far from the float kernel's"):
        solve(model_of(Operator("MATRIX_DIAG", [x], [y])))


def test_select_of_one_element_keeps_its_operands_shape():
    recipe = case_of("SELECT", 0).recipe
    picks = make_case(recipe).draw.picks
    sizes = {name: each.plainer[0] for name, each in picks.items() if each.is_size and each.plainer}
    ((inputs, (output,)),) = make_case(
        recipe._replace(choices={**recipe.choices, **sizes})
    ).case.examples
    assert output.size == 1 and output.shape == inputs[-1].shape != ()


def test_a_maximum_that_starts_at_infinity_is_required():
    cases = [each for each in cases_of("STABLEHLO_REDUCE_WINDOW", 8) if "inf" in each.code]
    assert cases and not any(each.is_optional for each in cases)


def test_an_if_may_have_only_its_condition():
    operators = [model_in(each).main.operators[-1] for each in cases_of("IF", 40)]
    assert {len(each.inputs) for each in operators} == {1, 2, 3, 4}
