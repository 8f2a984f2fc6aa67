"""Touches converters in which TVM 0.27 has a known bug, and shows what the probes call old.

Usage: python -m benchmarks.probes.known_bugs

No edit changes behaviour. Each failure is listed with whether its script fails too.
"""

import tempfile
from pathlib import Path

from .checkout import Checkout

ONNX = "onnx/onnx_frontend.py"
SHARED = "torch/base_fx_graph_translator.py"
EXPORTED = "torch/exported_program_translator.py"

# Each bug's name, its file, and the text after which the edit goes.
BUGS = (
    ("Resize at opset 10", ONNX, "# Extract the many attributes of resize.", "\n        bb = bb"),
    ("An empty backward Slice", ONNX, "starts = get_constant(inputs[1], params)", "; bb = bb"),
    ("True division of integers", EXPORTED, '"div.Tensor": self._binary_op(', "*(), "),
    ("Floor division by an int", SHARED, "inp_2 = args[1]", "; node = node"),
    (
        "instance_norm with running statistics",
        EXPORTED,
        "def _instance_norm(self, node: fx.Node):",
        "\n        node = node",
    ),
)


def main() -> None:
    for bug, file, text, addition in BUGS:
        with tempfile.TemporaryDirectory() as folder:
            checkout = Checkout.of_installed_tvm(Path(folder))
            path = checkout.frontend / file
            path.write_text(path.read_text().replace(text, text + addition, 1))
            report = checkout.validate("--route=onnx" if file == ONNX else "--route=torch")
            print(f"{bug}: {report.verdict}", flush=True)
            for each in report.old_failures:
                fails = each.reproducer and not checkout.passes(each.reproducer)
                script = "its script fails" if fails else "NO SCRIPT THAT FAILS"
                print(f"    {each.cases} x {each.model}: {each.detail}; {script}")
                print(f"        {each.right} against {each.wrong}", flush=True)


if __name__ == "__main__":
    main()
