"""What `reviewer probe MODEL` costs with an empty cache, in time and in memory."""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnx
import onnx.parser

from benchmarks.timing import REVIEWER

from . import zoo

_MODEL = """\
import torch, torchvision
def make():
    return torchvision.models.resnet18().eval(), (torch.rand(1, 3, 224, 224),)
"""
_FROM_MODULE = f"""{_MODEL}
from tvm.relax.frontend.torch import from_exported_program
model, example = make()
module, x = from_exported_program(torch.export.export(model, example)), example[0].numpy()
"""
_FROM_FILE = """\
import numpy, onnx, sys
from tvm.relax.frontend.onnx import from_onnx
module, x = from_onnx(onnx.load(sys.argv[1])), numpy.ones((2, 3, 64, 64), "float32")
"""
_BY_HAND = """
import tvm
from tvm import relax
executable = relax.build(relax.transform.DecomposeOpsForInference()(module), "llvm")
relax.VirtualMachine(executable, tvm.cpu())["main"](tvm.runtime.tensor(x))
"""
# In TVM 0.27, Tile refuses what Shape gives, and Celu has no converter.
_LAYER = """
    a{n} = MatMul(x{n}, w{n})  b{n} = Celu(a{n})  s{n} = Shape(one)  c{n} = Tile(b{n}, s{n})
    d{n} = Add(c{n}, x{n})  e{n} = Softmax(d{n})  f{n} = Transpose(e{n})  g{n} = Tanh(f{n})
    h{n} = Mul(g{n}, w{n})  x{next} = Sub(h{n}, x{n})"""
_WIDTH = 16


def main(folder: Path) -> None:
    onnx_file, detector = map(str, zoo.exported(folder, ["mobilenet_v2.onnx", "ssdlite.onnx"]))
    (folder / "resnet.py").write_text(_MODEL)
    for name, by_hand in ((f"{folder}/resnet.py:make", _FROM_MODULE), (onnx_file, _FROM_FILE)):
        plain, _ = _cost(sys.executable, "-c", by_hand + _BY_HAND, name)
        ours, _ = _cost(REVIEWER, "probe", name)
        print(f"{name}: {ours:.1f} s, {ours / plain:.2f} times {plain:.1f} s by hand", flush=True)
    for name in (_stack(folder, 15), _stack(folder, 150), detector):
        seconds, megabytes = _cost(REVIEWER, "probe", name)
        print(f"{name}: {seconds:.1f} s, {megabytes} MB", flush=True)


def _stack(folder: Path, layers: int) -> str:
    """Ten nodes a layer, two of which are blockers."""
    nodes = "".join(_LAYER.format(n=each, next=each + 1) for each in range(layers))
    square = f"float[{_WIDTH},{_WIDTH}]"
    model = onnx.parser.parse_model(
        f'<ir_version: 9, opset_import: ["" : 18]> stack ({square} x0, float[1,1] one)'
        f" => ({square} x{layers}) {{ {nodes} }}"
    )
    weights = np.random.RandomState(0).randn(layers, _WIDTH, _WIDTH).astype("float32") / _WIDTH
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(each, f"w{number}") for number, each in enumerate(weights)
    )
    onnx.save(model, file := str(folder / f"stack{layers}.onnx"))
    return file


def _cost(*command: str) -> tuple[float, int]:
    """Wall time, and the peak proportional set size of the process and its descendants."""
    with tempfile.TemporaryDirectory() as cache:
        began, peak = time.monotonic(), 0
        variables = {**os.environ, "REVIEWER_CACHE_DIR": cache, "TVM_NUM_THREADS": "1"}
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(command, env=variables, stdout=quiet, stderr=quiet)
        while process.returncode is None:
            peak = max(peak, _kilobytes(process.pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.5)
    assert process.returncode in ((0, 1) if command[0] == REVIEWER else (0,)), command
    return time.monotonic() - began, peak // 1024


def _kilobytes(pid: int) -> int:
    with suppress(OSError):
        own = re.findall(r"(?m)^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())
        lists = (each.read_text() for each in Path(f"/proc/{pid}/task").glob("*/children"))
        return sum(map(int, own)) + sum(_kilobytes(int(e)) for each in lists for e in each.split())
    return 0
