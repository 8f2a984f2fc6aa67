"""torchvision's detectors, with seeded weights and nothing downloaded."""

from __future__ import annotations

import inspect
from functools import partial
from typing import Any, Callable

import torch
import torchvision
from torchvision.models import detection, resnet

from ...channel import UserError
from . import static
from .torch_model import Forward, TorchModel, flatten

_CLASSES = 11
_SIZE = 128
_RCNN_OPTIONS = {
    "min_size": _SIZE,
    "max_size": _SIZE,
    "rpn_pre_nms_top_n_test": 40,
    "rpn_post_nms_top_n_test": 16,
    "box_score_thresh": 0.0,
    "box_detections_per_img": 8,
}
# The standard deviation to give a layer's output, by a word in its name. Others get 1.
_DEVIATIONS = {"bbox": 0.2, "regression_head": 0.2, "cls_": 1.5}


def make(name: str, ir: str) -> TorchModel:
    model, example, image = build(name)
    if ir == "relay":  # Relay handles data-dependent shapes, so it takes the stock model.
        module = Forward(lambda batch: flatten(model(batch))[0], model)
    else:
        module = Forward(static.forward_of(model, example), model)
    return TorchModel(module, (example,), (image,), detections=4 if "mask" in name else 3)


def build(name: str) -> tuple[Any, Any, Any]:
    """The stock model, and two images for it."""
    model = BUILDERS[name]().eval()
    size = model.transform.max_size
    example, image = _image(size), _image(size)
    calibrate(model, example)
    return model, example, image


def _image(size: int) -> Any:
    """A random image with coarse blotches as well as noise, so that its regions differ."""
    coarse = torch.rand(1, 3, 8, 8)
    return 0.7 * torch.nn.functional.interpolate(coarse, size) + 0.3 * torch.rand(1, 3, size, size)


def calibrate(model: Any, image: Any) -> None:
    """Rescale the layers. With plain random weights, features vanish or explode and scores tie."""
    done = set()

    def rescale(deviation: float, layer: Any, inputs: Any, output: Any) -> Any:
        if layer in done:
            return output
        done.add(layer)
        if layer.bias is not None:
            layer.bias.normal_(0, 0.1 * float(output.std()))
            output = layer.forward(*inputs)
        factor = deviation / float(output.std())
        for each in layer.parameters():
            each.mul_(factor)
        return output * factor

    hooks = []
    for name, layer in model.named_modules():
        if isinstance(layer, (torch.nn.Conv2d, torch.nn.ConvTranspose2d, torch.nn.Linear)):
            deviation = next((d for word, d in _DEVIATIONS.items() if word in name), 1.0)
            hooks.append(layer.register_forward_hook(partial(rescale, deviation)))
        elif getattr(layer, "running_var", None) is not None:
            # Left at 0 and 1, a converter could mix these up unnoticed.
            for each in (layer.running_var, layer.weight):
                each.uniform_(0.7, 1.3)
            for each in (layer.running_mean, layer.bias):
                each.normal_(0, 0.1)
    model(image)
    for hook in hooks:
        hook.remove()


def _stock(name: str, **options: Any) -> Any:
    if not hasattr(detection, name):
        raise UserError(f"torchvision {torchvision.__version__} has no {name}")
    builder = getattr(detection, name)
    is_modern = "weights_backbone" in inspect.signature(builder).parameters
    options.update({"weights_backbone": None} if is_modern else {"pretrained_backbone": False})
    return builder(num_classes=_CLASSES, **options)


def _small(with_masks: bool) -> Any:
    """One block a stage, 32 channels in the pyramid, and narrow heads."""
    body = resnet.ResNet(resnet.BasicBlock, [1, 1, 1, 1])
    levels = {f"layer{index + 1}": str(index) for index in range(4)}
    backbone = detection.backbone_utils.BackboneWithFPN(body, levels, [64, 128, 256, 512], 32)
    heads = {
        "box_head": detection.faster_rcnn.TwoMLPHead(32 * 7 * 7, 128),
        "box_predictor": detection.faster_rcnn.FastRCNNPredictor(128, _CLASSES),
    }
    if not with_masks:
        return detection.FasterRCNN(backbone, **heads, **_RCNN_OPTIONS)
    heads["mask_head"] = detection.mask_rcnn.MaskRCNNHeads(32, (32, 32), 1)
    heads["mask_predictor"] = detection.mask_rcnn.MaskRCNNPredictor(32, 32, _CLASSES)
    return detection.MaskRCNN(backbone, **heads, **_RCNN_OPTIONS)


_ONE_STAGE = {"score_thresh": 0.0, "detections_per_img": 8}
BUILDERS: dict[str, Callable[[], Any]] = {
    "faster-rcnn": partial(_stock, "fasterrcnn_resnet50_fpn", **_RCNN_OPTIONS),
    "mask-rcnn": partial(_stock, "maskrcnn_resnet50_fpn", **_RCNN_OPTIONS),
    "faster-rcnn-small": partial(_small, with_masks=False),
    "mask-rcnn-small": partial(_small, with_masks=True),
    "ssdlite": partial(_stock, "ssdlite320_mobilenet_v3_large", **_ONE_STAGE),
    "retinanet": partial(
        _stock, "retinanet_resnet50_fpn", min_size=_SIZE, max_size=_SIZE, **_ONE_STAGE
    ),
}
