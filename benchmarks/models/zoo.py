"""Real architectures, and their export to the files that `reviewer probe` takes.

Weights are seeded, but for those in `PRETRAINED`, which are downloaded. Images are small and
transformers have two layers, since TVM's CPU kernels are unscheduled.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
import torchvision

from reviewer.worker.cases.models.detectors import calibrate
from reviewer.worker.cases.models.torch_model import Forward

Built = tuple[Any, tuple[Any, ...]]

_PIXELS = 64
_WIDTHS = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}


def _vision(model: Any, pixels: int = _PIXELS) -> Built:
    image = torch.rand(2, 3, pixels, pixels)
    calibrate(model.eval(), image)
    return model, (image,)


def _torchvision(name: str) -> Built:
    return _vision(torchvision.models.get_model(name, num_classes=10))


def _timm(name: str, **options: Any) -> Built:
    import timm

    return _vision(timm.create_model(name, num_classes=10, **options))


def _first_output(model: Any, **inputs: Any) -> Built:
    def forward(*tensors: Any) -> Any:
        return model(**dict(zip(inputs, tensors, strict=True)))[0]

    model.config.use_cache = False
    return Forward(forward, model.eval().float()), tuple(inputs.values())


def _tokens(count: int = 9, batch: int = 2) -> Any:
    return torch.randint(3, 1000, (batch, count))


def _transformer(kind: str, **options: Any) -> Built:
    from transformers import AutoConfig, AutoModel

    config = AutoConfig.for_model(kind, vocab_size=1000, **_WIDTHS, **options)
    more = {"decoder_input_ids": _tokens(5)} if config.is_encoder_decoder else {}
    model, tokens = AutoModel.from_config(config), _tokens()
    return _first_output(model, input_ids=tokens, attention_mask=torch.ones_like(tokens), **more)


def _pretrained(task: str, name: str, inputs: Callable[[], dict[str, Any]]) -> Built:
    import transformers

    return _first_output(getattr(transformers, task).from_pretrained(name), **inputs())


def _detector(name: str, **options: Any) -> Built:
    model = torchvision.models.get_model(name, weights_backbone=None, num_classes=11, **options)
    image = torch.rand(1, 3, *[model.transform.max_size] * 2)
    calibrate(model.eval(), image)
    return model, (image,)


_TORCHVISION = (
    "resnet18 squeezenet1_1 shufflenet_v2_x0_5 mobilenet_v3_small mnasnet0_5 regnet_y_400mf"
    " mobilenet_v2"
)
ARCHITECTURES: dict[str, Callable[[], Built]] = {
    **{name: partial(_torchvision, name) for name in _TORCHVISION.split()},
    "convnext": partial(_timm, "convnext_atto"),
    "vit": partial(_timm, "vit_tiny_patch16_224", img_size=_PIXELS, depth=2),
    "swin": partial(
        _timm, "swin_tiny_patch4_window7_224", img_size=_PIXELS, depths=(2, 2), num_heads=(3, 6)
    ),
    "ghostnet": partial(_timm, "ghostnet_050"),
    "poolformer": partial(_timm, "poolformer_s12"),
    "tf_efficientnet_lite0": partial(_timm, "tf_efficientnet_lite0"),
    "bert": partial(_transformer, "bert", intermediate_size=128),
    "roberta": partial(_transformer, "roberta", intermediate_size=128),
    "gpt2": partial(_transformer, "gpt2"),
    "llama": partial(_transformer, "llama", intermediate_size=128, num_key_value_heads=2),
    "t5": partial(_transformer, "t5", d_ff=128, num_decoder_layers=2),
    "deberta": partial(_transformer, "deberta-v2", intermediate_size=128, relative_attention=True),
    "bloom": partial(_transformer, "bloom"),
}
WITH_DYNAMIC_BATCH = ("squeezenet1_1", "shufflenet_v2_x0_5", "vit", "bert", "llama")
PRETRAINED: dict[str, Callable[[], Built]] = {
    "distilgpt2": partial(
        _pretrained,
        "AutoModelForCausalLM",
        "distilbert/distilgpt2",
        lambda: {"input_ids": _tokens(batch=1)},
    ),
    "whisper-tiny": partial(
        _pretrained,
        "AutoModel",
        "openai/whisper-tiny",
        lambda: {"input_features": torch.randn(1, 80, 3000), "decoder_input_ids": _tokens(4, 1)},
    ),
    "detr-resnet-50": partial(
        _pretrained,
        "AutoModelForObjectDetection",
        "facebook/detr-resnet-50",
        lambda: {"pixel_values": torch.rand(1, 3, 128, 128)},
    ),
}
_RCNN = {
    "min_size": 128,
    "max_size": 128,
    "rpn_post_nms_top_n_test": 16,
    "box_detections_per_img": 8,
}
DETECTORS: dict[str, Callable[[], Built]] = {
    "ssdlite": partial(_detector, "ssdlite320_mobilenet_v3_large"),
    "faster-rcnn-mobilenet": partial(_detector, "fasterrcnn_mobilenet_v3_large_320_fpn", **_RCNN),
    "mask-rcnn": partial(_detector, "maskrcnn_resnet50_fpn", **_RCNN),
}


def files_of_architectures() -> list[str]:
    return [f"{name}{suffix}" for name in ARCHITECTURES for suffix in (".onnx", ".pt2")]


def export(file: Path) -> None:
    """Export the model that the file's stem names. torchvision's use the legacy ONNX exporter."""
    name = file.stem
    torch.manual_seed(0)
    model, example = {**ARCHITECTURES, **PRETRAINED, **DETECTORS}[name]()
    is_dynamic = name in WITH_DYNAMIC_BATCH
    names = [f"input{number}" for number in range(len(example))]
    if file.suffix == ".onnx" and name in (*_TORCHVISION.split(), *DETECTORS):
        axes = {each: {0: "batch"} for each in names if is_dynamic}
        options = {"opset_version": 17, "input_names": names, "dynamic_axes": axes}
        torch.onnx.export(model, example, file, dynamo=False, **options)
        return
    shapes = torch.export.ShapesCollection()
    batch = torch.export.Dim("batch", max=64)
    for each in example if is_dynamic else ():
        shapes[each] = {0: batch}
    program = torch.export.export(model, example, dynamic_shapes=shapes if is_dynamic else None)
    if file.suffix == ".onnx":
        torch.onnx.export(program, (), file, input_names=names, verbose=False)
    else:
        torch.export.save(program, file)


def exported(folder: Path, names: list[str]) -> list[Path]:
    """Export the named models, except those that are in `folder` already."""
    folder.mkdir(parents=True, exist_ok=True)
    for file in (folder / each for each in names):
        if not file.exists():
            with torch.no_grad():
                export(file)
    return [folder / each for each in names]
