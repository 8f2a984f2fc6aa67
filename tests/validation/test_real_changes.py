"""Changes and checkouts as people really make them, on which a verdict is easily wrong."""

import pytest

pytestmark = pytest.mark.slow

FOLDER = "python/tvm/relax/frontend"
ONNX = "onnx/onnx_frontend.py"
FEW = "--model=changed", "--budget=20"
LEAKY = "        return relax.op.nn.leakyrelu(x, alpha)\n"
ONE_NODE = "(float[8] x) => (float[8] y) { y = LeakyRelu(x) }"
LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12\n"


def leaky_relu(tree, *lines):
    """Make `lines` the end of its converter, in place of any that were."""
    tree.git("restore", f"--source={tree.git('rev-list', '--max-parents=0', 'HEAD')}", FOLDER)
    tree.replace(ONNX, LEAKY, "".join(f"        {line}\n" for line in lines) + LEAKY)


def text_at(tree, place):
    file, _, line = place.rpartition(":")
    return tree.read(file).splitlines()[int(line) - 1].strip()


def test_a_whole_checkout_gives_one_report_with_any_number_of_jobs(checkout):
    # An error of this form sends each job to read the base's TVM out of git.
    leaky_relu(checkout, "if alpha == 0.01:", "    relax.op.no_such_operator")
    checkout.commit()
    leaky_relu(checkout, "alpha *= 2")
    reports = [checkout.validate("--model=changed", "--budget=80", f"--jobs={n}") for n in (4, 1)]
    first, second = ({**each, "progress": ""} for each in reports)
    assert first == second and (first["verdict"], first["problems"]) == ("regressed", [])


def test_an_error_that_grows_is_a_regression(tree):
    wrong = "return relax.op.nn.leakyrelu(x, alpha) + relax.const({}, x.ty.dtype)"
    leaky_relu(tree, wrong.format(1))
    tree.commit()
    leaky_relu(tree, wrong.format(100))
    report = tree.validate(*FEW, tree.onnx_model("mine", ONE_NODE))
    assert [each["verdict"] for each in report["models"]] == ["regressed", "regressed"]
    assert "clearly worse" in report["failures"][0]["detail"]
    assert [each["models"] for each in report["failures"]] == [[], ["mine.onnx"]]
    assert not tree.passes(report["failures"][0]["reproducer"])


@pytest.mark.parametrize("base_ignores_it", [True, False])
def test_refusing_an_operand_that_is_given_at_run_time(tree, base_ignores_it):
    converter = """
class Trilu(OnnxOpConverter):
    @classmethod
    def _impl_v14(cls, bb, inputs, attr, params):
        x, k = inputs[0], get_constant(inputs[1], params)
        if k is not None and not hasattr(k, "value"):
            {}
        k = 0 if k is None else k.value.numpy().item()
        return (relax.op.triu if attr.get("upper", 1) else relax.op.tril)(x, k)


def _get_convert_map():"""
    converter = converter.replace("class Trilu(", "Old = Trilu\nclass Trilu(")
    before = "k = None" if base_ignores_it else "return Old._impl_v14(bb, inputs, attr, params)"
    tree.replace(ONNX, "\ndef _get_convert_map():", converter.format(f"{before}  # here"))
    tree.commit()
    tree.replace(ONNX, f"{before}  # here", 'raise ValueError("A dynamic k is not supported.")')
    report = tree.validate("--model=changed", "--budget=40")
    assert (report["verdict"] == "regressed") != base_ignores_it
    assert any("only by luck" in each for each in report["notes"]) == base_ignores_it


