"""`--model changed` on the real apache-tvm wheel, ONNX Runtime and PyTorch."""

import json
import os
import shlex
import shutil
import subprocess
import sys

import pytest
from workspace import REPOSITORY

pytestmark = pytest.mark.slow

ONNX = "onnx/onnx_frontend.py"
TORCH = "torch/base_fx_graph_translator.py"
FOLDER = "python/tvm/relax/frontend"
FEW = "--model=changed", "--budget=20"
LEAKY = "        return relax.op.nn.leakyrelu(x, alpha)\n"
NEW_CONVERTER = """
class Celu(OnnxOpConverter):
    @classmethod
    def _impl_v12(cls, bb, inputs, attr, params):
        x, alpha = inputs[0], attr.get("alpha", 1.0)
        zero, one, scale = (relax.const(each, x.ty.dtype) for each in (0, 1, alpha))
        below = scale * (relax.op.exp(x / scale) - one)
        {}


def _get_convert_map():"""
RIGHT_CELU = "return relax.op.maximum(x, zero) + relax.op.minimum(below, zero)"


def in_leaky_relu(tree, *lines):
    """Put `lines` before its result is returned, and return the place of the first."""
    text = (tree.frontend / ONNX).read_text(encoding="utf-8")
    tree.replace(ONNX, LEAKY, "".join(f"        {line}\n" for line in lines) + LEAKY)
    return f"{FOLDER}/{ONNX}:{text.count(chr(10), 0, text.index(LEAKY)) + 1}"


def rows_of_first_failure(report):
    return dict(line.split(None, 1) for line in report.split("\n\n")[0].splitlines()[1:])


def test_break_read_reproduce_and_mend(tree):
    place = in_leaky_relu(tree, "alpha *= 2")
    result = tree.run("validate", *FEW)
    assert result.exit_code == 1
    rows = rows_of_first_failure(result.stdout)
    in_readme = (REPOSITORY / "README.md").read_text(encoding="utf-8").split("```")[1]
    assert list(rows_of_first_failure(in_readme.removeprefix("text\n"))) == list(rows)
    assert (rows["changed"], rows["alpha"]) == (place, "*= 2")
    assert "LeakyRelu(" in rows["model"] and rows["right"] != rows["TVM"]
    _, *command = shlex.split(rows["script"])
    assert tree.spawn(*command).returncode == 1

    tree.replace(ONNX, "alpha *= 2", "alpha *= 1")
    assert tree.passes(tree.read(command[1]))
    # On the installed TVM it is a plain test, which needs nothing of ours.
    assert "reviewer" not in (tree.root / command[1]).read_text()
    as_a_test = subprocess.run([sys.executable, "-m", "pytest", "-q", command[1]], cwd=tree.root)
    assert as_a_test.returncode == 0
    report = tree.validate(*FEW)
    assert (report["verdict"], report["status"], report["not_run"]) == ("unchanged", 0, [])


def test_each_symptom_is_one_small_failure_on_its_own_line(tree):
    first = in_leaky_relu(
        tree,
        'if "alpha" not in attr:',
        "    x.missing",
        'if x.ty.dtype == "float32":',
        "    x = relax.op.negative(x)",
    )
    report = tree.validate("--model=changed", "--budget=40")
    found = {each["kind"]: each for each in report["failures"]}
    assert sorted(each["kind"] for each in report["failures"]) == ["crash", "wrong-values"]
    path, line = first.split(":")
    assert found["crash"]["changed_line"] == f"{path}:{int(line) + 1}"
    assert found["wrong-values"]["changed_line"] == f"{path}:{int(line) + 3}"
    for each in found.values():
        assert each["cases"] > 1 and each["inputs"].count(",") <= 1
        assert not tree.passes(each["reproducer"])


def test_a_new_ir_with_the_same_results_is_equivalent(tree):
    in_leaky_relu(tree, "x = relax.op.negative(relax.op.negative(x))")
    report = tree.validate(*FEW)
    assert (report["verdict"], report["failures"]) == ("equivalent", [])


def test_what_was_wrong_is_mentioned_and_is_no_regression(tree):
    in_leaky_relu(tree, "alpha += 1")
    tree.commit()
    tree.replace(ONNX, "alpha += 1", 'alpha += 2 if "alpha" in attr else 1')
    report = tree.validate(*FEW)
    assert report["failures"] == []
    assert "wrong-values" in [each["kind"] for each in report["old_failures"]]
    assert tree.run("validate", *FEW).stdout.count("Already wrong before this change") == 1

    tree.git("restore", "--source=HEAD~", ".")
    assert tree.validate(*FEW)["verdict"] == "improved"


