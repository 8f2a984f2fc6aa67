"""What is reported, and what one block is rewritten to."""

from textwrap import dedent, indent

import pytest

RULE = ("--select", "infer-value-try")
COMMON = "def infer_value(input_val, params, mod=None): ...\n"
HEAD = "from .common import infer_value, infer_value_simulated\n\n\n"
SIGNATURE = "def convert(self, x, inputs, params, mod):\n"


def write(workspace, body, head=HEAD):
    code = head + SIGNATURE + indent(dedent(body).lstrip("\n"), "    ")
    workspace.write({"pkg/__init__.py": "", "pkg/common.py": COMMON, "pkg/a.py": code})


def block(body, handler="k = x", catch="Exception"):
    return f"try:\n{indent(body, '    ')}\nexcept {catch}:\n{indent(handler, '    ')}\nreturn k\n"


PLAIN = "k = infer_value(x, params).numpy()"


@pytest.mark.parametrize(
    ("head", "call"),
    [
        ("from .common import infer_value as evaluate\n", "evaluate(x, params)"),
        ("from . import common\n", "common.infer_value(x, params)"),
        ("from . import common\nfold = common.infer_value\n", "fold(x, params)"),
        ("from .common import infer_value_simulated as guess\n", "guess(x, params)"),
        ("", "self.infer_value(x, params)"),
    ],
)
def test_any_alias_is_reported(workspace, head, call):
    write(workspace, block(f"k = {call}.numpy()"), head)
    assert len(workspace.findings(*RULE)) == 1


@pytest.mark.parametrize(
    "body",
    [
        block(PLAIN, "log(x)\nraise"),
        block(PLAIN, catch="(KeyError, IndexError)"),
        block("k = lambda: infer_value(x, params)"),
        block("k = infer_value(x)"),
        block("k = params[x]", PLAIN),
        f"try:\n    {PLAIN}\nfinally:\n    params.clear()\n",
    ],
)
def test_other_uses_of_try_are_not_reported(workspace, body):
    write(workspace, body)
    assert workspace.findings(*RULE) == []


@pytest.mark.parametrize(
    ("body", "count"),
    [
        ("return infer_value(x, {}).numpy()", 1),
        ("array = infer_value(relay.abs(x), {})\nreturn array.numpy().tolist()", 1),
        ("return relay.tile(x, infer_value(x, {}).numpy())", 0),
        ("if x.is_packed:\n    return infer_value(x, {})\nreturn parse(x)", 0),
        ("return lambda: infer_value(x, {})", 0),
        ("return fetch(infer_value(x, {}))", 1),
    ],
)
def test_inference_is_followed_out_of_a_wrapper(workspace, body, count):
    head = f"from tvm import relay\n{HEAD}def fetch(x):\n{indent(body, '    ')}\n"
    write(workspace, block("k = fetch(x)"), head)
    assert [each["fix"] for each in workspace.findings(*RULE)] == [None] * count


def test_only_the_try_that_catches_is_reported(workspace):
    write(workspace, block(block(PLAIN)))
    assert [finding["line"] for finding in workspace.findings(*RULE)] == [6]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (block("k = int(infer_value(x, {}).numpy())"), "k, _ = try_infer_value(x, int)"),
        (
            block(PLAIN, "k = 0"),
            "k, _ = try_infer_value(x, on_failure=lambda: 0, parameters=params)",
        ),
        (
            block("k = np.asscalar(\n    infer_value(x, {}).numpy(),\n)"),
            "k, _ = try_infer_value(x, lambda ret: np.asscalar(ret))",
        ),
        (
            block("k = (\n    infer_value(x, {})\n    .numpy()\n    .tolist()\n)"),
            "k, _ = try_infer_value(x, lambda ret: ret.tolist())",
        ),
        (
            block("k = infer_value(mod=mod, input_val=x, params={}).numpy()"),
            "k, _ = try_infer_value(x, mod=mod)",
        ),
        (
            block("k = infer_value(x, {}).numpy()  # may be static"),
            "# may be static\nk, _ = try_infer_value(x)",
        ),
        (block("x = infer_value(x, {}).numpy()", "pass"), "x, _ = try_infer_value(x)"),
        (block("return infer_value(x, {}).numpy()", "return x"), "return try_infer_value(x)[0]"),
        (
            "k = []\n" + block("k.append(int(infer_value(x, {}).numpy()))", "k.append(x)"),
            "k = []\nk.append(try_infer_value(x, int)[0])",
        ),
        (
            "k = {}\n" + block("k[mod] = infer_value(x, {}).numpy()", "k[mod] = x"),
            "k = {}\nk[mod], _ = try_infer_value(x)",
        ),
        (
            block("inputs[0] = infer_value(x, {}).numpy()", "inputs[0] = x"),
            "\ndef store_inputs(ret):\n    inputs[0] = ret\n\n"
            "_, success = try_infer_value(x, store_inputs)\nif not success:\n    inputs[0] = x",
        ),
        (
            block("k = infer_value(x, {}).numpy()", "pass"),
            "value, success = try_infer_value(x)\nif success:\n    k = value",
        ),
        (
            block("k = infer_value(x, {}).numpy()", "# dynamic\nreturn None"),
            "k, success = try_infer_value(x)\nif not success:\n    # dynamic\n    return None",
        ),
        (
            "try: k = infer_value(x, {}).numpy()\nexcept Exception: k = x\nreturn k\n",
            "k, _ = try_infer_value(x)",
        ),
    ],
)
def test_safe_rewrite(workspace, body, expected):
    write(workspace, body)
    workspace.fix(*RULE)
    assert dedent(workspace.read("pkg/a.py").partition(SIGNATURE)[2]) == f"{expected}\nreturn k\n"


