"""The projects that a release is run on when it is recorded. Its snapshot keeps a copy of them."""

import re

from scenario import converter

NOISY = converter("abs", noisy=["abs"])
NARROW = """\
from tvm import relay


def convert_take(inputs, params):
    return relay.take(inputs[0], relay.cast(inputs[1], "int32"))
"""
HELPERS = """\
def infer_value(input_val, params, mod=None): ...


def try_infer_value(val, on_success=None, on_failure=None, parameters=None):
    try:
        ret = infer_value(val, {} if parameters is None else parameters).numpy()
        return (on_success(ret) if on_success else ret), True
    except Exception:
        return (on_failure() if on_failure else val), False
"""


def block(name, inference, fallback="node"):
    return f"""

def convert_{name}(node, params):
    try:
        repeats = {inference}
    except Exception:
        repeats = {fallback}
    return repeats
"""


SETTINGS = """\
select = ["debug-print", "infer-value-try", "uncollected-test"]
extend-select = ["int32-index", "unused-suppression"]
ignore = ["uncollected-test"]
exclude = ["vendor/"]
converters = ["plain/"]
not-converters = ["tools/"]
line-length = 70

[per-path-ignores]
"legacy/" = ["debug-print"]

[resolver]
infer = "fold"
variants = ["guess"]
helper = "try_fold"
helper-file = "pkg/shared.py"
"""
IN_PYPROJECT = "[tool.reviewer]\n" + re.sub(r"(?m)^\[", "[tool.reviewer.", SETTINGS)
CONFIGURED = {
    "noisy.py": NOISY,
    "vendor/noisy.py": NOISY,
    "narrow.py": NARROW,
    "tools/narrow.py": NARROW,
    "legacy/noisy.py": NOISY,
    "plain/narrow.py": NARROW.replace("convert_take(inputs, params)", "pick(data, at)")
    .replace("inputs[0]", "data")
    .replace("inputs[1]", "at"),
    "silenced.py": "total = 1  # reviewer: ignore[debug-print]\n",
    "tests/test_twice.py": "def test_a():\n    assert 1\n\n\ndef test_a():\n    assert 2\n",
    "tests/test_wanting.py": "def test_shape(model):\n    assert model.shape\n",
    "pkg/__init__.py": "",
    "pkg/common.py": "def fold(input_val, params): ...\ndef guess(input_val, params): ...\n",
    "pkg/blocks.py": "from .common import fold, guess\n"
    + block("tile", "fold(node, params).numpy().tolist()")
    + block("pad", "guess(node, params).numpy()"),
}
SILENCED = {
    "reviewer.toml": 'select = ["debug-print", "int32-index", "unused-suppression"]\n',
    "loud.py": NOISY,
    "on_its_line.py": NOISY.replace("print(data)", "print(data)  # reviewer: ignore[debug-print]"),
    "above.py": NOISY.replace("    print", "    # reviewer: ignore[debug-print]\n    print"),
    "several.py": NOISY.replace("def ", "# reviewer: ignore[int32-index, debug-print]\ndef "),
    "among_others.py": NOISY.replace("t(data)", "t(data)  # noqa #reviewer:ignore [debug-print]"),
    "whole_file.py": NOISY + "# reviewer: ignore-file[debug-print]\n",
    "no_rule.py": NOISY.replace("print(data)", "print(data)  # reviewer: ignore"),
}
PROJECTS_WITH_SETTINGS = {
    "reviewer.toml": {**CONFIGURED, "reviewer.toml": SETTINGS},
    "pyproject.toml": {**CONFIGURED, "pyproject.toml": IN_PYPROJECT},
    "both files": {
        **CONFIGURED,
        "reviewer.toml": SETTINGS,
        "pyproject.toml": '[tool.reviewer]\nexclude = ["*.py"]\n',
    },
    "suppressions": SILENCED,
}

# The rules' own examples have few kinds of constant, and little nesting.
UNUSUAL_CODE = {
    "a.py": "from common import infer_value\n\n\nclass Outer:\n  class Inner:\n    def run(self):\n"
    "      try:\n"
    "        return infer_value(('é', b'\\0', 10**30, -1.5, 2j, None, ...), {}, mod=[1][::2])\n"
    "      except Exception:\n        return None\n"
}

CHECKED_RULES = "infer-value-try,resolver-misuse"
CHECKED = {
    "common.py": HELPERS,
    "blocks.py": "from common import infer_value, try_infer_value\n"
    + block("safe", "infer_value(node, params).numpy()")
    + block("unsafe", "infer_value(node[1], params).numpy()", "None")
    + block("unfixable", "infer_value(node, params)")
    + "\n\ndef convert_é(node, params):\n    é, _ = try_infer_value(node, params)\n    return é\n",
    "broken.py": "def convert(:\n",
}

PULL_REQUEST = {"a.py": NOISY, "b.py": converter("exp", noisy=["exp"])}

ACCEPTED = {
    "twice.py": NOISY.replace("    return", "    print(data)\n    return"),
    "a folder/é 100%.py": NARROW,
}
