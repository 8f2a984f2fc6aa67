"""`reviewer probe` on the real apache-tvm wheel and the three frameworks."""

import re
import shlex
import signal
import subprocess
import sys

import pytest
from workspace import COMMAND, REPOSITORY

pytestmark = pytest.mark.slow

ONNX = "onnx/onnx_frontend.py"
TORCH = "torch/base_fx_graph_translator.py"
LITE = "tflite/tflite_frontend.py"
LEAKY = "        return relax.op.nn.leakyrelu(x, alpha)\n"


def test_the_readmes_command_finds_a_bug_in_the_installed_tvm(checkout, workspace, monkeypatch):
    pytest.importorskip("ai_edge_litert")
    readme = (REPOSITORY / "README.md").read_text(encoding="utf-8")
    operator = re.search(r"(?m)^\S*reviewer probe ([A-Z][a-z]\w*)\b", readme)[1]
    checkout.plant_converter(operator, "return relax.op.expand_dims(inputs[0], 0)")
    monkeypatch.setenv("PYTHONPATH", str(checkout.root / "python"))

    result = workspace.run("probe", operator, "--cases=1", "--reproducers=bugs")

    assert result.exit_code == 1 and "the installed" in " ".join(result.stdout.split())
    (command,) = map(shlex.split, re.findall(r"(?m)^  script +(.*)", result.stdout))
    assert "reviewer" not in workspace.read(command[1])
    done = subprocess.run(command, cwd=workspace.root, capture_output=True, text=True)
    assert done.returncode == 1 and "\nAssertionError" in done.stderr


def test_a_refusal_is_no_failure(tree):
    tree.replace(ONNX, LEAKY, '        raise NotImplementedError("leaks are not supported")\n')
    report = tree.probe("LeakyRelu", "Relu", "--cases=6")
    leaky, relu = report["operators"]
    assert (report["status"], report["failures"], report["is_installed"]) == (0, [], False)
    assert leaky["refused"] == leaky["cases"] > 0 and relu["agree"] == relu["cases"] > 0
    assert leaky["refusals"] == ["NotImplementedError: leaks are not supported"]
    (refused,) = report["refused"]
    assert (refused["kind"], refused["cases"]) == ("refused", leaky["cases"])
    assert not tree.passes(refused["reproducer"])
    assert tree.passes_on_installed(refused["reproducer"])
    result = tree.run("probe", "LeakyRelu", "--cases=6")
    assert result.exit_code == 0 and re.search(r"(?s)are refused.*\n  script ", result.stdout)


def test_faults_and_causes(tree):
    tree.replace(
        ONNX,
        "def _get_convert_map():",
        """
def broken_helper(x):
    return x.no_such_thing

def converter(function):
    method = classmethod(lambda cls, bb, inputs, attr, params: function(inputs[0]))
    return type("Made", (OnnxOpConverter,), {"_impl_v1": method})

Sin = converter(broken_helper)
Cos = converter(lambda x: broken_helper(x))
Tan = converter(lambda x: x)
Sinh = converter(lambda x: relax.Var("unbound", x.ty))
Cosh = converter(lambda x: relax.op.call_pure_packed("no.such.kernel", x, ty_args=x.ty))
Atan = converter(lambda x: relax.op.astype(relax.op.atan(x), "float64"))

def _get_convert_map():""",
    )
    report = tree.probe("Sin", "Cos", "Tan", "Sinh", "Cosh", "Atan", "--cases=1")
    found = {each["operator"]: each for each in report["failures"]}
    assert {name: (e["kind"], e["stage"], e["fault"]) for name, e in found.items()} == {
        "Tan": ("wrong-values", "compare", None),
        "Atan": ("wrong-dtype", "compare", "converter"),
        "Sin": ("crash", "import", "converter"),
        "Cos": ("crash", "import", "converter"),
        "Sinh": ("crash", "compile", "converter"),
        "Cosh": ("crash", "compile", "compiler"),
    }
    assert found["Sin"]["cause"] == found["Cos"]["cause"]
    assert len({each["cause"] for each in found.values()}) == 5
    file, _, line = found["Sin"]["frontend_line"].rpartition(":")
    assert "no_such_thing" in tree.read(file).splitlines()[int(line) - 1]
    assert not tree.passes(found["Tan"]["reproducer"])
    assert tree.passes_on_installed(found["Tan"]["reproducer"])


