"""Where the helper comes from, and how a fixed file imports it. The fixed code is run."""

import subprocess
import sys

import pytest

RULE = ("--select", "infer-value-try")
INFER = """\
import types


def infer_value(input_val, params, mod=None):
    found = params[input_val]
    return types.SimpleNamespace(numpy=lambda: (found, mod))
"""
OLD_HELPER = """

def try_infer_value(
    val,
    on_success=None,
    on_failure=None,
):
    try:
        ret = infer_value(val, {}).numpy()
        return (on_success(ret) if on_success else ret), True
    except Exception:
        return (on_failure() if on_failure else val), False
"""


def converter(imports, function="infer_value"):
    return f"""{imports}


def convert(x, params, mod):
    try:
        k = list({function}(x, params, mod).numpy())
    except Exception:
        k = x
    return k
"""


def assert_converts(workspace, *modules):
    for module in modules:
        script = (
            f"import sys; sys.path += ['src', '../outside']; from {module} import convert\n"
            "print(convert('w', {'w': 1}, 'mod'), convert('x', {}, 'mod'))"
        )
        command = [sys.executable, "-B", "-c", script]
        assert subprocess.check_output(command, cwd=workspace.root, text=True) == "[1, 'mod'] x\n"


@pytest.fixture
def package(workspace):
    workspace.write({"pkg/__init__.py": "", "pkg/sub/__init__.py": "", "pkg/common.py": INFER})
    return workspace


@pytest.mark.parametrize(
    ("imports", "function", "expected"),
    [
        ("from ..common import infer_value", None, "from ..common import try_infer_value"),
        ("from pkg.common import infer_value", None, "from pkg.common import try_infer_value"),
        (
            "from ..common import infer_value as _infer_value",
            "_infer_value",
            "from ..common import try_infer_value as _try_infer_value",
        ),
        (
            "from ..common import infer_value, types",
            None,
            "from ..common import try_infer_value, types",
        ),
        (
            "from ..common import (\n    infer_value,\n    types,\n)",
            None,
            "from ..common import (\n    try_infer_value,\n    types,\n)",
        ),
        ("from .. import common", "common.infer_value", "from .. import common"),
        (
            "from ..common import *",
            None,
            "from ..common import *\nfrom ..common import try_infer_value",
        ),
        ("from .again import infer_value", None, "from ..common import try_infer_value"),
        (
            "from ..common import infer_value\ntry_infer_value = 1",
            None,
            "from ..common import try_infer_value as _try_infer_value\ntry_infer_value = 1",
        ),
    ],
)
def test_the_import_follows_the_file(package, imports, function, expected):
    code = converter(imports, function or "infer_value")
    package.write({"pkg/sub/a.py": code, "pkg/sub/again.py": "from ..common import infer_value\n"})
    assert package.fix(*RULE).exit_code == 0
    assert package.read("pkg/sub/a.py").partition("\n\n\n")[0] == expected
    assert_converts(package, "pkg.sub.a")


@pytest.mark.parametrize("helper", ["", OLD_HELPER], ids=["added", "extended"])
def test_the_helper_is_changed_once(package, helper):
    code = converter("from .common import infer_value")
    package.write({"pkg/common.py": INFER + helper, "pkg/a.py": code, "pkg/b.py": code})
    assert package.fix(*RULE, "pkg/a.py", "pkg/b.py").exit_code == 0
    common = package.read("pkg/common.py")
    assert common.count("def try_infer_value(") == common.count("parameters=None") == 1
    assert_converts(package, "pkg.a", "pkg.b")


