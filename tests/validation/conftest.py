import os
import shutil
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest
from trimming import trim
from tvm_tree import TvmTree
from warm_workers import WarmTemplates, environment

from reviewer.validation.execution import workspace as execution

# It changes a module of the worker's interpreter as soon as that has loaded.
SITE = """
import importlib.abc, importlib.machinery, os, sys

def fail(*arguments, **keywords):
    raise TypeError("it takes other arguments")

class Finder(importlib.abc.MetaPathFinder):
    def find_spec(self, name, path, target=None):
        if name == {name!r}:
            spec = importlib.machinery.PathFinder.find_spec(name, path)
            load = spec.loader.exec_module
            def run(module):
                load(module)
                {edit}
            spec.loader.exec_module = run
            return spec

sys.meta_path.insert(0, Finder())
"""


@pytest.fixture(autouse=True)
def shared_cache(plain_environment, tmp_path_factory, worker_id, monkeypatch):
    """One for the whole run, and not the user's."""
    folder = tmp_path_factory.getbasetemp()
    folder = folder if worker_id == "master" else folder.parent
    monkeypatch.setenv("REVIEWER_CACHE_DIR", str(folder / "validation-cache"))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # The tests run side by side.


@pytest.fixture(scope="session")
def warm_templates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("templates")
    templates = WarmTemplates(lambda: Path(tempfile.mkdtemp(dir=folder)))
    yield templates
    templates.stop()


@pytest.fixture(autouse=True)
def warm_workers(warm_templates, shared_cache, monkeypatch):
    """For commands that run in this process. Those that are spawned start their own."""
    monkeypatch.setattr(execution, "Template", warm_templates.lend)
    usual = environment()
    yield
    warm_templates.stop(except_in=usual)


@pytest.fixture(scope="session")
def installed_tvm():
    spec = find_spec("tvm") or pytest.skip("the extra `validate` is not installed")
    return Path(spec.origin).parent


@pytest.fixture(scope="session")
def trimmed_frontend(installed_tvm, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trimmed") / "relax/frontend"
    trim(shutil.copytree(installed_tvm / "relax/frontend", folder))
    return folder


@pytest.fixture
def tree(trimmed_frontend, tmp_path):
    """Its ONNX and TFLite importers have only the converters that `trimming` names."""
    return TvmTree(tmp_path / "tvm", trimmed_frontend)


@pytest.fixture
def whole_tree(installed_tvm, tmp_path):
    return TvmTree(tmp_path / "tvm", installed_tvm / "relax/frontend")


@pytest.fixture
def checkout(whole_tree, installed_tvm):
    """With all of TVM's Python, and the libraries where a build leaves them."""
    root, others = whole_tree.root, shutil.ignore_patterns("lib", "src", "include", "3rdparty")
    shutil.copytree(installed_tvm, root / "python/tvm", ignore=others, dirs_exist_ok=True)
    (root / "build").mkdir()
    (root / "build/lib").symlink_to(installed_tvm / "lib")
    whole_tree.commit({".gitignore": "build\n__pycache__\n"})
    return whole_tree


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder that comes first on the workers' path."""
    (folder := tmp_path / "site").mkdir()
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    return folder


@pytest.fixture
def patch(site):
    """Plants a bug in an installed module. `edit` is a line that may use `module` and `fail`."""

    def write(name, edit):
        (site / "sitecustomize.py").write_text(SITE.format(name=name, edit=edit))

    return write
