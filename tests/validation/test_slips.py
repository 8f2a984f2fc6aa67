"""Edits that only a hard case shows, and what `probe` makes of hard cases, on the real wheel."""

import pytest

pytestmark = pytest.mark.slow

ONNX = "onnx/onnx_frontend.py"
TAKE = "        return relax.op.take(data, indices, axis)\n"
CUMSUM = "        data = relax.op.cumsum(data, axis, exclusive=exclusive)\n"
LEAKY = "        return relax.op.nn.leakyrelu(x, alpha)\n"
ABS = "            output = _np.abs(inputs[0].value.numpy())\n"
RESHAPE = "        out = relax.op.reshape(data, new_shape)\n"
# The first hundred cases of an operator are planned, and this budget runs a fifth of them.
ONE_BATCH = "--model=changed", "--budget=20"


def insert(tree, old, *lines):
    indent = old[: -len(old.lstrip())]
    tree.replace(ONNX, old, "".join(f"{indent}{line}\n" for line in lines) + old)


def only_failure(tree):
    failure, *_ = tree.validate(*ONE_BATCH)["failures"]
    assert not tree.passes(failure["reproducer"])
    assert tree.passes_on_installed(failure["reproducer"])
    return failure


@pytest.mark.parametrize(("dtype", "length"), [("int8", 263), ("uint16", 65543)])
def test_a_narrowed_index_keeps_the_length_that_it_needs(tree, dtype, length):
    insert(tree, TAKE, f'indices = relax.op.astype(indices, "{dtype}")')
    failure = only_failure(tree)
    assert f"[{length}]" in failure["model"] and len(failure["reproducer"]) < 2500


def test_a_cast_that_no_case_overflows_is_named(tree):
    insert(tree, TAKE, 'indices = relax.op.astype(indices, "int32")')
    result = tree.run("validate", *ONE_BATCH)
    assert result.exit_code == 0
    assert "a narrowing cast from int64 to int32" in " ".join(result.stdout.split())


def test_int64_that_is_computed_in_int32(tree):
    narrowed = 'relax.op.astype(relax.op.astype(data, "int32"), "int64")'
    insert(tree, CUMSUM, 'if data.ty.dtype == "int64":', f"    data = {narrowed}")
    assert "large integer" in only_failure(tree)["model"]


def test_a_dropped_guard_against_overflow(tree):
    stable = (
        "        return relax.op.add(\n            relax.op.maximum(x, relax.const(0, dtype)),\n"
    )
    insert(tree, stable, "return relax.op.log(relax.const(1, dtype) + relax.op.exp(x))")
    assert only_failure(tree)["operator"] == "Softplus"


def test_state_that_leaks_between_nodes(tree):
    defaults = 'defaults = cls.__dict__.get("defaults") or {"alpha": 0.01}'
    insert(tree, LEAKY, defaults, "cls.defaults = defaults", "defaults.update(attr)")
    insert(tree, LEAKY, 'alpha = defaults["alpha"]')
    assert "before another with no alpha" in only_failure(tree)["model"]


def test_a_constant_that_is_changed_in_place(tree):
    insert(tree, ABS, "inputs[0].value.copyfrom(_np.abs(inputs[0].value.numpy()))")
    assert "read again" in only_failure(tree)["model"]


def test_a_constant_that_is_no_longer_folded(tree):
    insert(tree, RESHAPE, "if isinstance(new_shape, relax.Var):", "    new_shape.missing")
    tree.commit()
    insert(tree, ABS, "return relax.op.abs(inputs[0])")
    failure = only_failure(tree)
    assert (failure["kind"], failure["model"].endswith("Reshape")) == ("crash", True)


def test_two_wrong_results_of_an_operator_are_two_symptoms(tree):
    insert(tree, LEAKY, 'if "alpha" in attr:', "    alpha *= 2")
    one = tree.probe("LeakyRelu", "--cases=13")["failures"]
    insert(tree, LEAKY, "if isinstance(x, tvm.ir.GenericConst):", "    x = relax.op.negative(x)")
    two = tree.probe("LeakyRelu", "--cases=13")["failures"]
    wrong = [[each for each in found if each["kind"] == "wrong-values"] for found in (one, two)]
    assert [len(each) for each in wrong] == [1, 2]
    assert sorted("alpha" in each["model"] for each in wrong[1]) == [False, True]
    assert len({each["cause"] for each in wrong[1]}) == 2


def test_the_script_of_a_crash_fails_an_identity(tree):
    insert(tree, LEAKY, "x.missing")
    (failure,) = tree.probe("LeakyRelu", "--cases=3")["failures"]
    tree.replace(ONNX, "x.missing", "return x")
    assert not tree.passes(failure["reproducer"])


def test_the_forms_that_users_reported_are_shown(tree):
    """Padding that needs a symbolic size, and sizes that come with empty scales."""
    other_forms = 'raise NotImplementedError("other forms are not supported")'
    tree.plant_converter(
        "MaxPool",
        'if b"SAME_" in attr.get("auto_pad", b""):',
        "    [each.value for each in list(inputs[0].ty.shape)[2:]]",
        other_forms,
    )
    tree.plant_converter(
        "Resize",
        "if len(inputs) > 3 and inputs[2] is not None and inputs[3] is not None:",
        '    raise NotImplementedError("scales beside sizes are not supported")',
        other_forms,
    )
    report = tree.probe("MaxPool", "Resize", "--target=llvm")
    models = [each["model"] for each in report["failures"] if each["operator"] == "MaxPool"]
    assert any("?" in each and "SAME_" in each for each in models)
    (scaled,) = (each for each in report["refused"] if "beside sizes" in each["detail"])
    assert "scales={}" in scaled["model"] and scaled["reproducer"]
