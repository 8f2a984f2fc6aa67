"""Makes seeded wrong edits to lines that a model runs, and checks each verdict of `validate`.

Usage: python benchmarks/seeded_edits.py [COUNT]

The check shares nothing with the validator but the model. It imports an edited copy of the whole
tvm package, reads the IR as text and constants, and compares outputs element by element.
"""

import ast
import hashlib
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from reviewer.findings import Edit
from reviewer.source import Source

MODEL = "faster-rcnn-small"
FILE = "relax/frontend/torch/base_fx_graph_translator.py"
REVIEWER = [sys.executable, "-m", "reviewer", "validate", "--output-format=json", "--target=llvm"]


def observe(depth: str) -> None:
    """Print the IR and the outputs. It runs with the edited package first on the path."""
    import torch
    import tvm
    from tvm.relax.frontend.torch import from_exported_program

    from reviewer.worker.cases.models.torch_export import make

    torch.manual_seed(0)
    with torch.no_grad():
        subject = make(MODEL, "relax", "torch")
        program = torch.export.export(subject.module, subject.example)
    lines = set()

    def trace(frame: Any, event: str, argument: object) -> Any:
        if not frame.f_code.co_filename.endswith(FILE):
            return None
        lines.add(frame.f_lineno)
        return trace

    sys.settrace(trace if depth == "all" else None)
    module = from_exported_program(program)
    sys.settrace(None)
    digest = hashlib.sha256(module.script().encode())

    def add_constant(node: Any) -> None:
        for holder in (getattr(node, name, None) for name in ("data", "value")):
            digest.update(
                holder.numpy().tobytes() if holder is not None and hasattr(holder, "numpy") else b""
            )

    tvm.relax.analysis.post_order_visit(module["main"], add_constant)
    seen = {"ir": digest.hexdigest(), "lines": sorted(lines), "outputs": []}
    if depth != "ir":
        machine = tvm.relax.VirtualMachine(tvm.relax.build(module, "llvm"), tvm.cpu())
        outputs = machine["main"](tvm.runtime.tensor(subject.inputs[0].numpy()))
        seen["outputs"] = [value for each in outputs for value in each.numpy().ravel().tolist()]
    print(json.dumps(seen))


def blunt_edits(source: Source, lines: set[int]) -> Iterator[Edit]:
    for node in ast.walk(source.parse()):
        if not isinstance(node, ast.expr) or not node.lineno == node.end_lineno in lines:
            continue
        match node:
            case ast.Constant(bool(value)):
                text = str(not value)
            case ast.Constant(int(value) | float(value)):
                text = str(value + 1)
            case ast.Compare():
                text = f"(not {ast.unparse(node)})"
            case ast.Call(callee, [first, second], []) if "relax.op" in ast.unparse(callee):
                text = ast.unparse(ast.Call(callee, [second, first], []))
            case _:
                continue
        yield Edit(source.path, source.span(node), text)


def subtle_edits(source: Source, lines: set[int]) -> Iterator[Edit]:
    """These make a converter's result 0.1% too large, so the model still imports."""
    scale = "(lambda v: self.block_builder.emit(v * relax.const(1.001, v.ty.dtype)))"
    for node in ast.walk(source.parse()):
        match node:
            case ast.Return(ast.Call(ast.Attribute(_, "emit")) as call) if node.lineno in lines:
                span = source.span(call)
                yield Edit(source.path, span, f"{scale}({source.read(span)})")


def main(count: int, root: Path) -> None:
    def output_of(*command: str, **environment: str) -> Any:
        done = subprocess.run(command, cwd=root, env=os.environ | environment, capture_output=True)
        return json.loads(done.stdout.splitlines()[-1] if environment else done.stdout)

    def truth(depth: str) -> Any:
        return output_of(sys.executable, __file__, depth, PYTHONPATH=str(root / "python"))

    spec = find_spec("tvm")
    assert spec and spec.origin, "install the extra `validate`"
    shutil.copytree(Path(spec.origin).parent, root / "python/tvm")
    identity = "-c user.name=benchmark -c user.email=benchmark@example.invalid"
    commit = f"git init -q && git add '*.py' && git {identity} commit -qm base"
    subprocess.run(commit, shell=True, cwd=root, check=True)
    path = root / "python/tvm" / FILE
    source, base = Source(path, path.read_bytes()), truth("all")
    tally: Counter[str] = Counter()
    kinds = (list(each(source, set(base["lines"]))) for each in (subtle_edits, blunt_edits))
    for edit in (each for kind in kinds for each in random.Random(0).sample(kind, count // 2)):
        path.write_bytes(source.edited([edit]).data)
        report = output_of(*REVIEWER, "--model", MODEL)
        verdict, is_true = report["verdict"], True
        if verdict in ("unchanged", "not-covered"):
            is_true = truth("ir")["ir"] == base["ir"]
        elif verdict != "regressed":
            pairs = zip(truth("outputs")["outputs"], base["outputs"], strict=True)
            is_true = all(abs(new - old) < 1e-4 for new, old in pairs)
        outcome = f"{verdict} {report['models'][0]['stage'] or ''}".strip()
        if not is_true:
            outcome += " WRONG"
        tally[outcome] += 1
        print(f"line {edit.span.start.line}: {edit.text[:60]!r}: {outcome}", flush=True)
    print(dict(tally))
    sys.exit(any("WRONG" in each for each in tally))


if __name__ == "__main__":
    argument = sys.argv[1] if sys.argv[1:] else "20"
    if argument.isdigit():
        with tempfile.TemporaryDirectory() as folder:
            main(int(argument), Path(folder))
    else:
        observe(argument)
