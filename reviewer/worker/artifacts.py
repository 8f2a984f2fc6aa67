"""A compiled case on disk, with its examples. Running one needs only TVM's runtime and NumPy."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from .arrays import load_arrays, save_arrays
from .backends import BACKENDS, Compiled, cuda, nvcc
from .cases.case import Case, Example
from .errors import summary
from .limits import enter
from .protocol import Results, RunOnGpu, Target
from .results import assess

_CASE_FIELDS = ("detections", "slack", "narrowest", "roundings")


def save(folder: Path, ir: str, compiled: Compiled, case: Case, target: Target) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    BACKENDS[ir].save(compiled.executable, folder)
    if target.architecture:
        nvcc.require_device_code(folder / "model.so")
    if compiled.weights:
        save_arrays(folder / "weights.npz", compiled.weights)
    for number, example in enumerate(case.examples):
        for file, arrays in zip(_example_files(folder, number), example):
            save_arrays(file, arrays)
    manifest = {
        "ir": ir,
        "target": target.architecture or "llvm",
        "has_fallback_schedule": target.has_fallback_schedule,
        "order": compiled.order,
        "examples": len(case.examples),
        **{name: getattr(case, name) for name in _CASE_FIELDS},
    }
    (folder / "manifest.json").write_text(json.dumps(manifest))


def run(folder: Path) -> Results:
    manifest = _manifest(folder)
    backend, on_gpu = BACKENDS[manifest["ir"]], manifest["target"] != "llvm"
    if on_gpu:
        os.environ["NVIDIA_TF32_OVERRIDE"] = "0"  # For a TVM that calls cuBLAS or cuDNN.
    numbers = range(manifest.get("examples", 1))
    examples = [Example(*map(load_arrays, _example_files(folder, each))) for each in numbers]
    weights = load_arrays(folder / "weights.npz") if (folder / "weights.npz").exists() else []
    compiled = Compiled(backend.load(folder), manifest.get("order"), weights)
    fields = {name: manifest[name] for name in _CASE_FIELDS if name in manifest}
    case = Case("", {}, examples, "", frozenset(), 0, None, **fields)
    return assess(case, backend.start(compiled, on_gpu=on_gpu))


def run_on_gpu(request: RunOnGpu) -> Results:
    cuda.find_gpu()  # Initialise CUDA before the case's time limit starts.
    enter("run", request.limit)
    return run(Path(request.artifact))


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
        device = "the CPU"
        if _manifest(artifact)["target"] != "llvm":
            gpu = cuda.find_gpu()
            if gpu is None:
                return 2, "not run, as TVM finds no GPU or cannot load its CUDA library"
            device = str(gpu.device)
            if _manifest(artifact).get("has_fallback_schedule"):
                device += ", with a fallback schedule"
        results = run(artifact)
    except Exception as error:  # The other models may still run.
        return 2, f"not run: {summary(error)}"
    difference = next((each.text for each in results.mismatches), "agrees")
    text = f"{difference}; largest error {results.largest_error:.2g}, on {device}"
    return int(bool(results.mismatches)), text


def _manifest(artifact: Path) -> Any:
    return json.loads((artifact / "manifest.json").read_text())


def _example_files(folder: Path, number: int) -> list[Path]:
    return [folder / f"{name}{number or ''}.npz" for name in ("inputs", "expected")]
