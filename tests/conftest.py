import pytest
from workspace import Workspace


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