@pytest.mark.parametrize(
    ("body", "risk"),
    [
        (block(PLAIN, catch="TVMError"), "catches only some"),
        (block(PLAIN, catch="BaseException"), "KeyboardInterrupt"),
        (block("k = infer_value(inputs[2], params).numpy()", "k = 0"), "`inputs[2]` itself"),
        (block("k = infer_value(x.data, params).numpy()"), "`x.data` itself"),
        (block("k, j = infer_value(x, params).numpy()", "k, j = x, x"), "wrong length"),
        (block(f"x = inputs[2]\n{PLAIN}"), "above the inference"),
        (block(f"{PLAIN}\nfor j in k:\n    use(j)"), "line 7"),
        (block("k = [infer_value(j, {}).numpy() for j in x]"), "Every element"),
        (
            "use(inputs[2])\ninputs.pop()\n" + block("k = infer_value(inputs[2], {}).numpy()"),
            "itself",
        ),
    ],
)
def test_what_is_not_exact_is_unsafe(workspace, body, risk):
    write(workspace, body)
    before = workspace.snapshot()
    (finding,) = workspace.findings(*RULE)
    assert risk in finding["fix"]["risk"]

    workspace.fix(*RULE)
    assert workspace.snapshot() == before
    assert workspace.fix(*RULE, "--unsafe-fixes").exit_code == 0


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (block("k = infer_value_simulated(x, params).numpy()"), "another one"),
        (block("k = self.infer_value(x, params).numpy()"), "another one"),
        (block("k = infer_value(x, params)"), "NDArray"),
        (block("k = infer_value(x, params).shape"), "NDArray"),
        (block(PLAIN, "k = error", "Exception as error"), "uses the exception"),
        (block(PLAIN, "logger.exception('dynamic')\nk = x"), "uses the exception"),
        (block(f"{PLAIN}\n{PLAIN}"), "several values"),
        (block(f"if x:\n    {PLAIN}"), "first thing"),
        (block("k = infer_value(*inputs, mod).numpy()"), "these arguments"),
        (block("k = super().wrap(infer_value(x, params).numpy())"), "first thing"),
        (block("k = (yield infer_value(x, params).numpy())"), "inside a callback"),
    ],
)
def test_a_missing_fix_is_explained(workspace, body, reason):
    write(workspace, body)
    (finding,) = workspace.findings(*RULE)
    assert finding["fix"] is None
    assert reason in finding["why_no_fix"]


@pytest.mark.parametrize(("sizes", "expected"), [([2, 3], [4, 6]), ([2, None], "dynamic")])
def test_a_comprehension_stays_all_or_nothing(workspace, sizes, expected):
    code = """
        import types

        def infer_value(value, params):
            return types.SimpleNamespace(numpy=lambda: value + 0)

        def convert(sizes):
            try:
                arrays = [infer_value(size, {}) for size in sizes]
                result = [2 * array.numpy() for array in arrays]
            except Exception:
                result = "dynamic"
            return result
        """
    workspace.write({"a.py": code})
    assert workspace.fix(*RULE, "--unsafe-fixes").exit_code == 0
    exec(workspace.read("a.py"), namespace := {})
    assert namespace["convert"](sizes) == expected


@pytest.mark.parametrize("limit", [60, 79, 100])
def test_the_result_fits_the_line_length(workspace, limit):
    body = (
        "array = infer_value(x, params, mod).numpy()\nk = array.astype('int64').flatten().tolist()"
    )
    write(workspace, block(body, "k = reshape_like(inputs[0], x)"))
    workspace.write({"pyproject.toml": f"[tool.black]\nline-length = {limit}\n"})
    assert workspace.fix(*RULE, "--unsafe-fixes").exit_code == 0
    assert max(map(len, workspace.read("pkg/a.py").split("\n"))) <= limit


