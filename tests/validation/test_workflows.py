"""The documented workflows that validate and audit, run by act on one shard and few cases."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from act import Act, documented_workflows, with_plain_step
from scenario import Scenario
from workspace import Workspace

pytestmark = [pytest.mark.slow, pytest.mark.nightly]

AFTER_BUILD, ON_WHEEL, BOT = documented_workflows("docs/validation.md")
(AUDIT,) = documented_workflows("docs/audit.md")
INSTALLED = Path(sysconfig.get_path("purelib"))
FILE = "python/tvm/relax/frontend/onnx/onnx_frontend.py"
RETURN = "        return relax.op.nn.leakyrelu(x, alpha)\n"


@pytest.fixture
def pull(tmp_path):
    """It breaks LeakyRelu, and `main` has moved on."""
    if not any(INSTALLED.glob("apache_tvm-0.27.*")):
        pytest.skip("the workflows pin apache-tvm 0.27")
    pull, skipped = Scenario(tmp_path), shutil.ignore_patterns("__pycache__")
    frontend = "tvm/relax/frontend"
    shutil.copytree(INSTALLED / frontend, pull.origin.root / "python" / frontend, ignore=skipped)
    pull.open({}, {})
    pull.push(
        {FILE: pull.origin.read(FILE).replace(RETURN, f"        alpha *= 2\n{RETURN}").encode()}
    )
    pull.advance_base({"README": "More.\n"})
    yield pull
    pull.github.close()


@pytest.fixture
def act(pull, tmp_path, monkeypatch):
    """New environments see this one's packages, so that TVM and PyTorch are not downloaded."""
    act, home = Act(pull, tmp_path / "act"), Workspace(tmp_path / "home")
    python3 = f"""
        #!/bin/bash
        {sys.executable} "$@" && cd "${{!#}}"/lib/*/site-packages && echo {INSTALLED} > outer.pth
        """
    home.write({"bin/python3": python3, ".bash_profile": f". {home.root}/build/bin/activate"})
    (home.root / "bin/python3").chmod(0o755)
    subprocess.run([home.root / "bin/python3", "-m", "venv", home.root / "build"], check=True)
    monkeypatch.setenv("HOME", str(home.root))
    monkeypatch.setenv("PATH", str(home.root / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("PIP_REQUIRE_VIRTUALENV", "1")
    return act


@pytest.mark.parametrize("workflow", [AFTER_BUILD, ON_WHEEL], ids=["build", "wheel"])
def test_a_regression_gets_from_validation_to_a_comment(act, pull, workflow):
    few = "--model changed --budget 20 --base"
    workflow = workflow.replace(" --model all", "").replace("--base", few)
    validation = act.run(workflow.replace("[1, 2, 3, 4]", "[1]").replace("SHARD/4", "SHARD/1"))
    review = act.run(with_plain_step(BOT), "workflow_run")
    assert [path for path, _ in pull.places] == [FILE], validation.stdout + review.stdout
    assert (validation.returncode, "Verdict: regressed" in pull.summary) == (1, True)


def test_the_weekly_audit_leaves_scripts_and_does_not_fail(act, pull):
    pull.origin.git("branch", "--force", "main", "topic")
    few = 'LeakyRelu --route onnx --cases 5 --shard "$SHARD/1"'
    workflow = AUDIT.replace("[1, 2, 3, 4, 5, 6, 7, 8]", "[1]").replace('--shard "$SHARD/8"', few)
    job = act.run(workflow, "workflow_dispatch")
    assert job.returncode == 0, job.stdout
    assert any(act.artifacts.glob("*/bugs/test_onnx_leakyrelu_*.py"))
