import numpy as np
import pytest

from reviewer.worker.arrays import load_arrays, save_arrays
from reviewer.worker.cases.models.evidence import right_outputs, why_no_evidence
from reviewer.worker.compare import compare

NUMBERS = np.random.default_rng(0).standard_normal(64).astype("float32")


def detections():
    boxes = np.array([[0, 0, 50, 50], [5, 5, 50, 50], [60, 60, 100, 90]], "float32")
    masks = np.random.default_rng(0).random((3, 1, 4, 4), "float32")
    return [boxes, np.array([0.9, 0.8, 0.7], "float32"), np.array([1, 1, 2]), masks]


def test_order_and_rounding_do_not_matter():
    boxes, scores, labels, masks = (each[::-1] for each in detections())
    result = compare(detections(), [boxes + 1e-4, scores, labels, masks], 4)
    assert result.difference is None
    assert result.error == pytest.approx(1e-4, rel=0.1)


@pytest.mark.parametrize(
    ("part", "change", "difference"),
    [
        (0, 0.1, "4 of 12 values of boxes differ"),
        (0, 40, "1 of 3 detections have no match"),
        (0, np.nan, "1 of 3 detections have no match"),
        (1, 0.01, "1 of 3 values of scores differ"),
        (2, 1, "1 of 3 detections have no match"),
        (3, 0.01, "16 of 48 values of masks differ"),
        (3, np.nan, "16 of 48 values of masks differ or are not finite"),
    ],
)
def test_one_wrong_detection_is_a_difference(part, change, difference):
    actual = detections()
    actual[part][2] += change
    assert compare(detections(), actual, 4).difference == difference


@pytest.mark.parametrize("kept", [[], [0, 1], [0, 1, 2, 2]])
def test_missing_and_repeated_detections_are_differences(kept):
    assert "have no match" in compare(detections(), [e[kept] for e in detections()], 4).difference


def test_tensors_must_have_the_same_shape_and_integers_the_same_value():
    large = np.array([10**6, 1])
    assert compare([large], [large + np.array([1, 0])], 0).error == 1
    assert compare([large], [large + np.array([1, 0])], 0).difference
    assert "shape" in compare([large], [large[None]], 0).difference
    assert "2 outputs, not 1" in compare([large], [large, large], 0).difference
    special = np.array([np.inf, np.nan, 1.0])
    assert compare([special], [special.copy()], 0).difference is None


def test_a_dtype_is_a_fault_of_its_own_and_hides_no_other():
    boxes, scores, labels, masks = detections()
    result = compare(detections(), [boxes, scores, labels.astype("int32"), masks + 1], 4)
    assert [each.text for each in result.faults] == [
        "48 of 48 values of masks differ",
        "the dtype of labels is int32, not int64",
    ]


@pytest.mark.parametrize(
    ("expected", "actual"),
    [
        (np.array([2**62, 1]), np.array([2**62 + 1, 1])),
        (np.array([2**64 - 1], "uint64"), np.array([2**64 - 2], "uint64")),
        (np.array([-(2**63)]), np.array([0])),
        (np.array([True, False]), np.array([True, True])),
        (np.array([1 + 1j], "complex64"), np.array([1 - 1j], "complex64")),
        (np.array([np.inf, 1]), np.array([-np.inf, 1])),
        (np.array([np.inf, 1]), np.array([1e308, 1])),
        (np.array([np.nan, 1]), np.array([0.0, 1])),
        (np.array([1e308, 1]), np.array([-1e308, 1])),
        (NUMBERS * 1e-9, NUMBERS * 1.01e-9),
        (np.zeros(64, "float32"), NUMBERS * 1e-3),
    ],
)
def test_values_that_differ(expected, actual):
    (fault,) = compare([expected], [actual], 0).faults
    assert fault.aspect == "values"
    assert compare([expected], [expected.copy()], 0) == ([], 0)


@pytest.mark.parametrize("masked", [1, 32, 63])
@pytest.mark.parametrize("mask", [-100, -1e4, -1e9, np.finfo("float32").min, -np.inf])
@pytest.mark.parametrize("rest", [NUMBERS, NUMBERS * 0], ids=["numbers", "zeros"])
def test_a_mask_hides_no_error_in_the_other_elements(masked, mask, rest):
    is_masked = np.arange(64) < masked
    expected = rest + np.where(is_masked, mask, 0).astype("float32")
    wrong, rounded = (np.where(is_masked, expected, expected + each) for each in (1e-3, 1e-6))
    assert compare([expected], [wrong], 0).difference.startswith(f"{64 - masked} of 64")
    assert compare([expected], [rounded], 0).difference is None


@pytest.mark.parametrize(("scale", "masks"), [(5e-4, [-100]), (50, [-1e4]), (1, [-100, -1e9])])
def test_values_of_any_size_are_told_from_their_masks(scale, masks):
    rest = NUMBERS * scale
    masked = [np.linspace(-1, 1, 200, dtype="float32") * scale + each for each in masks]
    expected, actual = (np.concatenate([each, *masked]) for each in (rest, rest * 1.002))
    assert compare([expected], [actual], 0).faults


