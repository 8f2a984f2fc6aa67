import compileall
import gc
import os
from pathlib import Path

import pytest
from workspace import REPOSITORY, Workspace


def pytest_configure(config):
    gc.set_threshold(100_000)  # As the program does for itself.
    if not hasattr(config, "workerinput"):
        # Under PYTHONDONTWRITEBYTECODE, each process that a test starts would compile these.
        for folder in ("reviewer", "rules"):
            compileall.compile_dir(REPOSITORY / folder, quiet=2)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers(config):
    """One file or test starts sooner without workers. None leaves their number to xdist."""
    return 0 if len(config.args) == 1 and not Path(config.args[0]).is_dir() else None


def pytest_collection_finish():
    gc.freeze()  # The tests and their libraries stay, so collections need not scan them.


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("REVIEWER_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
    for name in ("FORCE_COLOR", "NO_COLOR", "GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def workspace(tmp_path):
    root = tmp_path.resolve() / "project"
    root.mkdir()
    return Workspace(root)


@pytest.fixture
def install_pack(tmp_path, monkeypatch):
    """Install a rule pack, as pip would, for commands that are spawned."""

    def install(code, target="vendor_rules"):
        site = tmp_path / "site"
        record = site / "vendor_rules-1.dist-info"
        record.mkdir(parents=True)
        (record / "METADATA").write_text("Metadata-Version: 2.1\nName: vendor-rules\nVersion: 1\n")
        (record / "entry_points.txt").write_text(f"[reviewer.rules]\nvendor = {target}\n")
        (site / "vendor_rules.py").write_text(code, encoding="utf-8")
        monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)

    return install
