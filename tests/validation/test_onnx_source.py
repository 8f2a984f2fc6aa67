"""The generated ONNX cases are valid, repeatable and varied, and their results are right."""

from __future__ import annotations

import pickle
import subprocess
import sys
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

import pytest

np = pytest.importorskip("numpy")
onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")

from reviewer.worker.cases.case import Case, NoCases, NoOracle  # noqa: E402
from reviewer.worker.cases.long_axes import LENGTHS, formula_of  # noqa: E402
from reviewer.worker.cases.onnx import OnnxSource, oracle  # noqa: E402
from reviewer.worker.cases.onnx.cases import make_case  # noqa: E402
from reviewer.worker.cases.onnx.contexts import inside_if  # noqa: E402
from reviewer.worker.cases.onnx.operands import data_keys  # noqa: E402
from reviewer.worker.cases.onnx.recipe import CONSTANTS, FROM_SHAPE, Operand, Recipe  # noqa: E402

SOURCE = OnnxSource("onnx", Path())


@cache
def cases(operator: str, count: int, opsets: tuple[int, ...] = ()) -> list[Case]:
    return [SOURCE.case(operator, opsets, number) for number in range(count)]


def model_of(case: Case) -> Any:
    names: dict[str, Any] = {}
    exec(case.code, names)
    return names["model"]


def node(operator: str, opset: int, operands: dict[str, Any], **attributes: Any) -> Recipe:
    given = {name: Operand(np.asarray(value)) for name, value in operands.items()}
    return Recipe(operator, opset, given, attributes)


@pytest.mark.parametrize(
    "operator",
    ["Add", "Conv", "ScatterND", "Split", "Constant", "SequenceAt", "BiasGelu", "Upsample", "If"],
)
def test_the_inputs_fit_a_valid_model(operator: str) -> None:
    for case in cases(operator, 30):
        model = model_of(case)
        if "unknown rank" not in case.summary:
            onnx.checker.check_model(model, full_check=True)
        assert pickle.loads(pickle.dumps(case)).code == case.code
        assert operator in case.summary
        for example in case.examples:
            declared = [each.type.tensor_type.elem_type for each in model.graph.input]
            fed = [onnx.helper.np_dtype_to_tensor_dtype(each.dtype) for each in example.inputs]
            assert fed == declared


def test_a_case_is_the_same_in_another_process_and_order() -> None:
    script = (
        "import pickle, sys\n"
        "from reviewer.worker.cases.onnx import OnnxSource\n"
        "made = [OnnxSource('onnx', None).case('Conv', (), n) for n in range(29, 19, -1)]\n"
        "sys.stdout.buffer.write(pickle.dumps(made))"
    )
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    for theirs, ours in zip(pickle.loads(output)[::-1], cases("Conv", 30)[20:], strict=True):
        assert theirs.code == ours.code
        np.testing.assert_equal(theirs.examples, ours.examples)


def test_the_first_cases_cover_the_main_contexts() -> None:
    traits = set().union(*(each.traits for each in cases("Slice", 13)))
    assert {"constant=True", "keep_params=True", "schema=1", "starts.origin=input"} <= traits
    assert traits & {"branch=then", "branch=else", "branch=nested"}
    assert any(len(each.examples) == 2 for each in cases("Slice", 13))


def test_a_backward_slice_may_select_nothing() -> None:
    assert any(
        min(each.recipe.get("steps", [1]), default=1) < 0
        and not each.examples[0].expected[0].size
        and not each.is_optional
        for each in cases("Slice", 150)
    )


def test_a_last_input_is_left_out_in_both_ways() -> None:
    nodes = [node for each in cases("ReduceSum", 150, (13,)) for node in model_of(each).graph.node]
    rests = {tuple(each.input[1:]) for each in nodes if each.op_type == "ReduceSum"}
    assert {(), ("",), ("axes",)} <= rests


def test_an_operand_may_be_computed_inside_a_branch() -> None:
    plain = node("Relu", 14, {"X": np.float32([-1, 2])})
    models = [model_of(make_case(inside_if(plain, Random(seed)))) for seed in range(10)]
    branches = [each.g for model in models for each in model.graph.node[-1].attribute]
    bodies = {tuple(each.op_type for each in branch.node) for branch in branches}
    assert {("Neg", "Relu"), ("Relu",)} <= bodies


def test_operands_move_with_the_opset() -> None:
    resizes = cases("Resize", 20, (10,))
    assert {each.recipe.opset for each in resizes} == {10}
    assert all(list(each.recipe.operands) == ["X", "scales"] for each in resizes)
    assert not all(each.is_optional for each in resizes)
    assert all("axes" in each.recipe.attributes for each in cases("Unsqueeze", 10, (11, 12)))