def test_the_noise_of_zeros_beside_large_values_is_not_taken_for_masked_values():
    expected, actual = (np.append(NUMBERS * each, np.float32(500)) for each in (1e-6, -1e-6))
    assert not compare([expected], [actual], 0).faults


@pytest.mark.parametrize("scale", [1e-6, 1, 1e4])
def test_a_sum_in_another_order_agrees_at_any_scale(scale):
    terms = (np.random.default_rng(0).standard_normal((256, 4000)) * scale).astype("float32")
    result = compare([terms.sum(0)], [terms[::-1].sum(0)], 0)
    assert result.error > 0 and result.difference is None


@pytest.mark.parametrize(
    ("dtype", "taken", "allowed", "too_much"),
    [
        ("float16", "float16", 2e-3, 5e-2),
        ("float32", "float32", 1e-5, 1e-3),
        ("float64", "float64", 1e-12, 1e-7),
        ("float64", "float32", 1e-7, 1e-3),
        ("float32", "float16", 2e-3, 5e-2),
    ],
)
def test_the_tolerance_follows_the_dtype(dtype, taken, allowed, too_much):
    expected, inputs = NUMBERS.astype(dtype), [NUMBERS.astype(taken)]
    assert not compare([expected], [expected * (1 + allowed)], 0, inputs).faults
    assert compare([expected], [expected * (1 + too_much)], 0, inputs).faults


def test_an_output_of_zeros_may_have_rounding_noise_on_either_side():
    def reference(inputs):
        (x,) = inputs
        return [x, x - x, (x + 3) - 3 - x, x * 1e-8]

    assert reference([NUMBERS])[2].any()
    expected = right_outputs(reference, [NUMBERS])
    noise = (NUMBERS + 7) - 7 - NUMBERS
    assert not compare(expected, [NUMBERS, noise, noise, NUMBERS * 1e-8], 0).faults
    assert "output 3" in compare(expected, [NUMBERS, noise, noise, NUMBERS * 2e-8], 0).difference


def test_noise_is_known_where_the_inputs_are_integers():
    def reference(inputs):
        x = NUMBERS[inputs[0]]
        return [x, (x + 3) - 3 - x, x * 1e-5]

    _, noise, small = right_outputs(reference, [np.arange(64)])
    assert (noise.any(), small.all()) == (False, True)


STEPS = np.arange(-40, 40, dtype="int8")


def bias_in(errors, places=range(80), margin=3):
    actual = (STEPS + errors).astype("int8")
    return compare([STEPS], [actual], 0, (), margin, 1, (), [(20, list(places))]).difference


@pytest.mark.parametrize(
    ("errors", "way"),
    [
        (-1, "down"),
        (1, "up"),
        (-np.sign(STEPS), "toward zero"),
        (np.sign(STEPS), "away from zero"),
        (-np.sign(STEPS - 20), "toward the zero point"),
    ],
)
def test_errors_of_a_step_that_all_go_one_way_are_a_bias(errors, way):
    assert f"output 0 is rounded {way} and not to nearest" in bias_in(errors * (STEPS % 2))


def test_errors_that_are_few_or_at_ties_or_go_both_ways_are_no_bias():
    assert bias_in(-1, places=range(3), margin=1) is None
    assert bias_in(-1, places=range(11)) is None
    assert bias_in(STEPS % 2, places=range(0, 80, 2), margin=1) is None
    for errors in np.random.default_rng(0).integers(-1, 2, (200, 80)):
        assert bias_in(errors) is None


def test_two_wrong_results_can_be_compared_with_each_other():
    boxes, *rest = detections()
    for wrong in ([boxes * np.nan, *rest], [boxes.ravel(), *rest], [boxes], []):
        assert compare(wrong, wrong, 4).faults == []
        assert (0, "values") in [each[:2] for each in compare(wrong, detections(), 4).faults]


def test_arrays_keep_their_dtypes_and_order_on_disk(tmp_path):
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    arrays = [NUMBERS.astype(bfloat16), np.asarray(1, bfloat16), *map(np.asarray, range(11))]
    save_arrays(tmp_path / "a.npz", arrays)
    assert compare(arrays, load_arrays(tmp_path / "a.npz"), 0) == ([], 0)


def test_an_empty_or_tied_result_is_no_evidence():
    boxes, _, labels, _ = detections()
    assert why_no_evidence(detections(), 4) is None
    assert why_no_evidence([each[:0] for each in detections()], 4) == "it detects nothing"
    assert why_no_evidence([boxes, np.full(3, 0.5), labels], 3) == "its scores are tied"
    for tensor in (np.zeros(5), np.zeros(0), np.full(5, np.nan)):
        assert "constant" in why_no_evidence([tensor], 0)
