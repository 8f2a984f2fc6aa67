import pytest
from snippets import TORCH


@pytest.mark.parametrize(
    ("body", "count"),
    [
        ("n = x.struct_info.shape[0].value", 1),
        ("n = [int(d.value) for d in x.ty.shape.values[1:]]", 1),
        ("n, c = x.ty.shape\nn = int(n)", 1),
        ("for i, d in enumerate(list(x.ty.shape)):\n    n = int(d)", 1),
        ("if isinstance(y, relax.ShapeExpr):\n    n = [d.value for d in y.values]", 1),
        ("if y:\n    return isinstance(y, tir.IntImm)\nn = int(x.ty.shape[0])", 1),
        ("z = bb.normalize(x)\nn = int(z.ty.shape[0])", 1),
        ("seq_len = x.ty.shape[1].value", 1),
        ("along = attr.get('axis', 0)\nn = y.ty.shape[along].value", 1),
        ("n: int = int(x.ty.shape[0])", 1),
        ("channels = int(x.ty.shape[0])", 1),
        ("sizes = list(map(int, x.struct_info.shape))", 1),
        ("n = x.ty.shape[0]\nmatch y:\n case tir.Add(): n.value", 1),
        ("n = x.ty.shape[0]\nmatch n:\n case tir.Var(): raise\nint(n)", 0),
        ("n = x.ty.shape[0]\nmatch n:\n case tir.IntImm(): n.value", 0),
        ("sizes = list(map(int, attr['shape']))", 0),
        ("n = int(y.ty.shape[0])", 0),
        ("channels = int(x.ty.shape[1])", 0),
        ("n = int(x.data.numpy().shape[0])", 0),
        ("if isinstance(x, relax.Constant):\n    n = int(x.ty.shape[0])", 0),
        ("n = [d.value if isinstance(d, tir.IntImm) else d for d in x.ty.shape]", 0),
        ("n = x.ty.shape[0]\nif hasattr(n, 'value'):\n    n = n.value", 0),
        ("s = x.ty.shape\nassert not [d for d in s if isinstance(d, tir.Var)]\nint(s[0])", 0),
        ("require_static(x)\nn = int(x.ty.shape[0])", 0),
        ("try:\n    n = int(x.ty.shape[0])\nexcept TypeError:\n    n = None", 0),
        ("with suppress(TypeError):\n    n = int(x.ty.shape[0])", 0),
        ("with suppress(KeyError):\n    n = int(x.ty.shape[0])", 1),
    ],
)
def test_static_dimension(check, body, count):
    assert len(check("static-dim-assumed", body)) == count


@pytest.mark.parametrize("target", ["planes", "planes: int"])
@pytest.mark.parametrize(("axis", "count"), [(0, 1), (1, 0)])
def test_annotation_changes_nothing(check, target, axis, count):
    body = f"{target} = int(self.shape_of(x)[{axis}])"
    assert len(check("static-dim-assumed", body, TORCH)) == count


def test_message_names_an_operand_that_is_a_shape(check):
    body = "if isinstance(y, relax.ShapeExpr):\n    n = [d.value for d in y.values]"
    [finding] = check("static-dim-assumed", body)
    assert "of `inputs[1]`," in finding["message"]
