import numpy as np
import pytest

from reviewer.validation.worker.comparison import compare, why_no_evidence


def detections():
    boxes = np.array([[0, 0, 50, 50], [5, 5, 50, 50], [60, 60, 100, 90]], "float32")
    masks = np.random.default_rng(0).random((3, 1, 4, 4), "float32")
    return [boxes, np.array([0.9, 0.8, 0.7], "float32"), np.array([1, 1, 2]), masks]


def test_order_rounding_and_dtype_do_not_matter():
    boxes, scores, labels, masks = (each[::-1] for each in detections())
    result = compare(detections(), [boxes + 1e-4, scores, labels.astype("int32"), masks], 4)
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


def test_an_empty_or_tied_result_is_no_evidence():
    boxes, _, labels, _ = detections()
    assert why_no_evidence(detections(), 4) is None
    assert why_no_evidence([each[:0] for each in detections()], 4) == "it detects nothing"
    assert why_no_evidence([boxes, np.full(3, 0.5), labels], 3) == "its scores are tied"
    for tensor in (np.zeros(5), np.zeros(0), np.full(5, np.nan)):
        assert "constant" in why_no_evidence([tensor], 0)