def test_each_choice_that_the_opset_has_is_drawn() -> None:
    def modes(opset: int) -> set[str]:
        return {each.recipe.get("mode") for each in cases("Pad", 60, (opset,))}

    assert modes(18) == {"constant", "edge", "reflect"}
    assert modes(19) == {"constant", "edge", "reflect", "wrap"}


def test_only_optional_cases_have_non_finite_values() -> None:
    def is_finite(case: Case) -> bool:
        arrays = [array for each in case.examples for array in each.inputs + each.expected]
        return all(np.isfinite(each).all() for each in arrays)

    assert {each.is_optional for each in cases("Log", 80) if not is_finite(each)} == {True}


def test_roi_align_need_not_take_a_maximum_as_the_oracles_do() -> None:
    drawn = cases("RoiAlign", 30)
    assert {each.recipe.get("mode") for each in drawn} == {"avg", "max"}
    assert {each.recipe.get("mode") for each in drawn if not each.is_optional} == {"avg"}


@pytest.mark.parametrize(("width", "is_optional"), [(4, False), (2, True)])
def test_a_scale_that_gives_a_fractional_length_is_optional(width: int, is_optional: bool) -> None:
    operands = {"X": np.ones((1, 1, 3, width), "float32"), "scales": np.float32([1.25, 2])}
    assert make_case(node("Resize", 18, operands, axes=[3, 2])).is_optional == is_optional


def test_most_cases_with_scales_can_be_judged() -> None:
    scaled = [each for each in cases("Resize", 200, (19,))[120:] if each.recipe.has("scales")]
    judged = [each.recipe.get("scales") for each in scaled if not each.is_optional]
    assert len(judged) > 0.5 * len(scaled)
    assert any((scales % 1).any() for scales in map(np.asarray, judged))


def test_softmax_flattens_before_opset_13() -> None:
    case = make_case(node("Softmax", 11, {"input": np.zeros((1, 2, 2), "float32")}))
    np.testing.assert_allclose(case.examples[0].expected[0], 0.25)


def test_a_dtype_that_onnx_runtime_lacks_has_a_result() -> None:
    case = make_case(node("Relu", 14, {"X": np.int16([-3, 2])}))
    np.testing.assert_array_equal(case.examples[0].expected[0], np.int16([0, 2]), strict=True)


@pytest.mark.parametrize(
    "recipe",
    [
        node("Add", 14, {"A": np.int8([127]), "B": np.int8([1])}),
        node("Div", 14, {"A": np.int32([1]), "B": np.int32([0])}),
        node("Cast", 13, {"input": np.float32([-1])}, to=2),
        node("Sqrt", 13, {"X": np.float32([-1])}),
        node("TopK", 11, {"X": np.float32([1, 2]), "K": [2]}, sorted=0),
        node("ScatterElements", 13, {"data": [0, 0], "indices": [1, -1], "updates": [1, 2]}),
        node("Gather", 13, {"data": [1, 2], "indices": [2]}),
        node("Shrink", 9, {"input": np.int32([4])}, bias=1.5),
        node("Gather", 9, {"data": [1, 2], "indices": [-1]}),
    ],
    ids=lambda recipe: recipe.operator,
)
def test_what_is_unspecified_has_no_oracle(recipe: Recipe) -> None:
    with pytest.raises(NoOracle):
        make_case(recipe)


