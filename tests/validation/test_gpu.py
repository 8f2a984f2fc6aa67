"""CUDA with no GPU, with a stand-in for one, and with a real one."""

import os
import shutil
import subprocess
import sys
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

import pytest

from reviewer.validation import catalogue

pytestmark = pytest.mark.slow

BASE = "torch/base_fx_graph_translator.py"
HARMLESS = "self.env[node.args[0]] = self.block_builder.emit(-(-self.env[node.args[0]]))"
ONNX = "onnx/onnx_frontend.py"
LEAKY = "        return relax.op.nn.leakyrelu(x, alpha)\n"
HAS_GPU = Path("/dev/nvidiactl").exists()
needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="there is no CUDA compiler")


@pytest.fixture
def gpu_events(tmp_path, monkeypatch):
    """Puts the stand-in under all that the test starts. Returns what it saw since the last call."""
    library, log = tmp_path / "libcuda.so.1", tmp_path / "cuda.log"
    source = Path(__file__).with_name("cuda_stand_in.c")
    options = "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1"
    subprocess.run(["cc", *options, "-o", library, source], check=True)
    monkeypatch.setenv("LD_PRELOAD", str(library))
    monkeypatch.setenv("CUDA_STAND_IN_LOG", str(log))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    # What a kernel gave is cached, and each test must see its own launches.
    monkeypatch.setenv("TVM_TEST_NAME", tmp_path.name)
    log.touch()

    def take():
        events = Counter(log.read_text().splitlines())
        log.write_text("")
        return events

    return take


@pytest.fixture
def break_schedule(patch, tmp_path, monkeypatch):
    """Plants a bug in one of TVM's GPU schedule rules, for kernels whose text has `word`."""
    monkeypatch.setenv(
        "TVM_TEST_NAME", tmp_path.name
    )  # Other tests must not get it from the cache.

    def plant(rule, word=""):
        failing = f"fail() if {word!r} in str(kernel) else real(self, kernel, *rest)"
        method = f"module.{rule}.apply"
        patch(
            "tvm.s_tir.dlight.gpu",
            f"{method} = lambda self, kernel, *rest, real={method}: {failing}",
        )

    return plant


@pytest.fixture
def own(tree):
    """The argument that names a model of one node."""
    return tree.onnx_model("own", "(float[8] x) => (float[8] y) { y = LeakyRelu(x) }")


def run_on_the_runtime_alone(kept):
    runtime = kept.with_name("runtime")
    compiler = shutil.ignore_patterns("libtvm_compiler.so", "src", "include", "3rdparty")
    shutil.copytree(Path(find_spec("tvm").origin).parent, runtime / "tvm", ignore=compiler)
    for name in ("torch", "onnx", "reviewer"):
        (runtime / f"{name}.py").write_text("raise ImportError")
    environment = {**os.environ, "PYTHONPATH": str(runtime)}
    command = [sys.executable, kept / "run.py"]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


@needs_nvcc
@pytest.mark.parametrize(
    "name", ["faster-rcnn-small", pytest.param("mask-rcnn-small", marks=pytest.mark.nightly)]
)
def test_a_detector_launches_its_kernels_and_so_does_what_is_kept(tree, gpu_events, tmp_path, name):
    tree.prepend(BASE, "_softmax", "name = node.name")
    kept = tmp_path / "kept"
    report = tree.validate("--require-gpu", f"--model={name}", f"--keep={kept}")
    (model,) = report["models"]
    assert (model["ran_on"], model["device"]) == ("sm_90", "Stand-in GPU"), model["detail"]
    events = gpu_events()
    assert events.keys() == {"initialised", "launched"} and events["launched"] > 100

    done = run_on_the_runtime_alone(kept)
    assert gpu_events() == {"initialised": 1, "launched": events["launched"]}, done.stderr
    assert (done.returncode, "on Stand-in GPU" in done.stdout) == (1, True)


