"""The TFLite source's large, long and composed cases show what they are for, and are right."""

import math
from functools import cache
from itertools import islice
from pathlib import Path
from unittest.mock import Mock

import pytest

np = pytest.importorskip("numpy")
pytest.importorskip("ai_edge_litert")
pytest.importorskip("tflite")

from reviewer.worker import artifacts, results  # noqa: E402
from reviewer.worker.backends import Compiled  # noqa: E402
from reviewer.worker.cases.long_axes import LENGTHS, MAX_LITERAL_ELEMENTS, formula_of  # noqa: E402
from reviewer.worker.cases.tflite import TfliteSource, graphs  # noqa: E402
from reviewer.worker.cases.tflite.building import build  # noqa: E402
from reviewer.worker.cases.tflite.draw import Recipe, Redraw  # noqa: E402
from reviewer.worker.cases.tflite.options import options_of  # noqa: E402
from reviewer.worker.compare import compare  # noqa: E402
from reviewer.worker.protocol import CPU  # noqa: E402

pytestmark = pytest.mark.slow

SOURCE = TfliteSource("tflite", Path())
AUDITED = 20


@cache
def planned(operator, count=100):
    cases = (SOURCE.case(operator, [], number) for number in range(count))
    found = [each for each in cases if each.is_planned]
    assert found
    return found


def having(feature, operator, count=100):
    cases = [each for each in planned(operator, count) if feature in each.features]
    assert cases
    return cases


def graph_of(case):
    return build(case.recipe)[1].model.main


def faults(case, outputs):
    ((inputs, expected),) = case.examples
    return compare(expected, outputs, 0, inputs, 3, case.slack, (), case.roundings).faults


@pytest.mark.parametrize(
    ("rounding", "is_wrong"),
    [
        (np.floor, True),
        (np.ceil, True),
        (np.trunc, True),
        (np.rint, False),
        (lambda v: np.floor(v + 0.5), False),
        (lambda v: np.ceil(v - 0.5), False),
    ],
)
def test_an_audit_tells_rounding_to_nearest_from_a_bias(rounding, is_wrong):
    (case,) = having("quantized", "AVERAGE_POOL_2D", AUDITED)
    (x,), (y,) = case.examples[0]
    means = x[0, : 2 * y.size, :2, 0].reshape(-1, 4).mean(1).reshape(y.shape)
    assert bool(faults(case, [rounding(means).astype(y.dtype)])) == is_wrong


@pytest.mark.parametrize(
    ("operator", "function"),
    [("ADD", np.add), ("MUL", np.multiply), ("FLOOR_DIV", np.floor_divide), ("LESS", np.less)],
)
def test_large_integers_do_not_overflow(operator, function):
    cases = [each for each in having("large values", operator) if "integers" in each.features]
    largest = 0
    for case in cases:
        a, b = (each.value.astype(object) for each in graph_of(case).operators[0].inputs)
        assert function(a, b).tolist() == case.examples[0].expected[0].tolist()
        largest = max(largest, abs(a).max())
        assert not case.is_optional
    assert largest > (2**24 if operator == "FLOOR_DIV" else 2**53)


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


IN_FLOAT64 = {
    "ELU": lambda x: np.where(x > 0, x, np.expm1(np.minimum(x, 0))),
    "GELU": lambda x: x * np.vectorize(math.erfc)(-x / 2**0.5) / 2,
    "HARD_SWISH": lambda x: x * np.clip(x + 3, 0, 6) / 6,
    "L2_NORMALIZATION": lambda x: x / np.linalg.norm(x, axis=-1, keepdims=True),
    "LOGISTIC": lambda x: np.exp(-np.logaddexp(0, -x)),
    "SOFTMAX": softmax,
    "TANH": np.tanh,
}


@pytest.mark.parametrize("operator", IN_FLOAT64)
def test_no_naive_result_of_large_floats_passes_for_the_right_one(operator):
    for case in having("large values", operator, 33):
        (x,), (y,) = case.examples[0]
        right = IN_FLOAT64[operator](x.astype("float64")).astype("float32")
        assert not compare([y], [right], 0, [x]).faults, case.recipe.choices


@pytest.mark.parametrize(
    ("operator", "dtype", "magnitude", "reason"),
    [
        ("MUL", "int64", 32, "overflows"),
        ("L2_NORMALIZATION", "float32", "vast", "own formula overflows"),
        ("SIN", "float32", "vast", "last digits"),
        ("EXP", "float32", "far above zero", "beyond the range"),
    ],
)
def test_an_ill_conditioned_case_is_not_made(operator, dtype, magnitude, reason):
    with pytest.raises(Redraw, match=reason):
        build(Recipe(operator, 1, choices={"dtype": dtype, "large values": (magnitude, False)}))


def test_a_size_spans_the_long_axis():
    (case,) = having("long span", "SLICE")
    assert max(case.examples[0].expected[0].shape) > 2**16


def test_bools_are_tried_only_where_the_kernel_takes_them():
    (case,) = having("bools", "PAD", AUDITED)
    assert case.examples[0].expected[0].dtype == bool
    # The second kernel writes floats past the end of its result.
    for operator in ("ADD", "MATRIX_DIAG"):
        assert not any("bools" in each.features for each in planned(operator, AUDITED))


