"""The founding case, on a real build of TVM at 8b4ca61c80."""

import os
import subprocess
from pathlib import Path

import pytest
from tvm_tree import TvmTree

PYTHON = os.environ.get("REVIEWER_RELAY_PYTHON")
REASON = "REVIEWER_RELAY_PYTHON does not name an interpreter with a build of TVM at 8b4ca61c80"
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not PYTHON, reason=REASON)]


@pytest.fixture
def tree(tmp_path):
    code = "import tvm.relay.frontend as f; print(f.__path__[0])"
    installed = subprocess.check_output([PYTHON, "-c", code], text=True).strip()
    return TvmTree(tmp_path / "tvm", Path(installed), ["--python", PYTHON])


def test_the_resolver_fixes_leave_mask_rcnn_and_the_probes_right(tree):
    file = str(tree.frontend / "pytorch.py")
    models = "--model", "mask-rcnn-small", "--model", "probes"
    fix = "fix", "--unsafe-fixes", "--select", "infer-value-try", "--validate", "--python", PYTHON

    result = tree.run(*fix, *models, file)

    assert result.exit_code == 0, result.output
    assert "Fixed 7 findings" in result.stdout
    assert "Verdict: unchanged" in result.stdout
    assert "no model exercised" not in result.stdout


def test_breaking_the_static_branch_of_interpolate_is_caught_by_its_probe(tree):
    static = "out_size = [np.asscalar(res.asnumpy().astype(np.int)) for res in infer_res]"
    tree.replace("pytorch.py", static, "out_size = [res.asnumpy() for res in infer_res[:1]]")
    (model,) = tree.validate("--model", "interpolate")["models"]
    assert (model["ir"], model["verdict"]) == ("relay", "regressed")