@needs_nvcc
def test_both_versions_run_though_the_frontend_asks_for_the_gpu_as_it_loads(tree, gpu_events):
    asks = "import torch, tvm\ntorch.cuda.is_available()\ntvm.cuda().exist\nfrom . import nn\n"
    tree.replace("__init__.py", "from . import nn\n", asks)
    tree.commit()
    tree.prepend(BASE, "_topk", HARMLESS)
    result = tree.run("validate", "--model=topk", "--jobs=1")
    assert "It ran on Stand-in GPU (sm_90)" in result.stdout
    events = gpu_events()
    # One process finds the GPU and runs the head. As that is wrong, another runs the base.
    assert (events.keys(), events["initialised"]) == ({"initialised", "launched"}, 2)
    # Kernels that do nothing give both versions the same zeros.
    assert (result.exit_code, "nothing was validated" in result.stdout) == (2, True)


@needs_nvcc
def test_a_model_that_tvms_rules_cannot_schedule_gets_the_plainest(
    tree, own, gpu_events, break_schedule
):
    break_schedule("Matmul")
    tree.replace(ONNX, LEAKY, f"        alpha *= 1\n{LEAKY}")
    (model,) = tree.validate("--require-gpu", own)["models"]
    assert (model["ran_on"], gpu_events()["launched"]) == ("sm_90", 1)
    assert "TVM's own pipeline does not compile it" in model["detail"]


@needs_nvcc
def test_a_model_that_neither_version_compiles_for_cuda_is_compared_on_llvm(
    tree, own, gpu_events, break_schedule
):
    break_schedule("Fallback")
    tree.replace(ONNX, LEAKY, f"        alpha *= 2\n{LEAKY}")
    (model,) = tree.validate(own)["models"]
    assert (model["verdict"], model["stage"]) == ("regressed", "compare")
    assert (model["ran_on"], model["device"]) == ("llvm", "CPU")
    assert "fell back to llvm, as neither version runs on CUDA (compile:" in model["detail"]

    tree.git("restore", ".")
    report = tree.validate(own, "--require-gpu")
    assert (report["status"], report["problems"]) == (2, ["No model ran on the GPU."])


@needs_nvcc
def test_a_gpu_that_is_full_is_not_the_changes_fault(tree, own, gpu_events, monkeypatch):
    monkeypatch.setenv("CUDA_STAND_IN_IS_FULL", "yes")
    report = tree.validate(own, "--always-compile")
    assert (report["status"], report["compared"]) == (2, 0)
    assert "was cut short" in report["problems"][0]


def test_a_gpu_without_a_toolkit(tree, own, gpu_events, tmp_path, monkeypatch):
    tools = tmp_path / "bin"
    tools.mkdir()
    for name in ("git", "cc", "g++", "as", "ld"):
        (tools / name).symlink_to(shutil.which(name))
    for name in ("PATH", "CUDA_PATH", "CUDA_HOME"):
        monkeypatch.setenv(name, str(tools))
    tree.replace(ONNX, LEAKY, f"        x = -(-x)\n{LEAKY}")

    report = tree.validate(own)
    assert (report["verdict"], report["models"][0]["device"]) == ("equivalent", "CPU")
    (note,) = report["notes"]
    assert "compared on llvm" in note and "install the CUDA toolkit" in note

    for demand in ("--target=cuda", "--require-gpu"):
        result = tree.run("validate", own, demand)
        assert (result.exit_code, result.stdout) == (2, "")
        _, error = result.stderr.splitlines()
        assert "install the CUDA toolkit" in error


@needs_nvcc
def test_nvcc_is_never_asked_for_fast_math(tree, own, tmp_path, monkeypatch):
    spy, calls = tmp_path / "bin/nvcc", tmp_path / "calls"
    spy.parent.mkdir()
    spy.write_text(f'#!/bin/sh\necho "$@" >> {calls}\nexec {shutil.which("nvcc")} "$@"\n')
    spy.chmod(0o755)
    monkeypatch.setenv("PATH", str(spy.parent), prepend=os.pathsep)
    monkeypatch.setenv("TVM_CUDA_COMPILE_MODE", "nvrtc")
    assert tree.validate(own, "--target=cuda")["status"] == 0
    assert "-O3" in calls.read_text() and "fast_math" not in calls.read_text()