def test_an_extended_helper_still_serves_its_old_callers(package):
    code = converter("from .common import infer_value")
    package.write({"pkg/common.py": INFER + OLD_HELPER, "pkg/a.py": code})
    package.fix(*RULE)
    exec(package.read("pkg/common.py"), namespace := {})
    assert namespace["try_infer_value"]("x", None, lambda: "fallback") == ("fallback", False)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("except Exception", "except KeyError"),
        (", True", ""),
        (".numpy()", ""),
        ("else ret)", "else ret.tolist())"),
        ("val, {})", "val, CACHE)"),
        ("    val,\n", "    val,\n    device,\n"),
    ],
)
def test_a_helper_that_works_otherwise_is_not_used(package, old, new):
    common = INFER + OLD_HELPER.replace(old, new)
    package.write(
        {"pkg/common.py": common, "pkg/a.py": converter("from .common import infer_value")}
    )
    (finding,) = package.findings(*RULE)
    assert "`try_infer_value` in common.py" in finding["why_no_fix"]


@pytest.mark.parametrize(
    ("files", "shared"),
    [
        (["src/a.py", "src/b.py"], "src/infer_utils.py"),
        (["src/pkg/a.py", "src/pkg/sub/b.py"], "src/pkg/infer_utils.py"),
    ],
)
def test_a_foreign_infer_value_gets_one_shared_module(workspace, files, shared):
    if "pkg" in shared:
        workspace.write({"src/pkg/__init__.py": "", "src/pkg/sub/__init__.py": ""})
    workspace.write({"../outside/library.py": INFER})
    workspace.write(dict.fromkeys(files, converter("from library import infer_value")))

    assert workspace.fix(*RULE, files[0]).exit_code == 0
    assert workspace.fix(*RULE, "src").exit_code == 0

    homes = [name for name, data in workspace.snapshot().items() if b"def try_infer_value" in data]
    assert homes == [shared]
    assert_converts(workspace, *(name[4:-3].replace("/", ".") for name in files))


def test_an_excluded_module_is_not_edited(package):
    settings = 'exclude = ["common.py"]\n'
    package.write(
        {"reviewer.toml": settings, "pkg/a.py": converter("from .common import infer_value")}
    )
    assert package.fix(*RULE).exit_code == 0
    assert package.read("pkg/common.py") == INFER
    assert_converts(package, "pkg.a")


def test_the_names_can_be_configured(package):
    settings = '[resolver]\ninfer = "fold"\nhelper = "try_fold"\nhelper-file = "pkg/tools.py"\n'
    package.write(
        {
            "reviewer.toml": settings,
            "pkg/common.py": INFER.replace("infer_value", "fold"),
            "pkg/tools.py": "LIMIT = 1\n",
            "pkg/a.py": converter("from .common import fold", "fold"),
        }
    )
    assert package.fix(*RULE).exit_code == 0
    assert package.read("pkg/a.py").startswith("from .tools import try_fold\n")
    assert_converts(package, "pkg.a")


def with_old_helper(package, old="", new="", imports="from .common import infer_value"):
    common = INFER + OLD_HELPER.replace(old, new, 1)
    package.write({"pkg/common.py": common, "pkg/a.py": converter(imports)})


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("if on_success else", "if not on_success else"),
        ("if on_success else", "if on_failure else"),
        ("if on_failure else", "if on_success else"),
        ("on_success=None", "on_success=True"),
        ("    try:", "    on_failure = None\n    try:"),
        ("    try:", "    val = None\n    try:"),
        ("    try:", "    if not on_success:\n        return val, False\n    try:"),
        ("    try:", "    yield\n    try:"),
        ("        return (on_success", "        if on_success:\n            return (on_success"),
        ("on_failure=None,", "on_failure=None, /"),
        ("def ", "@cache\ndef "),
        ("def ", "async def "),
    ],
)
def test_a_helper_with_another_meaning_is_not_called(package, old, new):
    with_old_helper(package, old, new)
    (finding,) = package.findings(*RULE)
    assert "`try_infer_value` in common.py" in finding["why_no_fix"]


