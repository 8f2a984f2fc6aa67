"""An import that a fix leaves unused goes only if nothing else can depend on it."""

from textwrap import indent

import pytest

FILES = {
    "constants.py": "'''Sizes.'''\nimport math\nSIZES = [-1]\nclass Box:\n    def f(self): ...\n",
    "hooks.py": "import registry\n@registry.add\ndef hook(): ...\n",
    "kinds.py": "from base import Op\nclass Abs(Op): ...\n",
    "relay_of_hooks.py": "import hooks\nLIMIT = 1\n",
    "package/__init__.py": "import hooks\nLIMIT = 1\n",
    "package/plain.py": "LIMIT = 1\n",
    "package/ops.py": "import hooks\n",
}


def fixed(workspace, top, name, inside="", below="", others=None):
    """The imports, top and inner, once the print of `name` is gone."""
    head = f"{top}\ndef convert(x):\n{indent(inside, '    ')}\n".lstrip()
    code = f"{head}    print({name})\n    return x\n{below}"
    workspace.write({**FILES, **(others or {}), "a.py": code})
    workspace.fix("--select", "debug-print", "--unsafe-fixes", "a.py")
    text = workspace.read("a.py")
    assert "print(" not in text
    return [line.strip() for line in text.split("\n") if "import " in line]


def test_import_that_registers_an_operator_stays(workspace):
    top = "import torch\nimport torchaudio\n\n\ndef convert(x):\n"
    below = "    return x\n\n\nFILTER = torch.ops.torchaudio.lfilter\n"
    workspace.write({"a.py": f"{top}    print(torchaudio.functional)\n{below}"})
    workspace.fix("--unsafe-fixes")
    assert workspace.read("a.py") == top + below


@pytest.mark.parametrize("is_inside", [False, True])
@pytest.mark.parametrize(
    ("statement", "name"),
    [
        ("import vision", "vision"),
        ("import vision.ops as ops", "ops"),
        ("from vision import ops as o", "o"),
        ("import readline", "readline"),
        ("import fcntl", "fcntl"),
        ("import hooks", "hooks"),
        ("from kinds import Abs", "Abs"),
        ("from relay_of_hooks import LIMIT", "LIMIT"),
        ("from package.plain import LIMIT", "LIMIT"),
        ("from vision import io, ops", "ops"),
        ("from package import LIMIT, ops", "ops"),
    ],
)
def test_import_that_may_have_an_effect_stays(workspace, statement, name, is_inside):
    top, inside = ("", statement) if is_inside else (statement, "")
    assert fixed(workspace, top, name, inside) == [statement]


@pytest.mark.parametrize(
    ("top", "name", "left"),
    [
        ("import json", "json", []),
        ("import numpy as np", "np", []),
        ("from os import path, sep", "sep", ["from os import path"]),
        ("from constants import SIZES", "SIZES", []),
        ("from hooks import hook, registry", "hook", ["from hooks import registry"]),
        ("from vision import io, nms", "nms(x)", ["from vision import io"]),
        ("import vision.ops\nimport vision as v", "v", ["import vision.ops"]),
    ],
)
def test_import_that_only_binds_a_name_goes(workspace, top, name, left):
    assert fixed(workspace, top, name) == left


@pytest.mark.parametrize(
    "top",
    [
        "import vision as v\nstart()\nimport vision",
        "import vision as v\nimport audio\nimport vision",
        "if x:\n    import vision\nimport vision as v",
        "try:\n    if x:\n        import numpy as v\nexcept ImportError:\n    x = None",
        "import contextlib\nwith contextlib.suppress(ImportError):\n    import numpy as v",
        "import importlib\nfrom importlib import util as v\nimportlib.util.find_spec",
        "import json as v\nNAMES = globals()",
        "import json as v\neval('v.loads')",
        "'''\n>>> v.loads\n'''\nimport json as v",
    ],
)
def test_import_that_other_code_may_need_stays(workspace, top):
    assert any(line.endswith(" as v") for line in fixed(workspace, top, "v"))


@pytest.mark.parametrize("use", ["patch('a.json.loads')", "import a\npatch.object(a, 'json')"])
def test_import_that_a_test_patches_stays(workspace, use):
    assert fixed(workspace, "import json", "json", others={"test_a.py": use}) == ["import json"]
