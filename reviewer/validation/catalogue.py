"""The models that can be asked for, and the routes by which they reach a frontend."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from reviewer.errors import ReviewerError, did_you_mean
from reviewer.validation.worker.routes import MODULE_ROUTES, ROUTES

CHANGED = "changed"
DETECTORS = {
    "faster-rcnn-small": "Faster R-CNN with one block a stage and a 32-channel pyramid",
    "mask-rcnn-small": "Mask R-CNN, likewise",
    "faster-rcnn": "Faster R-CNN, ResNet-50 FPN",
    "mask-rcnn": "Mask R-CNN, ResNet-50 FPN",
    "ssdlite": "SSDlite, MobileNetV3, at 320 px",
    "retinanet": "RetinaNet, ResNet-50 FPN",
}
PROBES = {
    f"{operator}{suffix}": f"A fixed probe of {operator}, with {shapes} shapes"
    for operator in ("nms", "topk", "slice", "arange", "reshape", "full", "interpolate")
    for suffix, shapes in (("", "static"), ("-dynamic", "dynamic"))
}
_FIXED = [*PROBES, *DETECTORS]
GROUPS = {
    "default": [CHANGED, *PROBES, "faster-rcnn-small", "mask-rcnn-small"],
    "probes": [*PROBES],
    "all": [CHANGED, *_FIXED],
}


class Model(NamedTuple):
    """One model by one route. `origin` is a name above, or starts with an absolute path."""

    name: str
    origin: str
    route: str

    @property
    def is_built_in(self) -> bool:
        return self.origin in _FIXED


def listing() -> str:
    groups = {
        "default": "changed, the fixed probes and the two small R-CNNs",
        "probes": "Every fixed probe",
        "all": "Every model above",
    }
    rows = {CHANGED: "Probes generated for the converters that the change touches"}
    rows |= DETECTORS | PROBES | groups
    width = max(map(len, rows))
    return "".join(f"{name:<{width}}  {text}\n" for name, text in rows.items())


def choose_models(
    names: Sequence[str], routes: Sequence[str], files: Collection[str]
) -> list[Model]:
    """Unless `routes` are named, they follow from the frontend's changed `files`."""
    chosen = [each for name in names or ["default"] for each in GROUPS.get(name, [name])]

    def routes_of(name: str) -> Sequence[str]:
        if name == CHANGED:  # It finds out for itself which importers the change reaches.
            return routes or list(ROUTES["relax"])
        if name.endswith(".onnx"):
            return ["onnx"]
        # The fixed models have control flow that `torch.fx` cannot trace.
        open_to_it = MODULE_ROUTES["relax"].keys() - ({"fx"} if name in _FIXED else set())
        suited = [each for each in routes if each in open_to_it]
        if routes and not suited and name in names:
            others = " and your own" * (routes[0] == "fx")
            raise ReviewerError(
                f"`{name}` cannot take the {routes[0]} route; `{CHANGED}`{others} can"
            )
        return suited if routes else routes_through(files)

    return [
        Model(name, _origin(name), route)
        for name in dict.fromkeys(chosen)
        for route in dict.fromkeys(routes_of(name))
    ]


def routes_through(files: Collection[str]) -> list[str]:
    """For these changed files of a frontend. Shared code is on both routes."""
    tops = {Path(Path(name).parts[0]).stem for name in files}
    is_shared = any(top.startswith("_") or "common" in top for top in tops)
    routes = [each for each in ("torch", "onnx") if is_shared or any(each in top for top in tops)]
    return routes or ["torch"]


def _origin(name: str) -> str:
    if name in GROUPS["all"]:
        return name
    file = name if name.endswith(".onnx") else name.rpartition(":")[0]
    if not file.endswith((".onnx", ".py")):
        if name.endswith(".py"):
            raise ReviewerError(f"name the function that makes the model: {name}:function")
        known = [*GROUPS["all"], *GROUPS]
        raise ReviewerError(f"there is no model `{name}`; {did_you_mean(name, known)}")
    if not Path(file).is_file():
        raise ReviewerError(f"there is no file {file}")
    return str(Path(name).absolute())
