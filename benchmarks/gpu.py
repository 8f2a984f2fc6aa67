"""Shows in one run all that only a real GPU can, and prints the results as a table.

Usage: python -m benchmarks.gpu [--rehearse]

It needs nvcc. A rehearsal runs less, on the tests' stand-in, whose kernels compute nothing.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from reviewer.validation.audit_report import Audit
from reviewer.validation.catalogue import DETECTORS
from reviewer.validation.report import ModelResult
from reviewer.validation.saved import audit_from_json

from .probes.checkout import FRONTEND, Checkout

CONVERTERS = "torch/base_fx_graph_translator.py"
STAND_IN = Path(__file__).parents[1] / "tests/validation/cuda_stand_in.c"
CORES_FOR_A_STEP = 4
# TFLite is left out, so that the machine needs no LiteRT.
ROUTES = "onnx", "torch"
# Every detector's NMS selects by index, so the fix of this cast changes each one's IR.
NARROWED_INDEX = """\
        indices = relax.op.astype(self.env[node.args[2]], "int32")
        return self.block_builder.emit(relax.op.take(self.env[node.args[0]], indices, node.args[1]))
"""
INVERTED_TOPK = "        node.args = (*node.args[:2], (*node.args, -1)[2], False)\n"

Row = tuple[str, str]


class Scale(NamedTuple):
    """`sample` has the options for `probe`, and `fixing` those for `fix --validate`."""

    detectors: list[str]
    sample: list[str]
    fixing: list[str]


FULL = Scale([*DETECTORS], ["--cases=3"], ["--budget=40"])
REHEARSAL = Scale(
    ["faster-rcnn-small", "mask-rcnn-small"],
    ["--shard=1/100", "--cases=2"],
    ["--budget=2", "--model=changed", "--route=onnx"],
)


def detectors(checkout: Checkout, scale: Scale) -> list[Row]:
    _prepend(checkout, "_index_select", NARROWED_INDEX)
    checkout.commit()
    checkout.run("fix", "--unsafe-fixes", "--select=int32-index", str(FRONTEND / CONVERTERS))
    kept = checkout.root / "kept"
    models = (f"--model={each}" for each in scale.detectors)
    report = checkout.report("--require-gpu", f"--keep={kept}", *models)
    rows = [(f"`{each.model}`, before and after a fix", _result(each)) for each in report.models]
    ran = subprocess.run([sys.executable, kept / "run.py"], capture_output=True, text=True)
    on_gpu = [each for each in ran.stdout.splitlines() if "-sm_" in each]
    agreeing = sum(": agrees;" in each for each in on_gpu)
    rows.append(("The kept `run.py`", f"{agreeing} of {len(on_gpu)} agree on the GPU"))
    return rows + [("A problem", each) for each in report.problems]


def wrong_edit(checkout: Checkout, scale: Scale) -> list[Row]:
    _prepend(checkout, "_topk", INVERTED_TOPK)
    report = checkout.report("--require-gpu", "--model=faster-rcnn-small")
    result = " ".join([*map(_result, report.models), *report.problems])
    return [("`topk` takes the smallest, on `faster-rcnn-small`", result)]


def fixing(checkout: Checkout, scale: Scale) -> list[Row]:
    options = "--unsafe-fixes", "--validate", "--require-gpu", *scale.fixing
    done = checkout.run("fix", *options, *(str(FRONTEND / each) for each in ROUTES))
    text = " ".join(done.stdout.decode().split())
    said = re.findall(r"Verdict: [\w-]+|nothing was validated|Fixed \d+ findings?", text)
    result = "; ".join([*said, f"{text.count('Left out:')} left out", f"status {done.returncode}"])
    return [(f"`fix --unsafe-fixes --validate {scale.fixing[0]}`, on two importers", result)]


def probes(checkout: Checkout, scale: Scale) -> list[Row]:
    return [_audit(checkout, f"--route={route}", *scale.sample) for route in ROUTES]


def _audit(checkout: Checkout, *options: str) -> Row:
    done = checkout.run("probe", "--require-gpu", "--output-format=json", *options)
    audit = Audit.of(audit_from_json(done.stdout))
    only_there = [each for each in audit.failures if each.target == "cuda" and each.is_right_on_cpu]
    kinds = Counter(each.kind for each in only_there)
    symptoms = ", ".join(f"{number} {kind}" for kind, number in kinds.items()) or "none"
    result = (
        f"Of {audit.cases} cases, {sum(each.ran_on_gpu for each in audit.operators)} ran on the GPU"
        f" and {sum(each.cases for each in only_there)} fail only for CUDA."
        f" Their symptoms: {symptoms}."
    )
    return f"`probe {' '.join(options)}`", " ".join([result, *audit.problems])


def _prepend(checkout: Checkout, method: str, lines: str) -> None:
    path = checkout.frontend / CONVERTERS
    text, count = re.subn(rf"(?m)^    def {method}\(.*:\n", rf"\g<0>{lines}", path.read_text())
    assert count == 1, f"this TVM has no {method} to edit"
    path.write_text(text)


def _result(model: ModelResult) -> str:
    text = f"`{model.verdict or 'not compared'}`"
    if model.ran_on:
        text += f" on {model.device}, with a largest error of {model.largest_error:.2g}"
    return f"{text}; fallback schedule" if "fallback schedule" in model.detail else text


def _timed(step: Callable[[Checkout, Scale], list[Row]], scale: Scale, folder: Path) -> list[str]:
    began = time.monotonic()
    rows = step(Checkout.of_installed_tvm(folder / step.__name__), scale)
    seconds = [f"{time.monotonic() - began:.0f}", *[""] * (len(rows) - 1)]
    return [f"| {run} | {result} | {s} |" for (run, result), s in zip(rows, seconds, strict=True)]


def main(*flags: str) -> None:
    is_rehearsal = {(): False, ("--rehearse",): True}[flags]
    scale, cores = REHEARSAL if is_rehearsal else FULL, len(os.sched_getaffinity(0))
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["REVIEWER_CACHE_DIR"] = f"{folder}/cache"
        if is_rehearsal:
            options = "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1"
            subprocess.run(["cc", *options, "-o", f"{folder}/libcuda.so.1", STAND_IN], check=True)
            os.environ["LD_PRELOAD"] = f"{folder}/libcuda.so.1"
        print("| Run | Result | Seconds |\n|---|---|---|", flush=True)
        with ThreadPoolExecutor(max(1, cores // CORES_FOR_A_STEP)) as threads:
            steps = detectors, wrong_edit, fixing, probes
            for lines in threads.map(lambda each: _timed(each, scale, Path(folder)), steps):
                print(*lines, sep="\n", flush=True)
    cpu = sum(os.times()[2:4])
    print(f"\n{time.monotonic() - began:.0f} s on {cores} cores, and {cpu:.0f} s of CPU.")


if __name__ == "__main__":
    main(*sys.argv[1:])