@pytest.mark.parametrize(
    ("old", "new", "risk"),
    [
        (
            "        return (on_failure",
            "        print(val)\n        return (on_failure",
            "does more",
        ),
        (
            "        return (on_success",
            "        ret.sort()\n        return (on_success",
            "does more",
        ),
        ("    try:", "    if val is None:\n        return val, False\n    try:", "does more"),
        ("    try:", "    if on_failure:\n        on_failure()\n    try:", "does more"),
        ("def ", "Exception = KeyError\ndef ", "does more"),
        (".numpy()", ".asnumpy()", "`.asnumpy()`"),
        ("def ", "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n  def ", "unbound"),
        ("def ", "if types:\n  def try_infer_value(): ...\nelse:\n  def ", "replaced"),
        (", False", ", False\nglobals()['try_infer_value'] = print", "replaced"),
        (", False", ", False\nfrom .other import *", "replaced"),
        ("def ", "from . import a\ndef ", "imports this file"),
    ],
)
def test_a_helper_in_doubt_gives_no_safe_fix(package, old, new, risk):
    with_old_helper(package, old, new)
    package.write({"pkg/other.py": "def try_infer_value(): ...\n"})
    (finding,) = package.findings(*RULE)
    assert risk in finding["fix"]["risk"]


@pytest.mark.parametrize(
    "more",
    [
        "TYPE_CHECKING = False\nif TYPE_CHECKING:\n    from .common import try_infer_value",
        "if not infer_value:\n    from .other import try_infer_value",
        "from .common import try_infer_value\ndel try_infer_value",
        "from .common import try_infer_value\ntry_infer_value = None",
        "from .common import try_infer_value\nfrom .other import *",
        "from .other import *",
        "from .again import try_infer_value",
    ],
)
def test_a_name_that_may_not_be_the_helper_is_not_called(package, more):
    with_old_helper(package, imports=f"from .common import infer_value\n{more}")
    again = "try_infer_value = None\nif not __name__:\n    from .common import try_infer_value\n"
    package.write({"pkg/other.py": "def try_infer_value(): ...\n", "pkg/again.py": again})
    assert package.fix(*RULE).exit_code == 0
    assert_converts(package, "pkg.a")


@pytest.mark.parametrize(
    ("imports", "files"),
    [
        ("if not __name__:\n    from .common import infer_value", {}),
        (
            "try:\n    from .fast import infer_value\nexcept ImportError:\n"
            "    from .common import infer_value",
            {},
        ),
        ("from . import common\nfrom .common import infer_value\ncommon.infer_value = print", {}),
        ("from .common import *", {"pkg/common.py": INFER + "__all__ = []\n"}),
        (
            "from .common import infer_value",
            {"pkg/__init__.py": "from . import common\ncommon.try_infer_value = print\n"},
        ),
        (
            "from .common import infer_value",
            {
                "pkg/common.py": INFER.replace("mod=None", "mod=1")
                + OLD_HELPER.replace("on_failure=None,", "on_failure=None, mod=2").replace(
                    "{})", "{}, mod)"
                )
            },
        ),
        (
            "from library import infer_value",
            {"pkg/tools.py": "if False:\n    from library import infer_value\n" + OLD_HELPER},
        ),
        (
            "from library import infer_value",
            {"pkg/tools.py": "from library import infer_value\nprint('loaded')\n" + OLD_HELPER},
        ),
    ],
)
def test_a_helper_that_may_infer_otherwise_gives_no_safe_fix(package, imports, files):
    package.write({"pkg/a.py": converter(imports), **files})
    (finding,) = package.findings(*RULE)
    assert finding["fix"] is None or finding["fix"]["safety"] == "unsafe"


def test_an_extended_helper_is_given_the_very_dict(package):
    with_old_helper(package)
    package.write(
        {"pkg/common.py": package.read("pkg/common.py").replace("params[input_val]", "params")}
    )
    package.fix(*RULE)
    exec(package.read("pkg/common.py"), namespace := {})
    (found, _), _ = namespace["try_infer_value"]("x", parameters=(empty := {}))
    assert found is empty
