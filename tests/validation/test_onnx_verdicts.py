"""Verdicts on real edits to the ONNX frontend, each shown by a small model."""

import pytest

pytestmark = pytest.mark.slow

FILE = "onnx/onnx_frontend.py"
LLVM = "--target=llvm"
SAME_SHAPE = "(float[8] x) => (float[8] y)"


def by_name(report):
    return {each["model"].removesuffix(".onnx"): each for each in report["models"]}


def test_dtypes_masks_and_noise(tree):
    argmin = "relax.op.argmin(data, axis, keepdims)"
    tree.replace(FILE, f"return {argmin}", f"return relax.op.astype({argmin}, 'int32')")
    tree.replace(FILE, "return relax.op.erf(inputs[0])", "return relax.op.tanh(inputs[0])")
    softsign = "inputs[0] / (relax.op.abs(inputs[0]) + relax.const(1, dtype=dtype))"
    three = "relax.const(3, dtype)"
    tree.replace(FILE, f"return {softsign}", f"return {softsign} + {three} - {three}")
    graphs = {
        "dtype": "(float[4, 8] x) => (int64[1, 8] y) { y = ArgMin(x) }",
        "masked": """(float[4] x) => (float[4] y) {
            mask = Constant <value = float[4] {-1e9, 0, 0, 0}> ()
            e = Erf(x)
            y = Add(e, mask) }""",
        "zeros": """(float[32] x) => (float[32] y, float[32] zeros) {
            one = Constant <value = float {1}> ()
            y = Softsign(x)
            size = Abs(x)
            divisor = Add(size, one)
            again = Div(x, divisor)
            zeros = Sub(y, again) }""",
    }
    models = by_name(tree.validate(LLVM, *(tree.onnx_model(*each) for each in graphs.items())))
    assert {name: each["verdict"] for name, each in models.items()} == {
        "dtype": "regressed",
        "masked": "regressed",
        "zeros": "equivalent",
    }
    assert "the dtype of output 0 is int32, not int64" in models["dtype"]["detail"]
    assert "3 of 4 values" in models["masked"]["detail"]
    assert models["zeros"]["largest_error"] > 0
    assert {each["device"] for each in models.values()} == {"CPU"}


def test_new_converters_and_new_refusals(tree):
    bodies = {
        "Sin": ("return relax.op.sin(inputs[0])", "improved"),
        "Cos": ("return relax.op.sin(inputs[0])", "regressed"),
        "Tan": ("return relax.op.tan(inputs[1].data)", "regressed"),
        "Sinh": ("return relax.op.sinh(None + 1)", "regressed"),
        "Atan": (
            "x = bb.match_cast(inputs[0], relax.TensorType(dtype='float32'));"
            " return relax.op.atan(bb.match_cast(x, relax.TensorType([99], 'float32')))",
            "regressed",
        ),
        "Cosh": ("raise ValueError('Only constants are supported.')", None),
    }
    text = (tree.frontend / FILE).read_text(encoding="utf-8")
    for operator in bodies:
        tree.replace(FILE, f'        "{operator}": {operator},\n', "")
    tree.replace(FILE, "return relax.op.erf(inputs[0])", "return relax.op.tanh(inputs[0])")
    tree.commit()

    (tree.frontend / FILE).write_text(text, encoding="utf-8")
    for operator, (body, _) in bodies.items():
        converter = f"""
class New{operator}(OnnxOpConverter):
    @classmethod
    def _impl_v1(cls, bb, inputs, attr, params):
        {body}
"""
        tree.replace(FILE, "\ndef _get_convert_map(", f"{converter}\ndef _get_convert_map(")
        tree.replace(FILE, f'"{operator}": {operator},', f'"{operator}": New{operator},')
    tree.replace(FILE, "return relax.op.erf(inputs[0])", "raise NotImplementedError")
    tree.replace(FILE, "return relax.op.tanh(inputs[0])", "raise NotImplementedError")

    expected = {name: verdict for name, (_, verdict) in bodies.items()}
    expected |= {"Erf": None, "Tanh": "regressed"}
    arguments = [tree.onnx_model(e, f"{SAME_SHAPE} {{ y = {e}(x) }}") for e in expected]
    models = by_name(tree.validate(LLVM, *arguments))
    assert {name: each["verdict"] for name, each in models.items()} == expected
    assert (models["Tan"]["stage"], models["Atan"]["stage"]) == ("import", "run")
    assert "wrong before, and is now refused" in models["Erf"]["detail"]
