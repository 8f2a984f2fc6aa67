from pathlib import Path

import pytest


@pytest.fixture
def vendor_pack(install_pack):
    install_pack(Path(__file__).with_name("vendor_pack.py").read_text(encoding="utf-8"))