@needs_nvcc
def test_without_a_gpu_cuda_is_compiled_and_not_called_run(tree, own, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    arguments, kept = ("validate", own, "--target=cuda"), tmp_path / "kept"
    assert "compiled for sm_90, not run on a GPU" in tree.run(*arguments, f"--keep={kept}").stdout
    done = run_on_the_runtime_alone(kept)
    assert "llvm: agrees" in done.stdout, done.stderr
    assert (done.returncode, "sm_90: not run" in done.stdout) == (2, True)

    assert "finds no GPU" in tree.run(*arguments, "--require-gpu").stderr
    assert "nvcc cannot compile for sm_9 " in tree.run(*arguments, "--arch=sm_9").stderr

    monkeypatch.setenv("TVM_COMPILE_FORCE_FALLBACK", "1")
    result = tree.run(*arguments)
    assert result.exit_code == 2
    assert "no device binary" in " ".join(result.stdout.split())
    assert "compiled for sm_90" not in result.stdout


@needs_nvcc
def test_the_architecture_is_the_gpus_unless_another_is_named(tree, own, gpu_events, monkeypatch):
    def places(*options):
        (model,) = tree.validate(own, "--target=cuda", *options)["models"]
        return model["compiled_only_for"], model["ran_on"]

    monkeypatch.setenv("CUDA_STAND_IN_CAPABILITY", "75")
    assert places() == places("--arch=sm_75") == (None, "sm_75")
    assert places("--arch=sm_90") == ("sm_90", "llvm")
    refused = tree.run("validate", own, "--require-gpu", "--arch=sm_90")
    assert (refused.exit_code, "the GPU is an sm_75" in refused.stderr) == (2, True)


@needs_nvcc
def test_an_edit_that_breaks_only_cuda(tree, own, break_schedule, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    break_schedule("Fallback", "tanh")
    tree.replace(ONNX, LEAKY, f"        x = x + (relax.op.tanh(x) - relax.op.tanh(x))\n{LEAKY}")
    assert tree.validate("--model=changed", "--budget=1")["verdict"] == "equivalent"
    report = tree.validate("--model=changed", "--budget=1", own, "--target=cuda")
    failure, model = report["failures"][0], report["models"][-1]
    assert (failure["stage"], failure["target"], failure["is_right_on_cpu"]) == (
        "compile",
        "cuda",
        True,
    )
    assert (model["verdict"], model["target"]) == ("regressed", "cuda")
    assert "It is right on the CPU." in model["detail"]
    assert not tree.passes(failure["reproducer"])
    assert tree.passes_on_installed(failure["reproducer"])

    probed = tree.run("probe", "LeakyRelu", "--cases=1", "--target=cuda")
    assert probed.exit_code == 1 and "on CUDA only (the CPU is right)" in probed.stdout


@needs_nvcc
def test_probes_run_on_the_gpu_and_a_fault_there_costs_only_its_case(tree, gpu_events, monkeypatch):
    monkeypatch.setenv("CUDA_STAND_IN_FAULTS_IN", "negative")
    twice = "x = relax.op.negative(relax.op.negative(x))"
    lines = 'if x.ty.dtype == "float16":', f"    {twice}", "x = relax.op.add(x, x) - x"
    tree.replace(ONNX, LEAKY, "".join(f"        {each}\n" for each in lines) + LEAKY)
    report = tree.validate("--model=changed", "--budget=4")
    (failure,), (tally,) = report["failures"], report["operators"]
    assert (failure["stage"], failure["target"], failure["is_right_on_cpu"]) == (
        "run",
        "cuda",
        True,
    )
    assert "float16" in failure["inputs"] and "tvm.cuda()" in failure["reproducer"]
    assert tally["gpu"] == "Stand-in GPU" and tally["ran_on_gpu"] == 4 - tally["regressed"] > 0
    assert gpu_events().keys() == {"initialised", "launched", "faulted"}


@pytest.mark.nightly
@pytest.mark.skipif(not HAS_GPU, reason="there is no GPU")
@pytest.mark.parametrize("name", catalogue.DETECTORS)
def test_a_detector_agrees_on_a_real_gpu(tree, name):
    report = tree.validate("--require-gpu", f"--model={name}")
    assert (report["status"], report["models"][0]["disagreed_before"]) == (0, False)