def test_an_old_refusal_is_mentioned_last_with_a_valid_model(tree):
    refusal = 'if "alpha" in attr:', '    raise ValueError("alpha is not supported")'
    # Its words are those of a refusal, but an operand that the converter failed to read is a slip.
    slip = 'raise TypeError(f"it needs a tensor, not {type(None)}")'
    in_leaky_relu(tree, "alpha *= 1", *refusal, slip)
    tree.commit()
    tree.replace(ONNX, "alpha *= 1", "alpha /= 1")
    report = tree.validate(*FEW)
    crash, refused = report["old_failures"]
    assert (report["status"], crash["kind"], refused["kind"]) == (0, "crash", "refused")
    assert "NoneType" in crash["wrong"]
    assert not any(tree.passes(each["reproducer"]) for each in (crash, refused))
    assert tree.passes_on_installed(refused["reproducer"])


def test_the_conversion_of_if_itself_is_probed(whole_tree):
    picking = "self.bb.emit(relax.TupleGetItem(if_result, {}))"
    whole_tree.replace(ONNX, picking.format("i"), picking.format("0"))
    failure = whole_tree.validate(*FEW)["failures"][0]
    assert (failure["operator"], "of an If" in failure["model"]) == ("If", True)
    assert not whole_tree.passes(failure["reproducer"])


def test_undoing_support_is_a_regression(tree):
    tree.replace(ONNX, '        "LeakyRelu": LeakyRelu,\n', "")
    (failure,) = tree.validate(*FEW)["failures"]
    assert (failure["operator"], failure["kind"]) == ("LeakyRelu", "refused")
    assert failure["changed_line"] and failure["is_deletion"]


@pytest.mark.parametrize(
    ("ending", "verdict"),
    [
        (RIGHT_CELU, "improved"),
        ('raise NotImplementedError("Celu is not supported yet")', "improved"),
        ("return relax.op.maximum(x, zero)", "regressed"),
        ("return inputs[0].missing", "regressed"),
    ],
)
def test_a_new_converter_is_judged_by_the_oracle(tree, ending, verdict):
    tree.replace(ONNX, "\ndef _get_convert_map():", NEW_CONVERTER.format(ending))
    tree.replace(ONNX, '        "Elu": Elu,\n', '        "Elu": Elu,\n        "Celu": Celu,\n')
    report = tree.validate(*FEW)
    assert [(each["model"], each["verdict"]) for each in report["models"]] == [("Celu", verdict)]


def test_new_support_is_not_blamed_for_an_old_crash_that_it_reaches(tree):
    refusal = 'raise ValueError("Invalid dtype")'
    crash = 'return relax.call_dps_packed("no.such.function", x, x.ty)'
    in_leaky_relu(tree, 'if x.ty.dtype == "float16":', f"    {refusal}", crash)
    tree.commit()
    tree.replace(ONNX, refusal, "pass")
    report = tree.validate(*FEW)
    assert report["failures"] == [] and report["operators"][0]["undecided"]

    tree.replace(ONNX, "pass\n        " + crash, "x.missing\n        " + crash)
    (failure,) = tree.validate(*FEW)["failures"]
    assert failure["detail"].endswith("where it was refused as unsupported")


def test_a_mended_crash_is_not_blamed_for_old_wrong_values_that_it_reaches(tree):
    in_leaky_relu(tree, 'if x.ty.dtype != "float32":', "    x.missing", "x = relax.op.negative(x)")
    tree.commit()
    tree.replace(ONNX, "x.missing", "pass")
    report = tree.validate(*FEW)
    assert report["failures"] == [] and report["operators"][0]["undecided"]


@pytest.mark.parametrize(
    "fault",
    [
        "__import__('os').abort()",
        "while True: pass",
        "[(__import__('time').sleep(0.02), bytes(1 << 23)) for _ in iter(int, 1)]",
    ],
)
def test_a_case_that_dies_or_hangs_costs_only_itself(tree, fault):
    in_leaky_relu(tree, 'if x.ty.dtype == "float16":', f"    {fault}")
    if "pass" in fault:  # These are sound, but too slow for the time that follows a hang.
        slow = 'if x.ty.dtype == "float32" and x.ty.ndim == 1:', "    __import__('time').sleep(0.6)"
        in_leaky_relu(tree, *slow)
    report = tree.validate(*FEW, "--timeout=15")
    (failure,), (tally,) = report["failures"], report["operators"]
    assert (failure["kind"], failure["stage"], report["problems"]) == ("crash", "import", [])
    assert ("hung" in failure["wrong"]) != ("abort" in fault)
    assert "float16" in failure["inputs"] and tally["unchanged"] > tally["regressed"]


def test_a_head_that_does_not_load_regresses(whole_tree):
    place = in_leaky_relu(whole_tree, "if (")
    (failure,) = whole_tree.validate(*FEW)["failures"]
    assert (failure["stage"], failure["frontend_line"]) == ("load", place)


