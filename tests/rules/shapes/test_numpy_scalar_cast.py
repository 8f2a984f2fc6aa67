import pytest
from snippets import PATH, converter


@pytest.mark.parametrize(
    "body",
    [
        "k = int(y.data.numpy()@)",
        "k = float(get_constant(y, params).value.numpy()@)",
        "k = y.data.numpy()\nif k.size == 1:\n    k = int(k@)",
        "k = y.data.numpy()\nif k.ndim == 1 and k.size > 1:\n    return k\nk = int(k@)",
        "k = y.data.numpy()\nassert k.ndim == 1\nk = int(k@)",
        "k = y.data.numpy()\nassert k.shape == (1,)\nk = int(k@)",
        "k = y.data.numpy()\nif len(k.shape) == 1 and k.shape[0] > 1:\n    return k\nk = int(k@)",
        "_, value = params[1][y.name]\nk = int(value.numpy()@)",
    ],
)
def test_scalar_cast_gets_item(workspace, body):
    workspace.write({PATH: converter(body.replace("@", ""))})
    workspace.fix("--select", "numpy-scalar-cast", "--unsafe-fixes")
    assert workspace.read(PATH) == converter(body.replace("@", ".item()"))


@pytest.mark.parametrize(
    "body",
    [
        "k = int(y.data.numpy()[0])",
        "k = int(relax.const(1).data.numpy())",
        "k = y.data.numpy() if y else 1\nk = int(k)",
        "k = 1\nif y:\n    k = y.data.numpy()\nk = int(k)",
        "if y.ty.ndim == 0:\n    k = int(y.data.numpy())",
        "try:\n    k = int(y.data.numpy())\nexcept TypeError:\n    k = None",
        "with suppress(TypeError):\n    k = int(y.data.numpy())",
    ],
)
def test_scalar_cast_that_may_be_sound(check, body):
    assert check("numpy-scalar-cast", body) == []


def test_scalar_cast_knows_inference_by_an_alias(check):
    body = "from .common import infer_value as _infer\nk = int(_infer(y, params).numpy())"
    assert len(check("numpy-scalar-cast", body)) == 1


def test_scalar_cast_knows_inference_by_its_configured_name(workspace, check):
    body = "k = int(evaluate(y, params).numpy())"
    assert check("numpy-scalar-cast", body) == []
    workspace.write({"pyproject.toml": "[tool.reviewer.resolver]\ninfer = 'evaluate'\n"})
    assert len(check("numpy-scalar-cast", body)) == 1
