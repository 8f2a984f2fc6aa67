"""Workers that crash, hang or are interrupted, and interpreters that lack something."""

import os
import signal
import subprocess
import sys
import venv

import pytest
from workspace import COMMAND

from reviewer.validation.execution.supervisor import Profile, WorkerError
from reviewer.validation.execution.workspace import open_workspace
from reviewer.validation.options import Options
from reviewer.worker.protocol import DescribeInterpreter

BASE = "torch/base_fx_graph_translator.py"


def processes_under(folder):
    listing = subprocess.check_output(["ps", "-eww", "-o", "args="], text=True)
    return [line for line in listing.splitlines() if str(folder) in line]


@pytest.mark.slow
def test_a_crash_or_a_hang_is_a_result_and_the_other_models_still_run(tree):
    tree.prepend(BASE, "_topk", "import ctypes; ctypes.string_at(0)")
    tree.prepend(BASE, "_arange", "import os; os.kill(os.getpid(), 9)")
    tree.prepend(BASE, "_full", "import os; os._exit(0)")
    report = tree.validate(*(f"--model={each}" for each in ("topk", "arange", "full", "slice")))
    crashed, killed, exited, other = report["models"]
    assert "Segmentation fault" in crashed["detail"]
    assert "memory" in killed["detail"]
    assert {each["verdict"] for each in (crashed, killed, exited)} == {"regressed"}
    assert other["verdict"] == "not-covered"


@pytest.mark.slow
def test_the_machine_is_not_taken_for_the_change(tree, tmp_path, monkeypatch):
    marker = tmp_path / "killed"
    once = f"if not os.path.exists({str(marker)!r}): os.mkdir({str(marker)!r}); os.abort()"
    tree.prepend(BASE, "_arange", "import os", "if os.getenv('IS_FULL'): raise MemoryError")
    tree.commit()
    tree.prepend(BASE, "_topk", "import os", once)
    tree.prepend(BASE, "_full", "open('/dev/full', 'wb', 0).write(b'x')")
    report = tree.validate("--model=topk", "--model=full", "--model=arange")
    crashed_once, disk_is_full, _ = report["models"]
    assert (marker.exists(), crashed_once["verdict"]) == (True, "unchanged")
    assert (disk_is_full["verdict"], report["status"]) == (None, 2)
    assert "`full` by torch was cut short" in report["problems"][0]

    monkeypatch.setenv("IS_FULL", "yes")  # The cache still says that the base passes.
    tree.prepend(BASE, "_full", "pass")
    assert tree.validate("--model=arange")["models"][0]["verdict"] is None


def ask(tmp_path, python, request, timeout=600):
    with open_workspace(Options(python, timeout=timeout), print) as workspace:
        folder = str(workspace.launcher.parents[1])
        try:
            return workspace.pool.run(lambda: workspace.pool.worker(Profile(python)).call(request))
        finally:
            workspace.pool.close()
            assert processes_under(tmp_path) == processes_under(folder) == []


def test_a_hang_is_stopped(tmp_path):
    python = tmp_path / "python"
    python.write_text("#!/bin/sh\nsleep 600\n")
    python.chmod(0o755)
    with pytest.raises(WorkerError, match=r"more than 0\.2 s") as raised:
        ask(tmp_path, str(python), DescribeInterpreter(), timeout=0.2)
    assert raised.value.failure.kind == "timeout"


def test_a_worker_that_is_killed_as_it_starts_gets_a_second_start(tmp_path):
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nmkdir "$0.ran" && kill -9 $$\nexec {sys.executable} "$@"\n')
    python.chmod(0o755)
    assert sys.version in ask(tmp_path, str(python), DescribeInterpreter()).packages
    assert (tmp_path / "python.ran").exists()


def test_what_an_interpreter_prints_as_it_starts_does_no_harm(tmp_path):
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\necho Welcome\n{sys.executable} "$@"\n')
    python.chmod(0o755)
    assert sys.version in ask(tmp_path, str(python), DescribeInterpreter()).packages


@pytest.mark.slow
@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interruption_leaves_no_process_and_no_changed_file(tree, tmp_path, sent):
    waiting = "__import__('time').sleep(600)"  # The run cannot end before the signal comes.
    tree.plant_converter("Neg", "print(inputs)", waiting, "return relax.op.negative(inputs[0])")
    model = tree.onnx_model("own", "(float[4] x) => (float[4] y) { y = Neg(x) }")
    before, scratch = tree.snapshot(), tmp_path / "scratch"
    scratch.mkdir()
    with subprocess.Popen(
        [*COMMAND, "fix", "--select", "debug-print", "--validate", model],
        cwd=tree.root,
        env={**os.environ, "TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(sent, signal.SIG_DFL),
    ) as process:
        next(line for line in process.stderr if "import" in line)
        assert processes_under(scratch)
        process.send_signal(sent)
        assert process.wait() == 130
    assert (processes_under(scratch), [*scratch.iterdir()]) == ([], [])
    assert tree.snapshot() == before


@pytest.mark.parametrize(
    ("ir", "advice"), [("relax", "tvm-reviewer[validate]"), ("relay", "build this tree")]
)
def test_an_interpreter_without_tvm_is_told_what_to_install(workspace, tmp_path, ir, advice):
    venv.create(tmp_path / "bare")
    workspace.commit({f"python/tvm/{ir}/frontend/__init__.py": ""})
    result = workspace.run("validate", "--model=topk", f"--python={tmp_path}/bare/bin/python")
    assert result.exit_code == 2
    assert advice in result.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["validate"], "No frontend differs from HEAD"),
        (["validate", "--model", "mask-rcn"], "did you mean `mask-rcnn`?"),
        (["validate", "--model", "gone.onnx"], "there is no file gone.onnx"),
        (["validate", "--model", "net.py"], "net.py:function"),
        (["validate", "--model", "topk", "--python", "/no/python"], "/no/python cannot be run"),
        (["validate", "--model=topk", "--output-format=json", "--python=/no"], "It could not run"),
        (["validate", "--frontend", "python"], "has no __init__.py"),
        (["validate", "--base", "nowhere"], "`nowhere` is not a commit"),
        (["fix", "--python", sys.executable], "--python goes with --validate"),
        (["fix", "--validate"], "Nothing in a frontend changes"),
    ],
)
def test_nothing_to_compare_is_never_a_pass(workspace, arguments, message):
    noisy = "import tvm\ndef convert(x):\n    print(x)\n    return tvm.relay.abs(x)\n"
    workspace.commit({"python/tvm/relax/frontend/__init__.py": "", "elsewhere.py": noisy})
    result = workspace.run(*arguments)
    assert result.exit_code == 2
    assert message in result.output
    assert workspace.git("status", "--porcelain") == ""