@pytest.mark.parametrize(("module", "route"), [("onnxruntime", "onnx"), ("expecttest", "torch")])
def test_a_source_that_cannot_load_is_one_line_and_no_pass(tree, tmp_path, module, route):
    (tmp_path / f"{module}.py").write_text(f"raise ModuleNotFoundError(name={module!r})")
    in_leaky_relu(tree, "alpha *= 1")
    tree.prepend(TORCH, "_softmax", "node = node")
    variables = {"PYTHONPATH": str(tmp_path), "REVIEWER_CACHE_DIR": str(tmp_path / "cache")}
    arguments = *FEW, f"--route={route}", "--output-format=json"
    result = tree.spawn("validate", *arguments, env=os.environ | variables)
    (problem,) = json.loads(result.stdout)["problems"]
    assert result.returncode == 2 and f"has no {module}; install it" in problem


def test_shards_merge_to_the_whole_and_a_missing_one_is_named(tree, tmp_path):
    in_leaky_relu(tree, 'if "alpha" in attr:', "    alpha *= 2", "if alpha > 99:", "    alpha = 0")
    arguments = "validate", "--model=changed", "--budget=60", "--output-format=json"
    whole = tree.run(*arguments, "--jobs=2").stdout
    (folder := tmp_path / "reports").mkdir()
    for index in (1, 2, 3, 4):
        result = tree.run(*arguments, "--jobs=1", f"--shard={index}/4")
        assert result.exit_code == (index < 4)  # The fourth has no batch.
        (folder / f"{index}.json").write_text(result.stdout)
    assert tree.run("validate", f"--merge={folder}", "--output-format=json").stdout == whole

    (folder / "2.json").unlink()
    assert "No report came from shard 2 of 4." in tree.run("validate", f"--merge={folder}").stdout


def test_the_bot_comments_on_the_line_with_the_script(tree, tmp_path):
    path, line = in_leaky_relu(tree, "alpha *= 2").split(":")
    tree.commit()
    report = tree.run("validate", *FEW, "--base=HEAD~", "--output-format=json").stdout
    (tmp_path / "report.json").write_text(report)
    bot = tree.run("pr", "--dry-run", "--base=HEAD~", f"--validation={tmp_path / 'report.json'}")
    (comment,) = json.loads(bot.stdout)["review"]["comments"]
    assert (comment["path"], comment["line"]) == (path, int(line))
    assert json.loads(report)["failures"][0]["reproducer"] in comment["body"]


def test_shared_code_is_tried_on_many_operators_and_fails_once(tree):
    tree.prepend(ONNX, "_convert_operator", "inputs[0].missing")
    (failure,) = tree.validate(*FEW)["failures"]
    assert len(failure["other_operators"]) > 3


def test_pytorch_by_both_importers(tree):
    line = tree.prepend(TORCH, "_softmax", "self.env[node.args[0]] *= self.env[node.args[0]]")
    report = tree.validate(*FEW)
    wrong = {each["route"]: each for each in report["failures"] if each["kind"] == "wrong-values"}
    assert sorted(wrong) == ["fx", "torch"]
    for each in wrong.values():
        assert each["changed_line"] == f"{FOLDER}/{TORCH}:{line}"
        assert not tree.passes(each["reproducer"])
    tree.git("restore", ".")
    assert all(tree.passes(each["reproducer"]) for each in wrong.values())


def test_a_users_own_model_can_take_the_fx_route(tree):
    made = "torch.nn.Sequential(torch.nn.Softmax(1)), torch.randn(2, 3)"
    tree.write({"mine.py": f"import torch\ndef make(): return {made}"})
    tree.replace("torch/fx_translator.py", "nn.softmax(x, dim)", "nn.softmax(x, 0)")
    (result,) = tree.validate("--model=mine.py:make", "--route=fx")["models"]
    assert (result["verdict"], result["stage"]) == ("regressed", "compare")


def test_scripts_can_share_a_file_and_are_in_tvms_style(tree):
    tree.plant_converter("Slice", "return inputs[0]")
    tree.prepend(TORCH, "_cumsum", "node.missing")
    tree.run("probe", "Slice", "aten.cumsum", "--cases=4", "--reproducers=bugs")
    shutil.copy(REPOSITORY / "fixtures/suite/pyproject.toml", tree.root)
    scripts = list((tree.root / "bugs").iterdir())
    assert {each.stem.split("_")[1] for each in scripts} == {"onnx", "torch"}
    assert all(f"def {each.stem}():" in each.read_text() for each in scripts)
    for step in (["check"], ["format", "--check"]):
        command = [sys.executable, "-m", "ruff", *step, "bugs"]
        assert subprocess.run(command, cwd=tree.root).returncode == 0
