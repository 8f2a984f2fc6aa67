"""Non-maximum suppression, alone and as the last stage of an SSD detector."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from ..draw import Draw, Redraw
from ..model import Model, Operator, Tensor, graph, shape_only, table
from ..operands import ALWAYS, constant, given, mapped, operand, parameter
from ..oracle import solve
from ..quantization import in_float
from ..registry import generates

# Anything nearer to a threshold may fall on either side of it.
_MARGIN = 1e-3


def _check_clear_of(threshold: float, values: Any) -> None:
    if (np.abs(values - threshold) < _MARGIN).any():
        raise Redraw("a score or an overlap is too near its threshold")


def _overlaps(centres: Any, sizes: Any) -> Any:
    """The intersection over union of each pair of boxes."""
    low, high = centres - sizes / 2, centres + sizes / 2
    sides = np.minimum(high[:, None], high) - np.maximum(low[:, None], low)
    shared, areas = np.maximum(sides, 0).prod(-1), sizes.prod(-1)
    return (shared / (areas[:, None] + areas - shared))[np.triu_indices(len(areas), 1)]


def _boxes(draw: Draw, count: int) -> tuple[Any, Any]:
    """Centres and sizes. They crowd around two objects, so that some overlap much and some not."""
    chance = draw.random("boxes")
    objects = np.array(chance.choices([(0.3, 0.35), (0.7, 0.6)], k=count))
    offsets = operand(draw, "offsets", "float32", (count, 2), (-0.07, 0.07)).value
    sizes = operand(draw, "sizes", "float32", (count, 2), (0.24, 0.44), step=0.02).value
    return objects + offsets, sizes


def _without_padding(operator: Operator, axis: int) -> Model:
    """Compare only the valid entries of the results. The last result counts them."""
    *padded, counted = operator.outputs
    counting = Model([graph(operator, outputs=[counted])]).changed(in_float)
    count = int(solve(counting).outputs[0].item())
    operators, outputs = [operator], []
    for each in padded:
        shape = list(each.shape or ())
        if shape[axis] == count:
            outputs.append(each)
            continue
        checks = [shape_only(each)]
        if count:
            shape[axis] = count
            begin = constant(f"{each.name}_begin", [0] * len(shape))
            valid = Tensor(f"{each.name}_valid", each.dtype, tuple(shape))
            inputs = [each, begin, constant(f"{each.name}_size", shape)]
            checks.append(Operator("SLICE", inputs, [valid], table("SliceOptions")))
        operators += checks
        outputs += [check.outputs[0] for check in checks]
    return Model([graph(*operators, outputs=[*outputs, counted])])


@generates("NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5")
def suppression(draw: Draw) -> Model:
    has_scores = draw.operator.endswith("5")
    sigma = draw.choice("sigma", [0.0, 0.0, 0.5, 0.25]) if has_scores else 0.0
    count = draw.size("boxes", 1, 9, 6)
    limit = (
        count + 2
        if draw.flag("more room than boxes", 10)
        else draw.size("limit", 1, count, min(count, 3))
    )
    centres, sizes = _boxes(draw, count)
    corners = np.round(np.hstack([centres - sizes / 2, centres + sizes / 2]), 2)
    if draw.flag("other diagonal", 10):
        corners[::2] = corners[::2][:, [2, 1, 0, 3]]
    least = draw.choice("score threshold", [0.0, 0.0, 0.255, 0.505, 0.995, -2.0])
    # A negative score would rise as it decays.
    span = (-0.99, 0.99) if least < 0 and not sigma else (0.02, 0.99)
    scores = operand(draw, "scores", "float32", [count], span, distinct=True)
    # TensorFlow's soft suppression ignores this threshold, and LiteRT's does not.
    overlap = 1.0 if sigma else draw.choice("IoU threshold", [0.5, 0.3, 0.7, 0.1])
    _check_clear_of(overlap, _overlaps(centres, sizes))
    inputs = [
        given(draw, "boxes", corners, "float32", one_in=8),
        scores,
        constant("max_output_size", limit),
        parameter(draw, "iou_threshold", overlap, "float32", 24),
        parameter(draw, "score_threshold", least, "float32", 24),
    ]
    outputs = [Tensor("selected", "int32", (limit,)), Tensor("count", "int32", ())]
    if has_scores:
        inputs.append(constant("soft_nms_sigma", sigma, "float32"))
        outputs.insert(1, Tensor("selected_scores", "float32", (limit,)))
    options = table(f"NonMaxSuppressionV{draw.operator[-1]}Options")
    return _without_padding(Operator(draw.operator, inputs, outputs, options), axis=0)


def _detection_options(draw: Draw, classes: int, scales: Sequence[float]) -> dict[str, Any]:
    """Options whose floats are exact in 32 bits, so that they are stored as the converter does."""
    options = {
        "max_detections": draw.size("detections", 1, 5, 3),
        # With more, the kernel's results have another layout than its count says.
        "max_classes_per_detection": 1,
        "num_classes": classes,
        "nms_score_threshold": draw.choice("score threshold", [0.0, 0.3125, 0.625, 0.875]),
        "nms_iou_threshold": draw.choice("IoU threshold", [0.5, 0.25, 0.625]),
        **dict(zip(("y_scale", "x_scale", "h_scale", "w_scale"), scales)),
    }
    method = draw.choice("NMS", ["fast", "regular", "regular", "unsaid"])
    if method != "unsaid":
        options["use_regular_nms"] = method == "regular"
    if not draw.flag("no limit per class", 12):
        options["detections_per_class"] = draw.integer("detections per class", [100, 1, 2, 3])
    return options


@generates("DETECTION_POSTPROCESS")
def detection_postprocess(draw: Draw) -> Model:
    count, classes = draw.size("anchors", 4, 8, 6), draw.size("classes", 1, 3, 2)
    kind = draw.choice("dtype", ["float32"] * 3 + ["quint8"])
    scales = draw.choice(
        "scales", [(10.0, 10.0, 5.0, 5.0), (8.0, 12.0, 4.0, 6.0), (9.0, 6.0, 7.0, 3.0)]
    )
    options = _detection_options(draw, classes, scales)
    encodings = operand(draw, "encodings", kind, (1, count, 4), (-1, 1))
    columns = classes + (not draw.flag("no background", 3))
    scores = operand(draw, "scores", kind, (1, count, columns), (0.02, 0.99), distinct=True)
    anchors = operand(draw, "anchors", kind, (count, 4), (0, 1), one_in=ALWAYS)
    anchors = mapped(anchors, lambda _: np.round(np.hstack(_boxes(draw, count)), 2))

    moves, priors = in_float(encodings).value[0] / scales, in_float(anchors).value
    centres, sizes = (
        priors[:, :2] + moves[:, :2] * priors[:, 2:],
        priors[:, 2:] * np.exp(moves[:, 2:]),
    )
    _check_clear_of(options["nms_iou_threshold"], _overlaps(centres, sizes))
    _check_clear_of(options["nms_score_threshold"], in_float(scores).value)

    limit = options["max_detections"]
    shapes = {
        "boxes": (1, limit, 4),
        "classes": (1, limit),
        "best_scores": (1, limit),
        "count": (1,),
    }
    outputs = [Tensor(name, "float32", shape) for name, shape in shapes.items()]
    inputs = [encodings, scores, anchors]
    operator = Operator("TFLite_Detection_PostProcess", inputs, outputs, custom_options=options)
    return _without_padding(operator, axis=1)
