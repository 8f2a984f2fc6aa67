"""A detector's forward pass with static shapes, which is what Relax's frontends can import.

It uses torchvision's own modules and weights. Selection by threshold becomes a fixed top-k, NMS is
unrolled, and RoIAlign runs at every level of the pyramid. Resizing the image and pasting the masks
are left to the caller.
"""

from __future__ import annotations

from functools import partial
from typing import Any, Callable

import torch
from torchvision.models.detection.image_list import ImageList
from torchvision.models.detection.rpn import concat_box_prediction_layers
from torchvision.ops import roi_align
from torchvision.ops.boxes import box_area, box_iou

_DROPPED = -1e4
_ONE_STAGE_CANDIDATES = 100


def forward_of(model: Any, example: Any) -> Callable[[Any], tuple[Any, ...]]:
    """Anchors and the like depend only on the image's size, so they become buffers."""
    is_rcnn = hasattr(model, "rpn")
    features = list(model.backbone(example).values())
    generator = (model.rpn if is_rcnn else model).anchor_generator
    (anchors,) = generator(ImageList(example, [example.shape[-2:]]), features)
    model.register_buffer("anchors", anchors)
    for name in ("image_mean", "image_std"):
        model.register_buffer(name, torch.tensor(getattr(model.transform, name)).view(3, 1, 1))
    return partial(_rcnn if is_rcnn else _one_stage, model)


def greedy_nms(boxes: Any, scores: Any, groups: Any, threshold: float, count: int) -> Any:
    """The indices of the first `count` boxes that survive, each suppressing only its own group."""
    positions = torch.arange(scores.size(0))
    suppresses = (box_iou(boxes, boxes) > threshold) & (groups[:, None] == groups[None])
    suppresses = (suppresses | (positions[:, None] == positions[None])).float()
    kept = []
    for _ in range(count):
        best = scores.argmax(0, keepdim=True)
        kept.append(best)
        scores = scores + _DROPPED * suppresses.index_select(0, best)[0]
    return torch.cat(kept)


def _rcnn(model: Any, image: Any) -> tuple[Any, ...]:
    heads, size = model.roi_heads, image.size(-1)
    features = list(model.backbone((image - model.image_mean) / model.image_std).values())
    proposals = _propose(model, features, size)

    pooled = _pool(heads.box_roi_pool, features, proposals, size)
    logits, offsets = heads.box_predictor(heads.box_head(pooled))
    count, classes = logits.shape
    boxes = heads.box_coder.decode_single(offsets, proposals).view(count, classes, 4)
    boxes = boxes[:, 1:].reshape(-1, 4).clamp(0, size)  # Class 0 is the background.
    scores = logits.softmax(-1)[:, 1:].reshape(-1)
    labels = torch.arange(1, classes).repeat(count)
    ranking = _drop_small(boxes, scores, 1e-2)
    kept = greedy_nms(boxes, ranking, labels, heads.nms_thresh, heads.detections_per_img)
    boxes, scores, labels = (each.index_select(0, kept) for each in (boxes, scores, labels))
    if heads.mask_head is None:
        return boxes, scores, labels

    logits = heads.mask_predictor(
        heads.mask_head(_pool(heads.mask_roi_pool, features, boxes, size))
    )
    of_label = labels.view(-1, 1, 1, 1).expand(-1, 1, *logits.shape[2:])
    return boxes, scores, labels, logits.gather(1, of_label).sigmoid()


def _propose(model: Any, features: list[Any], size: int) -> Any:
    rpn = model.rpn
    by_level, offsets = rpn.head(features)
    objectness, offsets = concat_box_prediction_layers(by_level, offsets)
    boxes = rpn.box_coder.decode_single(offsets, model.anchors)
    counts = [each.numel() for each in by_level]
    chosen, scores, levels = [], [], []
    for level, (its_boxes, its_scores) in enumerate(
        zip(boxes.split(counts), objectness.view(-1).split(counts))
    ):
        best, indices = its_scores.topk(min(rpn.pre_nms_top_n(), counts[level]))
        chosen.append(its_boxes.index_select(0, indices))
        scores.append(best.sigmoid())
        levels.append(torch.full_like(best, level))
    boxes = torch.cat(chosen).clamp(0, size)
    ranking = _drop_small(boxes, torch.cat(scores), rpn.min_size)
    kept = greedy_nms(boxes, ranking, torch.cat(levels), rpn.nms_thresh, rpn.post_nms_top_n())
    return boxes.index_select(0, kept)


def _pool(pooler: Any, features: list[Any], boxes: Any, size: int) -> Any:
    """RoIAlign from each box's level of the pyramid.

    The finest level, 2, is for boxes under half the canonical size, and each next level doubles
    that.
    """
    regions = torch.cat([torch.zeros_like(boxes[:, :1]), boxes], 1)
    side = box_area(boxes).sqrt().view(-1, 1, 1, 1)
    result = None
    for level, feature in enumerate(features[: len(pooler.featmap_names)], 2):
        scale = feature.size(-1) / size
        pooled = roi_align(feature, regions, pooler.output_size, scale, pooler.sampling_ratio)
        smallest = pooler.canonical_scale * 2.0 ** (level - pooler.canonical_level)
        result = pooled if result is None else torch.where(side >= smallest, pooled, result)
    return result


def _drop_small(boxes: Any, scores: Any, least: float) -> Any:
    sides = boxes[:, 2:] - boxes[:, :2]
    return torch.where((sides[:, 0] >= least) & (sides[:, 1] >= least), scores, scores + _DROPPED)


def _one_stage(model: Any, image: Any) -> tuple[Any, ...]:
    """The heads' raw outputs follow the detections, which depend on few of them."""
    features = list(model.backbone((image - model.image_mean) / model.image_std).values())
    raw = model.head(features)
    logits, offsets = raw["cls_logits"][0], raw["bbox_regression"][0]
    has_background = not hasattr(model.head.classification_head, "cls_logits")
    scores = logits.softmax(-1)[:, 1:] if has_background else logits.sigmoid()
    anchors, classes = scores.shape
    scores, indices = scores.reshape(-1).topk(_ONE_STAGE_CANDIDATES)
    rows = torch.arange(anchors)[:, None].expand(-1, classes).reshape(-1).index_select(0, indices)
    labels = indices - rows * classes + int(has_background)
    boxes = model.box_coder.decode_single(offsets, model.anchors).clamp(0, image.size(-1))
    boxes = boxes.index_select(0, rows)
    kept = greedy_nms(boxes, scores, labels, model.nms_thresh, model.detections_per_img)
    return (*(each.index_select(0, kept) for each in (boxes, scores, labels)), logits, offsets)