def test_an_error_that_starts_in_shared_code_has_one_cause(tree):
    line = "        convert_map = _get_convert_map()\n        if op_name in convert_map:\n"
    tree.replace(ONNX, line, "        [][0]\n" + line)
    sine, cosine = tree.probe("Sin", "Cos", "--cases=1")["failures"]
    assert sine["cause"] == cosine["cause"]


def test_an_error_of_the_compiler_has_one_cause_whichever_operator_it_names(tree):
    for name in ("sinh", "cosh"):
        tree.plant_converter(
            name.title(),
            f'tvm.ir.Op.get("relax.{name}").reset_attr("FLegalize")',
            # No other test builds this IR, so none gets the failure from the cache.
            f"return relax.op.{name}(relax.op.{name}(inputs[0]))",
        )
    sine, cosine = tree.probe("Sinh", "Cosh", "--cases=1")["failures"]
    assert sine["fault"] == cosine["fault"] == "compiler"
    assert sine["detail"] != cosine["detail"] and sine["cause"] == cosine["cause"]


def test_a_killed_run_and_shards_give_the_same_result(tree, tmp_path, monkeypatch):
    ran = tmp_path / "ran"
    note = f"        open({str(ran)!r}, 'a').write('.')\n        alpha += 1\n"
    tree.replace(ONNX, LEAKY, note + LEAKY)
    arguments = "LeakyRelu", "Relu", "Sqrt", "--cases=5"
    whole = tree.probe(*arguments, "--jobs=2")
    assert whole["status"] == 1
    imports = len(ran.read_text())

    monkeypatch.setenv("REVIEWER_CACHE_DIR", str(tmp_path / "cache"))
    ran.unlink()
    command = [*COMMAND, "probe", *arguments, "--jobs=1"]
    with subprocess.Popen(command, cwd=tree.root, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "1 of 3 batches" in line)
        process.send_signal(signal.SIGKILL)
    assert tree.probe(*arguments) == whole
    assert len(ran.read_text()) == imports

    for index in "12":
        shard = tree.run("probe", *arguments, f"--shard={index}/2", "--output-format=json")
        tree.write({f"parts/{index}.json": shard.stdout})
    assert tree.probe("--merge=parts") == whole


def test_tflite_is_audited_and_validated(tree):
    pytest.importorskip("ai_edge_litert")
    tree.replace(LITE, "relax_op=_op.subtract", "relax_op=_op.add")
    wrong, *_ = tree.probe("SUB", "--cases=4")["failures"]
    assert (wrong["route"], wrong["kind"]) == ("tflite", "wrong-values")
    assert not tree.passes(wrong["reproducer"])
    assert tree.passes_on_installed(wrong["reproducer"])
    report = tree.validate("--model=changed", "--budget=4")
    assert report["verdict"] == "regressed" and report["failures"]
    assert all("SUB" in (e["operator"], *e["other_operators"]) for e in report["failures"])


def test_pytorch_by_an_aten_name(tree):
    pytest.importorskip("ai_edge_litert")
    tree.prepend(TORCH, "_softmax", "[0][self.env[node.args[0]].ty.ndim % 2]")
    report = tree.probe("aten.softmax.int", "--cases=4")
    (counts,) = report["operators"]
    assert (counts["operator"], counts["route"]) == ("aten.softmax.int", "torch")
    assert counts["agree"] and counts["failed"] == sum(e["cases"] for e in report["failures"]) > 0


def test_nothing_to_run_is_no_pass(tree):
    tree.plant_converter("OfNoStandard", "return inputs[0]")
    report = tree.probe("OfNoStandard")
    assert report["status"] == 2 and "schema" in report["operators"][0]["why_no_cases"]
    assert "does not convert `Celu`" in tree.probe("Celu", "--route=onnx")["problems"][0]
    assert tree.run("probe", "--ir=relay").stderr == "error: this checkout has no Relay frontend\n"
    tree.replace(ONNX, LEAKY, LEAKY + "(")
    assert "no convert map for onnx" in tree.probe("--route=onnx")["problems"][0]


def test_an_interpreter_without_tvm(workspace, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    result = workspace.run("probe", "Abs", f"--python={tmp_path}/bare/bin/python")
    assert result.exit_code == 2 and "has no TVM" in result.stderr
