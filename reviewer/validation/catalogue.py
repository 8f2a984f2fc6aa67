"""The models that can be asked for, and the routes by which they reach a frontend."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from pathlib import Path

from reviewer.errors import ReviewerError, did_you_mean
from reviewer.validation.options import Options
from reviewer.validation.trial import ROUTE_OF_SUFFIX, Subject
from reviewer.worker.protocol import Inputs
from reviewer.worker.routes import MODULE_ROUTES

CHANGED = "changed"
TESTS = "tests"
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
_LFS_POINTER = b"version https://git-lfs"
_FIXED = [*PROBES, *DETECTORS]
GROUPS = {
    "default": [CHANGED, TESTS, *PROBES, "faster-rcnn-small", "mask-rcnn-small"],
    "probes": [*PROBES],
    "all": [CHANGED, TESTS, *_FIXED],
}


def listing() -> str:
    groups = {
        "default": "changed, tests, the fixed probes and the two small R-CNNs",
        "probes": "Every fixed probe",
        "all": "Every model above",
    }
    rows = {CHANGED: "Probes generated for the converters that the change touches"}
    rows[TESTS] = "The repository's own tests of those converters, and their models"
    rows |= DETECTORS | PROBES | groups
    width = max(map(len, rows))
    return "".join(f"{name:<{width}}  {text}\n" for name, text in rows.items())


def is_model(word: str) -> bool:
    """Whether `probe` takes `word` for a model. Names such as `topk` are taken for operators."""
    is_file = Path(word).suffix in (*ROUTE_OF_SUFFIX, ".py") or ".py:" in word
    return is_file or word in DETECTORS or (word in PROBES and word.endswith("-dynamic"))


def is_asked(name: str, options: Options) -> bool:
    """Whether the options ask for this model, by name or through a group such as `all`."""
    return name in _names(options)


def choose_models(options: Options, ir: str, files: Collection[str]) -> list[Subject]:
    """Unless routes are named, they follow from the frontend's changed `files`."""
    models, names = [], _names(options)
    own = [each for each in names if each not in GROUPS["all"]]
    file = str(options.inputs) if options.inputs else None
    inputs = Inputs(file, options.sizes, is_shared=len(own) > 1)
    if (inputs.file or inputs.sizes) and not own:
        raise ReviewerError("--inputs and --dim are for a model of your own")
    for name in names:
        origin, is_users_own = _origin(name), name in own
        models += [
            Subject(
                route,
                name,
                source=f"models.source.{ir.title()}Models",
                origin=origin,
                always_runs=options.compiles_identical_ir or name in options.models or not files,
                is_named=name in options.models,
                is_users_own=is_users_own,
                inputs=inputs if is_users_own else Inputs(),
            )
            for route in dict.fromkeys(_routes_of(name, options, ir, files))
        ]
    return models


def _names(options: Options) -> list[str]:
    asked = list(options.models or ["default"])
    if options.add_tests:
        asked.append(TESTS)
    return list(dict.fromkeys(each for name in asked for each in GROUPS.get(name, [name])))


def _routes_of(name: str, options: Options, ir: str, files: Collection[str]) -> Sequence[str]:
    if name in (CHANGED, TESTS):
        return []
    if route := ROUTE_OF_SUFFIX.get(Path(name).suffix):
        if ir == "relay" and route != "onnx":
            raise ReviewerError(f"Relay is not tested with {Path(name).suffix} files")
        return [route]
    if not (routes := options.routes):
        return routes_through(files)
    # The fixed models have control flow that `torch.fx` cannot trace.
    open_to_it = MODULE_ROUTES["relax"].keys() - ({"fx"} if name in _FIXED else set())
    suited = [each for each in routes if each in open_to_it]
    if not suited and name in options.models:
        others = f"`{CHANGED}` and your own" if routes[0] == "fx" else f"`{CHANGED}`"
        raise ReviewerError(f"`{name}` cannot take the {routes[0]} route; {others} can")
    return suited


def routes_through(files: Collection[str]) -> list[str]:
    """The routes that these changed files affect. A change to shared code affects both."""
    tops = {Path(Path(name).parts[0]).stem for name in files}
    is_shared = any(top.startswith("_") or "common" in top for top in tops)
    routes = [each for each in ("torch", "onnx") if is_shared or any(each in top for top in tops)]
    return routes or ["torch"]


def _origin(name: str) -> str:
    if name in GROUPS["all"]:
        return name
    file = name if Path(name).suffix in ROUTE_OF_SUFFIX else name.rpartition(":")[0]
    if not file.endswith((*ROUTE_OF_SUFFIX, ".py")):
        if name.endswith(".py"):
            raise ReviewerError(f"name the function that makes the model: {name}:function")
        known = [*GROUPS["all"], *GROUPS]
        raise ReviewerError(f"there is no model `{name}`; {did_you_mean(name, known)}")
    if not Path(file).is_file():
        raise ReviewerError(f"there is no file {file}")
    with Path(file).open("rb") as stream:
        start = stream.read(len(_LFS_POINTER))
    if start == _LFS_POINTER:
        raise ReviewerError(f"{file} is a Git LFS pointer; fetch the model with `git lfs pull`")
    if not start:
        raise ReviewerError(f"{file} is empty")
    return str(Path(name).absolute())
