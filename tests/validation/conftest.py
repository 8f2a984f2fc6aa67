import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest
from tvm_tree import TvmTree


@pytest.fixture(autouse=True)
def shared_cache(tmp_path_factory, worker_id, monkeypatch):
    """One for the whole run, and not the user's."""
    folder = tmp_path_factory.getbasetemp()
    folder = folder if worker_id == "master" else folder.parent
    monkeypatch.setenv("REVIEWER_CACHE_DIR", str(folder / "validation-cache"))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # The tests run side by side.


@pytest.fixture
def tree(tmp_path):
    spec = find_spec("tvm") or pytest.skip("the extra `validate` is not installed")
    return TvmTree(tmp_path / "tvm", Path(spec.origin).parent / "relax/frontend")


@pytest.fixture
def checkout(tree):
    """With all of TVM's Python, and the libraries where a build leaves them."""
    installed = Path(find_spec("tvm").origin).parent
    others = shutil.ignore_patterns("__pycache__", "lib", "src", "include", "3rdparty")
    shutil.copytree(installed, tree.root / "python/tvm", ignore=others, dirs_exist_ok=True)
    (tree.root / "build").mkdir()
    (tree.root / "build/lib").symlink_to(installed / "lib")
    tree.commit({".gitignore": "build\n"})
    return tree