def test_an_import_after_a_form_feed_is_dropped_too(workspace):
    code = """\ffrom common import infer_value, other

def convert(x):
    try:
        x = infer_value(x, {}).numpy()
    except Exception:
        pass
    return x
"""
    workspace.write(
        {
            "common.py": "def infer_value(input_val, params, mod=None): ...\n",
            "converter.py": code,
        }
    )
    workspace.fix("--select", "infer-value-try", "--unsafe-fixes")
    assert workspace.read("converter.py").startswith(
        "\ffrom common import other, try_infer_value\n"
    )


@pytest.mark.parametrize(
    ("user", "is_kept"),
    [
        ("from pkg.a import infer_value", True),
        ("from pkg.a import *\ninfer_value(1, 2)", True),
        ("from pkg import a\na.infer_value(1, 2)", True),
        ("import pkg.a as frontend\nfrontend.infer_value(1, 2)", True),
        ("from pkg.a import convert\nfrom pkg.common import infer_value", False),
    ],
)
def test_an_import_stays_for_its_users_in_other_folders(workspace, user, is_kept):
    write(workspace, block(PLAIN), "from .common import infer_value\n\n\n")
    workspace.write({"tests/unit/test_a.py": f"{user}\n"})
    workspace.fix(*RULE, "pkg")
    assert "try_infer_value(" in workspace.read("pkg/a.py")
    assert ("import infer_value" in workspace.read("pkg/a.py")) == is_kept


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("infer_value  # after relay", "try_infer_value  # after relay"),
        (
            "(\n    infer_value,  # slow\n    used,  # quick\n)",
            "(\n    try_infer_value,\n    used,  # quick\n)",
        ),
        (
            "(\n    get,\n    infer_value,  # slow\n)",
            "(\n    get,\n)\nfrom .common import try_infer_value",
        ),
    ],
)
def test_a_comment_on_an_import_goes_to_no_other_name(workspace, before, after):
    write(workspace, block(PLAIN), f"from .common import {before}\n\n\n")
    workspace.fix(*RULE)
    assert workspace.read("pkg/a.py").startswith(f"from .common import {after}\n\n")


def test_a_pragma_stays_on_its_line_or_the_fix_is_unsafe(workspace):
    write(workspace, block(PLAIN, handler="k = x  # noqa: F821"))
    workspace.fix(*RULE)
    assert "try:" not in workspace.read("pkg/a.py")
    assert "k = x  # noqa: F821" in workspace.read("pkg/a.py")

    write(workspace, block(f"{PLAIN}.tolist()  # type: ignore[attr-defined]"))
    [finding] = workspace.findings(*RULE)
    assert finding["fix"]["safety"] == "unsafe"


@pytest.mark.parametrize(
    ("body", "callback"),
    [
        (
            "array = infer_value(x, params).numpy()\nk = array if array.ndim else array.item()",
            "def static_k(array):\n        return array if array.ndim else array.item()\n",
        ),
        (
            'n = infer_value(x, params).numpy().astype("int64")\nk = f"{n}"',
            'def static_k(ret):\n        n = ret.astype("int64")\n        return f"{n}"\n',
        ),
    ],
)
def test_callback_that_needs_a_def(workspace, body, callback):
    write(workspace, block(body))
    workspace.fix(*RULE)
    assert callback in workspace.read("pkg/a.py")


@pytest.mark.parametrize(("user", "is_kept"), [("pkg", True), ("pkg.common", False)])
def test_an_import_stays_if_the_package_passes_it_on(workspace, user, is_kept):
    write(workspace, block(PLAIN), "from .common import infer_value\n\n\n")
    workspace.write(
        {"pkg/__init__.py": "from .a import *", "b.py": f"from {user} import infer_value"}
    )
    workspace.fix(*RULE, "pkg")
    assert ("import infer_value" in workspace.read("pkg/a.py")) == is_kept


@pytest.mark.parametrize(
    "body",
    [
        "k = list(infer_value(x, params).numpy())",
        "sizes = infer_value(x, params).numpy()\nassert sizes.ndim == 1\nk = list(sizes)",
    ],
)
def test_the_rewrite_hides_no_numpy_scalars(workspace, body):
    code = block(body).replace("return k", "return relay.broadcast_to(inputs[0], k)")
    write(workspace, code, f"from tvm import relay\n{HEAD}")
    workspace.fix(*RULE)
    assert [each["rule"] for each in workspace.findings()] == ["numpy-int-shape"]
    workspace.fix("--unsafe-fixes")
    assert ".tolist()" in workspace.read("pkg/a.py")