def test_the_tolerance_follows_the_narrowest_float_on_the_way(tree):
    rewritten = """x = inputs[0]
        half = relax.const(0.5, x.ty.dtype)
        return half + half * relax.op.tanh(half * x)"""
    tree.replace(ONNX, "return relax.op.sigmoid(inputs[0])", rewritten)
    tree.replace(ONNX, LEAKY, "        alpha *= 1.01\n" + LEAKY)
    through_half = "h = Cast <to = 10> (x) s = Sigmoid(h) y = Cast <to = 1> (s)"
    graphs = {
        "half": f"(float[64] x) => (float[64] y) {{ {through_half} }}",
        "beside": f"""(float[64] x) => (float[64] y, float[64] z) {{
            {through_half} z = LeakyRelu <alpha = 0.5> (x) }}""",
    }
    module = """
        import torch

        class Half(torch.nn.Module):
            def forward(self, x):
                return x.half().sigmoid().float()

        def make():
            return Half(), torch.randn(64)
        """
    tree.write({"half.py": module})
    models = (tree.onnx_model(*each) for each in graphs.items())
    half, beside, by_torch = tree.validate(*models, "--model=half.py:make")["models"]
    assert (half["verdict"], by_torch["verdict"]) == ("equivalent", "equivalent")
    assert min(half["largest_error"], by_torch["largest_error"]) > 1e-4
    assert beside["verdict"] == "regressed" and "of output 1 differ" in beside["detail"]


def test_an_attribute_that_only_the_trees_own_tvm_has(checkout):
    file, owner = checkout.root / "python/tvm/ir/expr.py", "class Var("
    text = file.read_text(encoding="utf-8")
    # The installed file has the word too, as an attribute of another class.
    assert owner in text and "name_hint" in text
    declared = "class Named:\n    name_hint: str\n\n\nclass Var(Named):\n    pass\n"
    file.write_text(f"{text}\n\n{declared}", encoding="utf-8")
    checkout.commit()
    leaky_relu(checkout, "relax.Var('v').name_hint")
    report = checkout.validate(*FEW)
    assert (report["status"], report["failures"]) == (2, [])
    assert "does not fit" in report["problems"][0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [("", "is empty"), (LFS_POINTER, "is a Git LFS pointer"), ("\x08\x09\x3a\x7f", "DecodeError")],
)
def test_a_model_that_cannot_be_read_is_no_pass(tree, content, cause):
    leaky_relu(tree, "alpha *= 1")
    tree.write({"mine.onnx": content})
    report = tree.validate("--model=changed", "--budget=1", "--model=mine.onnx")
    (problem,) = report["problems"]
    assert report["status"] == 2 and "mine.onnx" in problem and cause in problem


@pytest.mark.parametrize(
    ("file", "line"),
    [
        ("stablehlo/stablehlo_translator.py", "def broken(:"),
        ("stablehlo/stablehlo_translator.py", "from ..common import no_such_helper"),
        ("torch/dynamo.py", "import numpyy"),
    ],
)
def test_an_importer_that_no_case_needs_must_still_load(tree, file, line):
    leaky_relu(tree, "alpha *= 1")
    tree.replace(file, "import tvm\n", f"import tvm\n{line}\n")
    report = tree.validate("--model=changed", "--budget=1", "--route=onnx")
    broken = report["models"][-1]
    assert (report["verdict"], report["status"], broken["stage"]) == ("regressed", 1, "load")
    assert text_at(tree, broken["frontend_line"]) == line


def test_the_verdict_itself_says_that_changed_code_did_not_run(tree):
    leaky_relu(tree, "alpha *= 1")
    tree.prepend("stablehlo/stablehlo_translator.py", "from_stablehlo", "model = None")
    result = tree.run("validate", "--model=changed", "--budget=1")
    assert result.exit_code == 0
    assert "Verdict: unchanged, but some of the changed code did not run." in result.stdout


@pytest.mark.parametrize("fault", ["alpha += 1", "x.missing"])
def test_a_named_model_that_was_already_wrong(tree, fault):
    leaky_relu(tree, fault)
    model = tree.onnx_model("mine", ONE_NODE)
    tree.commit()
    alone = tree.run("validate", model)
    leaky_relu(tree, "alpha *= 1", fault)
    beside_a_change = tree.run("validate", model)
    assert (alone.exit_code, beside_a_change.exit_code) == (1, 2 if "missing" in fault else 0)
    for each in (alone, beside_a_change):
        last = each.stdout.splitlines()[-1]
        assert "`mine.onnx`" in last and "wrong" in last


