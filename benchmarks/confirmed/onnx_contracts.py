"""ONNX models that show what onnx-attribute-ignored finds."""

from typing import Any

import numpy as np

from .model import Case, through_onnx

INFINITIES = np.array([-np.inf, 0, np.inf], "float32")


def ramp(*shape: int) -> Any:
    return np.arange(np.prod(shape), dtype="float32").reshape(shape)


def _case(mentions: str, title: str, opset: int, graph: str, *inputs: Any) -> Case:
    return Case(
        "onnx-attribute-ignored", mentions, title, lambda: through_onnx(graph, opset, *inputs)
    )


CASES = [
    _case(
        "`detect_negative` of IsInf",
        "IsInf, `detect_negative=0`",
        10,
        "g (float[3] x) => (bool[3] y) { y = IsInf <detect_negative = 0> (x) }",
        INFINITIES,
    ),
    _case(
        "`detect_positive` of IsInf",
        "IsInf, `detect_positive=0`",
        10,
        "g (float[3] x) => (bool[3] y) { y = IsInf <detect_positive = 0> (x) }",
        INFINITIES,
    ),
    _case(
        "`antialias` of Resize",
        "Resize, `antialias=1`",
        18,
        """g (float[1,1,4,4] x) => (float[1,1,2,2] y) <int64[4] sizes = {1, 1, 2, 2}> {
            y = Resize <mode = "linear", antialias = 1> (x, "", "", sizes)
        }""",
        ramp(1, 1, 4, 4),
    ),
    _case(
        "`axes` of Resize",
        "Resize, `axes=[0, 1, 3, 2]`",
        18,
        """g (float[1,1,2,2] x) => (float[1,1,6,4] y) <int64[4] sizes = {1, 1, 4, 6}> {
            y = Resize <axes = [0, 1, 3, 2]> (x, "", "", sizes)
        }""",
        ramp(1, 1, 2, 2),
    ),
    _case(
        "`keep_aspect_ratio_policy` of Resize",
        'Resize, `keep_aspect_ratio_policy="not_larger"`',
        18,
        """g (float[1,1,2,2] x) => (float[1,1,2,2] y) <int64[4] sizes = {1, 1, 4, 6}> {
            y = Resize <keep_aspect_ratio_policy = "not_larger"> (x, "", "", sizes)
        }""",
        ramp(1, 1, 2, 2),
    ),
    _case(
        "`mode` of SpaceToDepth",
        'SpaceToDepth, `mode="CRD"`',
        28,
        """g (float[1,2,2,2] x) => (float[1,8,1,1] y) {
            y = SpaceToDepth <blocksize = 2, mode = "CRD"> (x)
        }""",
        ramp(1, 2, 2, 2),
    ),
    _case(
        "`epsilon` of MeanVarianceNormalization",
        "MeanVarianceNormalization, `epsilon=1`",
        29,
        """g (float[1,1,2,2] x) => (float[1,1,2,2] y) {
            y = MeanVarianceNormalization <epsilon = 1.0> (x)
        }""",
        ramp(1, 1, 2, 2),
    ),
]
