"""A frontend on a TVM that it does not fit, and on the build of its own checkout."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from workspace import REPOSITORY

pytestmark = pytest.mark.slow

BASE = "torch/base_fx_graph_translator.py"
TOPK = "--model=topk", "--target=llvm"
ADVICE = "install the apache-tvm release that the tree is based on"
NEW_API = "\n\ndef only_in_the_tree():\n    return 1\n"


def add_api(checkout):
    with (checkout.root / "python/tvm/relax/__init__.py").open("a") as file:
        file.write(NEW_API)


@pytest.mark.parametrize("when", ["loading", "converting"])
def test_a_frontend_for_another_tvm_leaves_a_report_that_says_so(tree, tmp_path, when):
    if when == "loading":
        tree.replace(BASE, "import abc\n", "import abc\nfrom tvm.relax import FromTheFuture\n")
    else:
        tree.prepend(BASE, "_topk", "relax.FromTheFuture")
    tree.commit()
    result = tree.run("validate", *TOPK, "--output-format=json")
    assert result.exit_code == 2
    assert ADVICE in result.stdout

    (tmp_path / "report.json").write_text(result.stdout)
    bot = tree.run("pr", "--dry-run", "--base=HEAD", f"--validation={tmp_path / 'report.json'}")
    summary = json.loads(bot.stdout)["summary"]
    assert "nothing was validated" in summary
    assert "does not fit the TVM" in summary and "FromTheFuture" in summary


def test_what_only_the_wheel_lacks_is_no_regression_and_a_typo_is(checkout):
    add_api(checkout)
    checkout.commit()
    checkout.prepend(BASE, "_topk", "relax.only_in_the_tree()")
    report = checkout.validate(*TOPK)
    assert (report["status"], report["compared"]) == (2, 0)
    assert ADVICE in report["problems"][0]

    checkout.replace(BASE, "relax.only_in_the_tree()", "relax.only_in_the_tre()")
    assert checkout.validate(*TOPK)["verdict"] == "regressed"


def test_the_documented_step_uses_the_checkouts_own_build(checkout, tmp_path):
    checkout.git("update-ref", "refs/remotes/origin/main", "HEAD")
    add_api(checkout)
    checkout.prepend(BASE, "_topk", "node.update_arg(1, 1 + relax.only_in_the_tree())")
    checkout.commit()
    page = (REPOSITORY / "docs/validation.md").read_text(encoding="utf-8")
    (command,) = re.findall(r"(?m)^ *(python -m reviewer validate (?:.*\\\n)*.*)", page)
    variables = {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "PYTHONPATH": str(checkout.root / "python"),
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_BASE_REF": "main",
    }
    command = command.replace(" validate ", " validate --model topk ")
    done = subprocess.run(command, shell=True, cwd=checkout.root, env=os.environ | variables)
    (model,) = json.loads((tmp_path / "validation.json").read_text())["models"]
    assert (done.returncode, model["stage"], model["disagreed_before"]) == (1, "compare", False)
    assert checkout.git("status", "--porcelain", "--", ":!*.pyc") == ""


def test_a_base_that_the_heads_build_cannot_serve_is_not_improved_on(checkout, monkeypatch):
    add_api(checkout)
    checkout.prepend(BASE, "_topk", "relax.only_in_the_tree()")
    checkout.commit()
    checkout.git("restore", "--source=HEAD~", ".")
    monkeypatch.setenv("PYTHONPATH", str(checkout.root / "python"))
    (model,) = checkout.validate(*TOPK)["models"]
    assert model["verdict"] is None
    assert "The base's frontend does not fit this TVM" in model["detail"]