def test_a_partial_fix_says_what_is_still_wrong(tree):
    untouched = 'if x.ty.dtype == "float16":', "    return x"
    leaky_relu(tree, *untouched, "alpha += 1")
    tree.commit()
    leaky_relu(tree, *untouched, "alpha += 0")
    result = tree.run("validate", *FEW, "--reproducers=left")
    assert result.exit_code == 0 and "Verdict: improved" in result.stdout
    assert result.stdout.endswith("Some cases of `LeakyRelu` are still wrong.\n")
    scripts = [each for each in (tree.root / "left").iterdir() if "float16" in each.read_text()]
    assert scripts and not any(tree.passes(each.read_text()) for each in scripts)


def test_the_safe_fixes_of_a_real_frontend_do_not_regress_it(whole_tree):
    leaky_relu(whole_tree, "print(x)")
    whole_tree.commit()
    whole_tree.fix(FOLDER)
    assert "print(x)" not in whole_tree.read(f"{FOLDER}/{ONNX}")
    report = whole_tree.validate(*FEW)
    assert (report["verdict"], report["status"]) == ("unchanged", 0)


def test_a_checkout_with_crlf_is_as_one_with_lf(tree):
    lite, edit = "tflite/tflite_frontend.py", "op = op"
    tree.prepend(lite, "convert_rfft2d", edit)
    with_lf = tree.validate("--model=changed", "--budget=4")
    edited = (tree.frontend / lite).read_bytes()

    tree.git("config", "core.autocrlf", "true")
    tree.git("rm", "-rqf", ".")
    tree.git("reset", "--hard")
    assert b"\r\n" in (tree.frontend / lite).read_bytes()
    assert "No frontend differs" in tree.validate()["problems"][0]
    (tree.frontend / lite).write_bytes(edited.replace(b"\n", b"\r\n"))
    assert tree.validate("--model=changed", "--budget=4") == with_lf
    assert (with_lf["verdict"], with_lf["operators"][0]["with_new_ir"]) == ("unchanged", 0)


def test_a_call_that_fails_in_shared_code_is_shown_in_its_converter(tree):
    fault = "return relax.op.permute_dims(x, [7, 9])"
    leaky_relu(tree, "if alpha > 99:", "    pass", "else:", f"    {fault}")
    report = tree.validate(*FEW, tree.onnx_model("mine", ONE_NODE))
    failure, model = report["failures"][0], report["models"][-1]
    places = failure["changed_line"], failure["frontend_line"], model["frontend_line"]
    assert {text_at(tree, each) for each in places} == {fault}
    audited = tree.run("probe", "LeakyRelu", "--cases=1").stdout
    assert f"raised   {failure['frontend_line']}" in audited


def test_a_new_converters_failure_is_not_shown_at_the_convert_map(tree):
    tree.plant_converter("Celu", "return relax.op.abs(inputs[0])")
    failure = tree.validate(*FEW)["failures"][0]
    assert failure["changed_code"] == "return relax.op.abs(inputs[0])"


def test_fix_narrows_down_with_only_the_cases_that_regressed(tree):
    # The first cast's fix breaks it, and neither print's does.
    trap = [
        'indices = relax.op.astype(inputs[1], "int32")',
        'taken = relax.op.take(inputs[0], indices, attr.get("axis", 0))',
        'if "int64" in str(taken.args[1].attrs.dtype):',
        "    raise TypeError('int32 only')",
        "return taken",
    ]
    gather = "class Gather(OnnxOpConverter):\n"
    method = "    @classmethod\n    def _impl_v14(cls, bb, inputs, attr, params):\n"
    tree.commit({"reviewer.toml": 'select = ["debug-print", "int32-index"]\n'})
    leaky_relu(tree, "print(x)", "print(alpha)")
    tree.replace(ONNX, gather, gather + method + "".join(f"        {each}\n" for each in trap))
    models = "--model=changed", "--budget=8", tree.onnx_model("mine", ONE_NODE)
    result = tree.run("fix", "--since=HEAD", "--unsafe-fixes", "--validate", *models)
    text = tree.read(f"{FOLDER}/{ONNX}")
    assert result.exit_code == 1 and trap[0] in text and "print(x)" not in text
    assert "Left out: the int32-index fix" in result.stdout and "Gather (onnx)" in result.stdout
    steps = result.stderr.split("narrowing down")
    assert len(steps) > 1 and not any("mine.onnx" in each for each in steps[1:-1])
    assert result.stderr.count("mine.onnx by onnx: compile") == 1
