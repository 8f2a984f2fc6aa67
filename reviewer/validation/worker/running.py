"""Runs a compiled artifact, on the CPU or the GPU. This needs only TVM's runtime and NumPy."""

from __future__ import annotations

import importlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from . import channel, cuda
from .comparison import compare, load_arrays


def run(artifact: str, save_to: str, earlier: str | None = None) -> None:
    """`earlier` holds the outputs of another build of the same model."""
    channel.stage("run")
    folder = Path(artifact)
    outputs, detections = _execute(folder)
    np.savez(save_to, *outputs)
    references = {"reference": folder / "expected.npz", "earlier": earlier}
    for name, file in references.items():
        if file:
            channel.tell(**{name: compare(load_arrays(Path(file)), outputs, detections)._asdict()})


def run_kept(folder: Path) -> int:
    """Run all that `--keep` left in `folder`. Returns the exit status."""
    statuses = []
    for manifest in sorted(folder.glob("*/manifest.json")):
        artifact, target = manifest.parent, json.loads(manifest.read_text())["target"]
        if target != "llvm" and not cuda.gpu_architecture():
            print(f"{artifact.name}: not run, as TVM finds no GPU")
            statuses.append(2)
            continue
        outputs, detections = _execute(artifact)
        result = compare(load_arrays(artifact / "expected.npz"), outputs, detections)
        print(f"{artifact.name}: {result.difference or 'agrees'}; largest error {result.error:.2g}")
        statuses.append(int(bool(result.difference)))
    return 1 if 1 in statuses else max(statuses, default=2)


def _execute(folder: Path) -> tuple[list[Any], int]:
    manifest = json.loads((folder / "manifest.json").read_text())
    backend = importlib.import_module(f".{manifest['ir']}", __package__)
    inputs = load_arrays(folder / "inputs.npz")
    result = backend.execute(folder, inputs, on_gpu=manifest["target"] != "llvm")
    return _flatten(result), manifest["detections"]


def _flatten(value: Any) -> list[Any]:
    for method in ("numpy", "asnumpy"):
        if hasattr(type(value), method):
            return [getattr(value, method)()]
    if isinstance(value, (int, float)):
        return [np.asarray(value)]
    return [array for index in range(len(value)) for array in _flatten(value[index])]
