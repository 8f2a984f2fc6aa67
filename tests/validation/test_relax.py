"""`reviewer validate` on the real apache-tvm wheel and real PyTorch."""

import pytest

pytestmark = pytest.mark.slow

BASE = "torch/base_fx_graph_translator.py"
PATH = f"python/tvm/relax/frontend/{BASE}"
RCNN = "--model", "faster-rcnn-small", "--target", "llvm"
TOPK = "--model", "topk", "--target", "llvm"
SOFTMAX_ON_WRONG_AXIS = "node.update_arg(1, 0)"


def test_a_small_rcnn_is_equivalent_and_then_regressed(tree):
    copy = "self.env[node.args[0]] = self.block_builder.emit(-(-self.env[node.args[0]]))"
    tree.prepend(BASE, "_softmax", copy)
    report = tree.validate(*RCNN)
    (model,) = report["models"]
    assert (report["verdict"], report["status"], model["ran_on"]) == ("equivalent", 0, "llvm")
    assert model["ir_changes"] == [
        {"operator": "negative", "dtype": "float32", "before": 0, "after": 2}
    ]
    assert model["largest_error"] < 1e-3

    tree.git("restore", ".")
    tree.prepend(BASE, "_softmax", SOFTMAX_ON_WRONG_AXIS)
    report = tree.validate(*RCNN)
    (model,) = report["models"]
    assert (report["verdict"], report["status"], model["stage"]) == ("regressed", 1, "compare")
    assert model["largest_error"] > 0.01
    assert "export" not in report["progress"] and "base" not in report["progress"]


def test_with_the_same_ir_the_gaps_are_named(tree):
    line = tree.prepend(BASE, "_topk", "name = node.name if node else None")
    report = tree.validate(*TOPK)
    assert (report["verdict"], report["status"]) == ("unchanged", 0)
    assert report["models"][0]["changed_lines_run"] == [f"{PATH}:{line}"]
    assert [each["what"] for each in report["not_run"]] == ["the condition was never false"]
    assert "base: compile" not in report["progress"]

    tree.git("restore", ".")
    line = tree.prepend(BASE, "_gelu", "raise NotImplementedError")
    report = tree.validate(*TOPK)
    assert report["verdict"] == "not-covered"
    assert report["not_run"] == [
        {"path": PATH, "line": line, "end_line": line, "what": "never ran"}
    ]


def test_a_failure_names_its_stage_and_line(tree):
    line = tree.prepend(BASE, "_topk", "node.missing")
    (model,) = tree.validate(*TOPK)["models"]
    assert (model["verdict"], model["stage"]) == ("regressed", "import")
    assert model["frontend_line"] == f"{PATH}:{line}"

    tree.commit()
    tree.prepend(BASE, "_topk", "pass")
    report = tree.validate(*TOPK)
    assert (report["status"], report["compared"]) == (2, 0)


def test_a_function_that_runs_only_on_loading_is_no_evidence(tree):
    tree.replace(BASE, "import abc\n", "import abc\ndef limit():\n    return 1\nLIMIT = limit()\n")
    tree.commit()
    tree.replace(BASE, "    return 1\nLIMIT", "    return 2\nLIMIT")
    report = tree.validate(*TOPK)
    assert (report["verdict"], len(report["not_run"])) == ("not-covered", 1)


def test_a_base_that_ran_out_of_memory_is_not_improved_on_or_remembered(tree, monkeypatch):
    tree.prepend(BASE, "_topk", "import os", "if os.getenv('IS_FULL'): raise MemoryError")
    tree.commit()
    tree.replace(BASE, "raise MemoryError", "pass")
    monkeypatch.setenv("IS_FULL", "yes")
    assert tree.validate(*TOPK)["status"] == 2
    monkeypatch.delenv("IS_FULL")
    assert tree.validate(*TOPK)["verdict"] == "unchanged"


def test_keep_holds_no_earlier_build_of_a_model_that_now_fails(tree, tmp_path):
    kept = tmp_path / "kept"
    tree.validate(*TOPK, "--keep", str(kept))
    assert [*kept.glob("*/model.so")]
    tree.prepend(BASE, "_topk", "node.missing")
    assert tree.validate(*TOPK, "--keep", str(kept))["verdict"] == "regressed"
    assert [*kept.glob("*/model.so")] == []


def test_the_installed_frontend_never_stands_in_for_the_trees(tree):
    (tree.frontend / "torch/dynamo.py").unlink()
    (model,) = tree.validate(*TOPK)["models"]
    assert (model["verdict"], model["stage"]) == ("regressed", "load")


def test_a_tvm_that_was_imported_too_early_is_refused(tree, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import tvm\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    result = tree.run("validate", *TOPK)
    assert result.exit_code == 2
    assert "not from the tree under test" in result.stderr


def test_a_change_to_the_onnx_frontend_takes_that_route(whole_tree):
    old = "iou_threshold = inputs[3] if len(inputs) > 3 else None"
    whole_tree.replace("onnx/onnx_frontend.py", old, "iou_threshold = relax.const(0.9, 'float32')")
    (model,) = whole_tree.validate("--model=nms", "--target=llvm")["models"]
    assert (model["route"], model["verdict"], model["stage"]) == ("onnx", "regressed", "compare")


def test_models_of_the_users_own(tree):
    tree.onnx_model("own", "(float[N, 4] x) => (float[N, 4] y) { y = Tanh(x) }")
    source = """
        import torch

        def small():
            return torch.nn.Linear(4, 3), torch.randn(2, 4)

        def dead():
            return torch.nn.Threshold(100, 0), torch.randn(2, 4)

        def wrong():
            return 3
        """
    tree.write({"own.py": source})
    names = ["own.onnx", "own.py:small", "own.py:dead", "own.py:wrong"]
    report = tree.validate("--always-compile", *(f"--model={each}" for each in names))
    from_file, small, dead, wrong = report["models"]
    assert all(each["ran_on"] and not each["disagreed_before"] for each in (from_file, small))
    assert (dead["verdict"], "no evidence" in dead["detail"]) == (None, True)
    assert "must return (module, example inputs)" in wrong["detail"]


def test_fix_writes_what_passes_and_names_the_rest(tree):
    # This comparison follows the cast's dtype without the fix's knowing.
    trap = [
        'indices = relax.op.astype(self.env[node.args[2]], "int32")',
        "taken = relax.op.take(self.env[node.args[0]], indices, node.args[1])",
        'if "int64" in str(taken.args[1].attrs.dtype):',
        "    raise TypeError('int32 only')",
        "return self.block_builder.emit(taken)",
    ]
    tree.commit({"reviewer.toml": 'select = ["debug-print", "int32-index"]\n'})
    tree.prepend(BASE, "_index_select", *trap)
    tree.prepend(BASE, "_gelu", "print(node)")
    tree.prepend(BASE, "_cat", "print(node.args)")
    fix = "fix", "--since", "HEAD", "--unsafe-fixes", "--validate", "--target", "llvm"
    before = tree.snapshot()

    refused = tree.run(*fix, "--model", "nms", "--timeout", "0.01")
    assert (refused.exit_code, tree.snapshot()) == (2, before)

    result = tree.run(*fix, "--model", "nms")
    text = tree.read(PATH)
    assert result.exit_code == 1
    assert "print(node" not in text and trap[0] in text
    assert f"Left out: the int32-index fix at {PATH}" in result.stdout
    unexercised = result.stdout.partition("no model exercised")[2].partition("\n\n")[0]
    assert unexercised.count("debug-print") == 1
