"""Validates mechanical edits to the installed TVM's converters.

Usage: python -m benchmarks.probes.edits harmful|harmless SEED COUNT [FOLDER...]

The folders are the frontend's, and default to onnx and torch.
An edit that is not caught counts as a miss, unless equivalent.toml says why it changes nothing.
"""

import os
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

from reviewer.toml import parse_toml

from .checkout import Checkout, installed_frontend
from .mutations import HARMFUL, HARMLESS, Mutation, draw


def verdict_of(mutation: Mutation, *, is_harmful: bool) -> str:
    with tempfile.TemporaryDirectory() as folder:
        checkout = Checkout.of_installed_tvm(Path(folder))
        (checkout.frontend / mutation.file).write_bytes(mutation.data)
        report = (checkout.regression_or_whole if is_harmful else checkout.validate)("--jobs=1")
    verdict = report.verdict if report.compared else "not compared"
    lines = [f"{verdict}: {mutation.name}"]
    if (verdict == "regressed") != is_harmful:
        lines += [mutation.before, mutation.after, *report.problems]
        lines += [f"{e.operator} by {e.route}: {e.detail}" for e in report.operators[:4]]
        lines += [f"{each.model}: {each.detail}" for each in report.failures]
    print("\n    ".join(lines), flush=True)
    return verdict


def main(kind: str, seed: str, count: str, *folders: str) -> None:
    is_harmful = {"harmful": True, "harmless": False}[kind]
    kinds = HARMFUL if is_harmful else HARMLESS
    drawn = draw(installed_frontend(), kinds, int(seed), folders or ("onnx", "torch"))
    mutations = list(islice(drawn, int(count)))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
        verdicts = list(threads.map(lambda e: verdict_of(e, is_harmful=is_harmful), mutations))
    print(dict(Counter(verdicts)))
    if is_harmful:
        equivalent = parse_toml(Path(__file__).with_name("equivalent.toml").read_text())
        missed = [e.name for e, v in zip(mutations, verdicts, strict=True) if v != "regressed"]
        caught, excused = len(mutations) - len(missed), len(equivalent.keys() & missed)
        print(f"Caught {caught} of the {len(mutations) - excused} that change behaviour.")


if __name__ == "__main__":
    main(*sys.argv[1:])
