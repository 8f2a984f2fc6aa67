import os
from pathlib import Path

import pytest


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


@pytest.fixture
def vendor_pack(install_pack):
    install_pack(Path(__file__).with_name("vendor_pack.py").read_text(encoding="utf-8"))
