"""Cases for Relay: as they are handed over, and on a real build where there is one."""

import json
import os
import pickletools
import subprocess
from pathlib import Path

import pytest
from tvm_tree import TvmTree
from workspace import COMMAND

pytestmark = pytest.mark.slow

PYTHON = os.environ.get("REVIEWER_ANY_RELAY_PYTHON") or os.environ.get("REVIEWER_RELAY_PYTHON")
needs_relay = pytest.mark.skipif(not PYTHON, reason="REVIEWER_ANY_RELAY_PYTHON is not set")


def test_an_onnx_case_needs_no_new_package_to_open(tmp_path):
    onnxruntime, np = map(pytest.importorskip, ("onnxruntime", "numpy"))
    from reviewer.worker.cases.files import read_case, write_case
    from reviewer.worker.cases.onnx import SerializedOnnxSource
    from reviewer.worker.routes import ROUTES

    route, file = ROUTES["relay"]["onnx"], str(tmp_path / "case")
    source = SerializedOnnxSource("onnx", tmp_path)
    for number in range(4):
        write_case(source.case("Gather", [11], number), file)
        operations = {each.name for each, *_ in pickletools.genops(Path(file).read_bytes())}
        assert not operations & {"GLOBAL", "STACK_GLOBAL"}
        case = read_case(file)
        assert not case.options and "parser" not in case.code
        (model,) = route.load(case)
        session = onnxruntime.InferenceSession(model.SerializeToString())
        for inputs, expected in case.examples:
            outputs = session.run(None, dict(zip(case.names, inputs, strict=True)))
            np.testing.assert_array_equal(outputs[0], expected[0], strict=True)


def test_a_trace_that_disagrees_with_the_right_result_is_dropped():
    np = pytest.importorskip("numpy")
    pytest.importorskip("torch")
    from reviewer.worker.cases.case import Case, Example, NoOracle
    from reviewer.worker.routes import ROUTES

    code = (
        "import torch\nscript_module = torch.jit.trace(torch.neg, torch.ones(1))\ninput_infos = 1"
    )
    ones = np.ones(1, "float32")
    right, wrong = (Case(code, {}, [Example([ones], [e])], "", set(), 1, 0) for e in (-ones, ones))
    assert ROUTES["relay"]["torch"].load(right)[1] == 1
    with pytest.raises(NoOracle):
        ROUTES["relay"]["torch"].load(wrong)


@needs_relay
@pytest.mark.parametrize(
    ("operator", "file", "old", "new"),
    [
        ("Neg", "onnx.py", '"Neg": Renamer("negative")', '"Neg": Renamer("abs")'),
        ("aten.neg", "pytorch.py", 'unary("negative")', 'unary("abs")'),
    ],
)
def test_a_wrong_converter_is_found_and_regressed(tmp_path, operator, file, old, new):
    code = "import tvm.relay.frontend as f; print(f.__path__[0])"
    installed = subprocess.check_output([PYTHON, "-c", code], text=True).split()[-1]
    tree = TvmTree(tmp_path / "tvm", Path(installed), ["--python", PYTHON])
    tree.replace(file, old, new)
    result = tree.run("probe", operator, "--cases=4", "--python", PYTHON, "--output-format=json")
    wrong, *_ = json.loads(result.stdout)["failures"]
    assert wrong["kind"] == "wrong-values"
    (tree.root / "script.py").write_text(wrong["reproducer"])
    assert subprocess.run([PYTHON, "script.py"], cwd=tree.root).returncode == 0
    reproduce = [*COMMAND, "reproduce", "script.py", "--python", PYTHON]
    assert subprocess.run(reproduce, cwd=tree.root).returncode == 1
    report = tree.validate("--model=changed", "--budget=4")
    assert (report["verdict"], report["models"][0]["ir"]) == ("regressed", "relay")