@pytest.mark.parametrize(
    "operator",
    ["GATHER", "GATHER_ND", "EMBEDDING_LOOKUP", "ARG_MAX", "TOPK_V2", "SLICE", "ONE_HOT", "WHERE"],
)
def test_an_audit_has_an_index_past_16_bits(operator):
    largest = 0
    for case in having("long axis", operator, AUDITED):
        ((inputs, expected),) = case.examples
        assert len(case.code) < 3000
        assert all(each.size <= MAX_LITERAL_ELEMENTS or formula_of(each) for each in inputs)
        operands = [each.value for each in graph_of(case).tensors if each.name != "depth"]
        indices = [e for e in (*operands, *expected) if e is not None and e.dtype.kind == "i"]
        largest = max(largest, *(each.max() for each in indices))
    assert largest >= 2**16


def test_a_result_does_not_grow_with_the_square_of_a_long_axis():
    for case in having("long axis", "MATRIX_DIAG", AUDITED):
        assert case.examples[0].expected[0].size <= 4 * LENGTHS[-1]


def test_the_second_node_has_the_usual_options_and_the_same_input():
    first, second = graph_of(having("several nodes", "LEAKY_RELU", AUDITED)[0]).operators
    assert first.options.fields["alpha"] != second.options.fields["alpha"] == 0.2
    assert first.inputs[0].name == second.inputs[0].name


@pytest.mark.parametrize(("form", "tensors"), [(graphs.OTHER_INPUT, 1), (graphs.ONE_BUFFER, 2)])
def test_two_nodes_share_their_weights(form, tensors):
    case = next(each for each in planned("CONV_2D") if f"several nodes={form}" in each.traits)
    names = {}
    exec(case.code, names)
    weights = {each.inputs[1] for each in names["operators"]}
    assert len(weights) == tensors
    assert len({names["tensors"][each].buffer for each in weights}) == 1
    assert not np.array_equal(*case.examples[0].expected)


def test_each_parameter_is_computed_from_a_shape_in_a_required_case():
    cases = having("computed operand", "SLICE")
    assert {each.recipe.choices["computed operand"][0] for each in cases} == {"begin", "size"}
    codes = {operator.code for each in cases for operator in graph_of(each).operators}
    assert codes >= {"SHAPE", "STRIDED_SLICE", "PACK", "CONCATENATION", "CAST"}
    assert all("shapeSignature=[-1" in each.code and not each.is_optional for each in cases)


@pytest.mark.parametrize("context", ["constant", "empty input"])
@pytest.mark.parametrize("operator", ["AVERAGE_POOL_2D", "BATCH_MATMUL", "CUMSUM"])
def test_each_value_of_each_option_meets_each_context(operator, context):
    met = set().union(*(each.traits for each in having(context, operator)))
    options = options_of(operator)
    assert options and "dtype" not in options
    assert met >= {f"{name}={value}" for name, each in options.items() for value in each.values}


@pytest.mark.parametrize("operator", ["GATHER", "CONV_2D"])
def test_an_early_step_removes_each_feature(operator):
    assert not SOURCE.case(operator, [], 0).features
    cases = [SOURCE.case(operator, [], number) for number in range(1, 13)]
    assert len(set().union(*(each.features for each in cases))) >= 5
    for case in cases:
        simpler = list(islice(SOURCE.simpler(case), 12))
        for feature in case.features:
            assert any(feature not in each.features for each in simpler), (feature, case.summary)


def test_shrinking_keeps_the_shortest_axis_that_a_failure_needs():
    def has_far_index(case):
        return case.examples[0].inputs[-1].max() > 127

    case = having("long axis", "GATHER", AUDITED)[0]
    while found := next(filter(has_far_index, SOURCE.simpler(case)), None):
        case = found
    assert case.examples[0].inputs[0].size == LENGTHS[0]
    assert case.features == {"long axis"}


def test_hard_kinds_recur_among_later_numbers():
    cases = [SOURCE.case("SUM", [], number) for number in range(100, 220)]
    assert not any(each.is_planned for each in cases)
    assert {"large values", "long axis", "several nodes"} <= {f for e in cases for f in e.features}


@pytest.mark.parametrize("operator", ["MUL", "L2_POOL_2D"])
def test_a_result_that_the_kernel_clamped_to_the_largest_float_is_not_trusted(operator):
    for case in having("large values", operator, 33):
        assert np.abs(case.examples[0].expected[0]).max() < 1e38


def test_boxes_are_not_built_from_large_values():
    assert not any("large values" in e.features for e in planned("NON_MAX_SUPPRESSION_V4", 33))


def test_a_bias_is_reported_with_a_script_that_rounding_mends(tree):
    file = "tflite/tflite_frontend.py"
    pool = 'relax.op.nn.avg_pool2d(relax.op.astype(in_expr, "float32"), **params)'
    tree.replace(file, "relax.op.nn.avg_pool2d(out, **params)", f"relax.op.round({pool})")
    tree.commit()
    tree.replace(file, f"round({pool})", f"floor({pool})")
    report = tree.validate("--model=changed", "--budget=20", "--jobs=1", "--reproducers=scripts")
    assert report["status"] == 1
    assert "is rounded down and not to nearest" in str(report)
    (script,) = (tree.root / "scripts").glob("*average_pool*")
    assert not tree.passes(script.read_text())
    tree.replace(file, f"floor({pool})", f"round({pool})")
    assert tree.passes(script.read_text())


def test_a_kept_case_still_shows_its_bias(tmp_path, monkeypatch):
    (case,) = having("quantized", "AVERAGE_POOL_2D", AUDITED)
    too_low = case.examples[0].expected[0] - 1
    backend = Mock()
    monkeypatch.setitem(artifacts.BACKENDS, "relax", backend)
    monkeypatch.setattr(results, "flatten_outputs", lambda _: [too_low])
    artifacts.save(tmp_path, "relax", Compiled(None, None, []), case, CPU)
    (mismatch,) = artifacts.run(tmp_path).mismatches
    assert "rounded down" in mismatch.text and not mismatch.is_marginal
