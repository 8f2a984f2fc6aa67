"""A damaged cache is made again, and changes no verdict."""

import os
import sys

import pytest

from reviewer.engine.caches import cache_folder
from reviewer.validation.execution import cache
from reviewer.validation.execution.workspace import open_workspace
from reviewer.validation.options import Options

DAMAGE = {
    "cut-short": lambda file: os.truncate(file, file.stat().st_size // 2),
    "emptied": lambda file: file.write_bytes(b""),
    "overwritten": lambda file: file.write_bytes(b"\xff" * file.stat().st_size),
    "deleted": lambda file: file.unlink(),
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("REVIEWER_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache/validation"


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_made_again_once(tmp_path, folder, damage):
    made = []

    def remembered():
        return cache.Cache(tmp_path).remember("key", lambda: made.append(1) or "the right answer")

    remembered()
    DAMAGE[damage](*folder.iterdir())
    assert (remembered(), remembered(), len(made)) == ("the right answer", "the right answer", 2)


def test_a_run_leaves_the_cache_within_its_bound(folder, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 350_000)
    with open_workspace(Options(sys.executable), print) as workspace:
        for number in range(10):
            workspace.cache.put(str(number), bytes(100_000), is_lasting=True)
    assert len([*folder.iterdir()]) == 3


@pytest.mark.slow
def test_files_that_were_cut_short_leave_the_verdict_as_it_was(tree, folder):
    tree.replace("onnx/onnx_frontend.py", "relax.op.nn.leakyrelu(x,", "relax.op.nn.leakyrelu(-x,")
    arguments = "validate", "--model=changed", "--budget=4", "--output-format=json"
    report = tree.run(*arguments).stdout
    for file in folder.iterdir():
        DAMAGE["cut-short"](file)
    assert '"verdict": "regressed"' in report and tree.run(*arguments).stdout == report


@pytest.mark.slow
def test_nothing_of_a_users_own_model_outlasts_the_run(tree, folder):
    model = tree.onnx_model("own", "(float[4] x) => (float[4] y) { y = Tanh(x) }")
    assert tree.validate(model)["status"] == 0
    (index,) = folder.iterdir()
    assert index.stat().st_size < 200


@pytest.mark.skipif(sys.platform != "linux", reason="each system has its own cache folder")
@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ([], "HOME/.cache/tvm-reviewer"),
        (["XDG_CACHE_HOME"], "XDG_CACHE_HOME/tvm-reviewer"),
        (["XDG_CACHE_HOME", "REVIEWER_CACHE_DIR"], "REVIEWER_CACHE_DIR"),
    ],
)
def test_the_environment_chooses_the_folder(tmp_path, monkeypatch, variables, expected):
    for name in ("XDG_CACHE_HOME", "REVIEWER_CACHE_DIR"):
        monkeypatch.setenv(name, "")
    for name in ("HOME", *variables):
        monkeypatch.setenv(name, str(tmp_path / name))
    assert cache_folder() == tmp_path / expected
