"""Runs a compiled artifact, on the CPU or the GPU. This needs only TVM's runtime and NumPy."""

from __future__ import annotations

import importlib
import json
import os
from pathlib import Path
from typing import Any

from . import channel, cuda
from .arrays import flatten_outputs, load_arrays, save_arrays
from .comparison import compare, differing
from .evidence import why_no_evidence


def run(artifact: str, save_to: str, earlier: str | None = None) -> None:
    """`earlier` holds the outputs of another build of the same model."""
    channel.stage("run")
    folder = Path(artifact)
    manifest = _manifest(folder)
    inputs, outputs = _execute(folder, manifest)
    save_arrays(Path(save_to), outputs)
    expected = load_arrays(folder / "expected.npz")
    before = load_arrays(Path(earlier)) if earlier else None
    channel.tell(outputs=assess(expected, before, outputs, manifest["detections"], inputs))


def assess(
    expected: list[Any],
    earlier: list[Any] | None,
    outputs: list[Any],
    detections: int,
    inputs: list[Any],
) -> dict[str, Any]:
    result = compare(expected, outputs, detections, inputs)
    return {
        "faults": [each._asdict() for each in result.faults],
        "error": result.error,
        "changed": None if earlier is None else differing(earlier, outputs, detections, inputs),
        "blank": [number for number, each in enumerate(outputs) if why_no_evidence([each], 0)],
    }


def run_kept(folder: Path) -> int:
    """Run all that `--keep` left in `folder`. Returns the exit status."""
    statuses = set()
    for manifest in sorted(folder.glob("*/manifest.json")):
        status, text = _run_kept(manifest.parent)
        print(f"{manifest.parent.name}: {text}", flush=True)  # reviewer: ignore[debug-print]
        statuses.add(status)
    if not statuses:
        print(f"There is no compiled model in {folder}.")
    return 1 if 1 in statuses else max(statuses, default=2)


def _run_kept(artifact: Path) -> tuple[int, str]:
    try:
        manifest, device = _manifest(artifact), "the CPU"
        if manifest["target"] != "llvm":
            gpu = cuda.find_gpu()
            if gpu is None:
                return 2, "not run, as TVM finds no GPU or cannot load its CUDA library"
            device = gpu["name"]
        inputs, outputs = _execute(artifact, manifest)
        expected = load_arrays(artifact / "expected.npz")
        result = compare(expected, outputs, manifest["detections"], inputs)
    except Exception as error:  # The other models may still run.
        return 2, f"not run: {channel.summary(error)}"
    text = f"{result.difference or 'agrees'}; largest error {result.error:.2g}, on {device}"
    return int(bool(result.faults)), text


def _manifest(artifact: Path) -> Any:
    return json.loads((artifact / "manifest.json").read_text())


def _execute(artifact: Path, manifest: dict[str, Any]) -> tuple[list[Any], list[Any]]:
    """The inputs and the outputs."""
    on_gpu = manifest["target"] != "llvm"
    if on_gpu:
        os.environ["NVIDIA_TF32_OVERRIDE"] = "0"  # For a TVM that calls cuBLAS or cuDNN.
        cuda.load_runtime()
    backend = importlib.import_module(f".{manifest['ir']}", __package__)
    inputs = load_arrays(artifact / "inputs.npz")
    return inputs, flatten_outputs(backend.execute(artifact, inputs, on_gpu))