def test_the_oracles_must_agree(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(oracle, "run_reference", lambda *_: [np.float32([2.001])])
    with pytest.raises(NoOracle, match="disagree"):
        make_case(node("Relu", 14, {"X": np.float32([2])}))


@pytest.mark.parametrize(
    ("operator", "opsets", "reason"),
    [("NoSuchOperator", (), "schema"), ("Gelu", (9,), "opsets"), ("RandomNormalLike", (), "test")],
)
def test_the_lack_of_cases_has_a_reason(operator: str, opsets: tuple[int], reason: str) -> None:
    with pytest.raises(NoCases, match=reason):
        SOURCE.case(operator, opsets, 0)


@pytest.mark.parametrize("operator", ["Add", "Conv", "ScatterND", "Split"])
def test_shrinking_ends_at_a_plain_small_case(operator: str) -> None:
    for case in cases(operator, 30)[::5]:
        while smaller := next(SOURCE.simpler(case), None):
            assert smaller.size < case.size
            case = smaller
        assert {"branch=none", "consumer=none", "keep_params=False"} <= case.traits
        assert len(case.examples) == 1
        assert all(each.size <= 30 for each in case.examples[0].inputs)


def planned(operator: str) -> list[Case]:
    return [each for each in cases(operator, 130) if each.is_planned]


@pytest.mark.parametrize(
    ("operator", "name", "values"),
    [
        ("MaxPool", "auto_pad", {"SAME_UPPER", "SAME_LOWER", "VALID"}),
        ("MaxPool", "ceil_mode", {0, 1}),
        ("DepthToSpace", "mode", {"DCR", "CRD"}),
        ("ScatterElements", "reduction", {"none", "add", "mul", "max", "min"}),
    ],
)
def test_each_value_meets_each_context(operator: str, name: str, values: set[Any]) -> None:
    contexts = {
        "symbolic": lambda operand: operand.symbolic,
        "constant": lambda operand: operand.origin in CONSTANTS,
        "empty": lambda operand: not operand.value.size,
    }
    met = {
        (each.recipe.get(name), context)
        for each in planned(operator)
        for context, holds in contexts.items()
        if any(holds(each.recipe.operands[key]) for key in data_keys(each.recipe))
    }
    assert met >= {(value, context) for value in values for context in contexts}


@pytest.mark.parametrize("operator", ["Gather", "GatherElements", "ScatterND", "ArgMax", "OneHot"])
@pytest.mark.parametrize("length", LENGTHS)
def test_an_index_reaches_the_far_end(operator: str, length: int) -> None:
    reached = []
    for case in (each for each in planned(operator) if each.recipe.length == length):
        inputs, expected = case.examples[0]
        assert len(case.code) < 20_000
        assert all(each.size <= 1000 or formula_of(each) for each in inputs)
        indices = case.recipe.get("indices", expected[0])
        reached.append(np.max(indices) >= length - 7 and not case.is_optional)
    assert any(reached)


@pytest.mark.parametrize("operator", ["Add", "Range", "ConstantOfShape", "ReduceMax"])
@pytest.mark.parametrize("bits", [32, 53])
def test_integers_go_past(operator: str, bits: int) -> None:
    results = [each.examples[0].expected[0] for each in planned(operator) if not each.is_optional]
    largest = [int(np.abs(e).max(initial=0)) for e in results if e.dtype.kind in "iu"]
    assert any(2**bits < each < 2 ** (bits + 7) for each in largest)


@pytest.mark.parametrize(
    "recipe",
    [
        # Its neighbours have quite other sines.
        node("Sin", 13, {"input": np.float32([3e21])})._replace(values="vast"),
        # Both oracles subtract 1 from the exponential, and lose the digits.
        node("Selu", 22, {"X": np.float32([-3e-7])})._replace(values="tiny"),
        node("Sub", 14, {"A": np.float32([400.25]), "B": np.float32([400.125])})._replace(
            values="close together"
        ),
        node("Mul", 14, {"A": [2**32 + 1], "B": [2**32 + 1]})._replace(values="large integer"),
    ],
    ids=lambda recipe: recipe.operator,
)
def test_what_is_ill_conditioned_has_no_oracle(recipe: Recipe) -> None:
    with pytest.raises(NoOracle):
        make_case(recipe)


def test_each_operand_comes_from_shape_in_a_required_case() -> None:
    found = {
        (key, bool(operand.symbolic))
        for case in planned("Range")
        for key, operand in case.recipe.operands.items()
        if operand.origin in FROM_SHAPE and not case.is_optional
    }
    assert {key for key, _ in found} == {"start", "limit", "delta"}
    assert {is_symbolic for _, is_symbolic in found} == {False, True}
    origins = {
        e.origin for case in planned("Reshape") for e in [*case.recipe.operands.values()][1:]
    }
    assert origins >= set(FROM_SHAPE)
    assert any("shape={} from Shape" in each.summary for each in planned("Reshape"))


def test_a_grouped_convolution_meets_a_symbolic_size_and_constants() -> None:
    grouped = [each.recipe for each in planned("Conv") if each.recipe.get("group", 1) > 1]
    assert any(each.operands["X"].symbolic for each in grouped)
    assert any(each.operands["W"].origin in CONSTANTS for each in grouped)


def test_two_nodes_differ_in_an_argument_that_needs_other_operands() -> None:
    graphs = [model_of(each).graph for each in planned("Conv") if each.recipe.twin]
    groups = [
        [e.i for n in graph.node for e in n.attribute if e.name == "group"] for graph in graphs
    ]
    assert any(len({*each, *[1] * (2 - len(each))}) == 2 for each in groups)


def test_two_nodes_share_their_weights() -> None:
    graphs = [model_of(each).graph for each in planned("Conv") if each.recipe.twin]
    pairs = [[e.input for e in graph.node if e.op_type == "Conv"] for graph in graphs]
    assert any(one[0] != other[0] and one[1] == other[1] for one, other in pairs)
