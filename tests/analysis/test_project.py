import pytest

from reviewer.analysis.module import Project
from reviewer.settings import Patterns, Settings
from reviewer.trees import DiskTree

LIBRARY = {
    "python/lib/__init__.py": "from .core import f as exported\nfrom .core import *",
    "python/lib/core.py": "def f(): pass\nalias = f",
    "python/lib/ring.py": "from .ring import f",
    "python/lib/broken.py": b"\0",
}
CORE = "python/lib/core.py:f"


@pytest.mark.parametrize(
    ("path", "code", "place"),
    [
        ("tests/m.py", "import lib.core\nuse(lib.core.f)", CORE),
        ("tests/m.py", "from lib import exported\nuse(exported)", CORE),
        ("tests/m.py", "from lib import *\nuse(alias)", CORE),
        ("python/lib/m.py", "from .core import f as g\nuse(g)", CORE),
        ("python/lib/loose/m.py", "from ..core import f\nuse(f)", CORE),
        ("m.py", "table = {}\nuse(table)", "m.py:table"),
        ("m.py", "from lib import f\ndef g(f): use(f)", None),
        ("m.py", "from lib.ring import f\nuse(f)", None),
        ("m.py", "from lib.broken import f\nuse(f)", None),
        ("m.py", "from absent import f\nuse(f)", None),
    ],
)
def test_definition(workspace, path, code, place):
    workspace.write({**LIBRARY, path: code})
    project = Project(Settings(workspace.root), DiskTree())
    module = project.module(workspace.root / path)
    [call] = module.names.calls("use")
    found = project.definition(call.args[0], module)
    assert (found and f"{found.module.path.relative_to(project.root)}:{found.name}") == place


@pytest.mark.parametrize(
    ("path", "owned"),
    [("p/a.py", True), ("a.py", False), ("p/vendor/a.py", False), ("p/site-packages/a.py", False)],
)
def test_owns(tmp_path, path, owned):
    project = Project(Settings(tmp_path / "p", exclude=Patterns(("vendor",))), DiskTree())
    assert project.owns(tmp_path / path) == owned
