"""ONNX models that show what onnx-attribute-ignored and onnx-opset-drift find."""

from typing import Any

import numpy as np

from .model import Case, through_onnx

IGNORED, DRIFT = "onnx-attribute-ignored", "onnx-opset-drift"
INFINITIES = np.array([-np.inf, 0, np.inf], "float32")


def ramp(*shape: int) -> Any:
    return np.arange(np.prod(shape), dtype="float32").reshape(shape)


def _case(rule: str, mentions: str, title: str, opset: int, graph: str, *inputs: Any) -> Case:
    return Case(rule, mentions, title, lambda: through_onnx(graph, opset, *inputs))


CASES = [
    _case(
        IGNORED,
        "`detect_negative` of IsInf",
        "IsInf, `detect_negative=0`",
        10,
        "g (float[3] x) => (bool[3] y) { y = IsInf <detect_negative = 0> (x) }",
        INFINITIES,
    ),
    _case(
        IGNORED,
        "`detect_positive` of IsInf",
        "IsInf, `detect_positive=0`",
        10,
        "g (float[3] x) => (bool[3] y) { y = IsInf <detect_positive = 0> (x) }",
        INFINITIES,
    ),
    _case(
        IGNORED,
        "`output_shape` of ConvTranspose",
        "ConvTranspose, `output_shape=[5, 5]`",
        11,
        """g (float[1,1,3,3] x, float[1,1,3,3] w) => (float[1,1,5,5] y) {
            y = ConvTranspose <auto_pad = "SAME_UPPER", strides = [2, 2], output_shape = [5, 5]>
                (x, w)
        }""",
        ramp(1, 1, 3, 3),
        ramp(1, 1, 3, 3),
    ),
    _case(
        IGNORED,
        "`antialias` of Resize",
        "Resize, `antialias=1`",
        18,
        """g (float[1,1,4,4] x) => (float[1,1,2,2] y) <int64[4] sizes = {1, 1, 2, 2}> {
            y = Resize <mode = "linear", antialias = 1> (x, "", "", sizes)
        }""",
        ramp(1, 1, 4, 4),
    ),
    _case(
        IGNORED,
        "`axes` of Resize",
        "Resize, `axes=[0, 1, 3, 2]`",
        18,
        """g (float[1,1,2,2] x) => (float[1,1,6,4] y) <int64[4] sizes = {1, 1, 4, 6}> {
            y = Resize <axes = [0, 1, 3, 2]> (x, "", "", sizes)
        }""",
        ramp(1, 1, 2, 2),
    ),
    _case(
        IGNORED,
        "`keep_aspect_ratio_policy` of Resize",
        'Resize, `keep_aspect_ratio_policy="not_larger"`',
        18,
        """g (float[1,1,2,2] x) => (float[1,1,2,2] y) <int64[4] sizes = {1, 1, 4, 6}> {
            y = Resize <keep_aspect_ratio_policy = "not_larger"> (x, "", "", sizes)
        }""",
        ramp(1, 1, 2, 2),
    ),
    _case(
        IGNORED,
        "`mode` of SpaceToDepth",
        'SpaceToDepth, `mode="CRD"`',
        28,
        """g (float[1,2,2,2] x) => (float[1,8,1,1] y) {
            y = SpaceToDepth <blocksize = 2, mode = "CRD"> (x)
        }""",
        ramp(1, 2, 2, 2),
    ),
    _case(
        IGNORED,
        "`epsilon` of MeanVarianceNormalization",
        "MeanVarianceNormalization, `epsilon=1`",
        29,
        """g (float[1,1,2,2] x) => (float[1,1,2,2] y) {
            y = MeanVarianceNormalization <epsilon = 1.0> (x)
        }""",
        ramp(1, 1, 2, 2),
    ),
    _case(
        DRIFT,
        "Slice's `starts`",
        "Slice at opset 9",
        9,
        "g (float[4] x) => (float[2] y) { y = Slice <starts = [1], ends = [3]> (x) }",
        ramp(4),
    ),
    _case(
        DRIFT,
        "TopK's `k`",
        "TopK at opset 10, `K=3`",
        10,
        "g (float[4] x) => (float[3] y, int64[3] i) <int64[1] k = {3}> { y, i = TopK (x, k) }",
        ramp(4),
    ),
    _case(
        DRIFT,
        "Upsample's `scales`",
        "Upsample at opset 9",
        9,
        """g (float[1,1,2,2] x) => (float[1,1,4,4] y) <float[4] scales = {1, 1, 2, 2}> {
            y = Upsample (x, scales)
        }""",
        ramp(1, 1, 2, 2),
    ),
]
