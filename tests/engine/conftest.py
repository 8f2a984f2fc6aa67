from pathlib import Path

import pytest
from hooked import Hooked


@pytest.fixture
def vendor_pack(install_pack):
    install_pack(Path(__file__).with_name("vendor_pack.py").read_text(encoding="utf-8"))


@pytest.fixture
def repository(workspace, monkeypatch, tmp_path):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "pre-commit"))
    workspace.git("init", "--quiet", "--initial-branch", "main")
    return Hooked(workspace.root)
