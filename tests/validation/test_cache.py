"""A damaged cache is made again, and changes no verdict."""

import os
import sys

import pytest

from reviewer.engine.caches import cache_folder
from reviewer.validation.execution.cache import Cache

DAMAGE = {
    "cut-short": lambda file: os.truncate(file, file.stat().st_size // 2),
    "emptied": lambda file: file.write_bytes(b""),
    "overwritten": lambda file: file.write_bytes(b"\xff" * file.stat().st_size),
    "deleted": lambda file: file.unlink(),
}


@pytest.mark.parametrize("name", ["result", "checksum"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_made_again_once(tmp_path, damage, name):
    made = []

    def make(folder):
        made.append((folder / "result").write_text("the right answer"))
        return True

    cache = Cache(tmp_path / "cache", tmp_path)
    entry = cache.entry("key", make)
    DAMAGE[damage](entry.folder / name)
    assert cache.entry("key", make) == cache.entry("key", make) == entry
    assert ((entry.folder / "result").read_text(), len(made)) == ("the right answer", 2)


@pytest.mark.slow
def test_files_that_were_cut_short_leave_the_verdict_as_it_was(tree, tmp_path, monkeypatch):
    monkeypatch.setenv("REVIEWER_CACHE_DIR", str(tmp_path / "cache"))
    copy = "self.env[node.args[0]] = self.block_builder.emit(-(-self.env[node.args[0]]))"
    tree.prepend("torch/base_fx_graph_translator.py", "_topk", copy)
    arguments = "--model=topk", "--target=llvm"
    assert tree.validate(*arguments)["verdict"] == "equivalent"
    for pattern, remade in [("*/outputs.npz", "base: run"), ("*/*.pt2", "export")]:
        (file,) = (tmp_path / "cache").glob(pattern)
        DAMAGE["cut-short"](file)
        report = tree.validate(*arguments)
        assert (report["verdict"], remade in report["progress"]) == ("equivalent", True)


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
