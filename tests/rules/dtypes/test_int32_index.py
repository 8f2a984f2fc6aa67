from textwrap import dedent, indent

import pytest

SELECT = ("--select", "int32-index")


def converter(body, framework="torch"):
    header = f"import numpy as np\nimport {framework}\nfrom tvm import relax, relay as r\n"
    body = indent(dedent(body).strip("\n"), "    ")
    return f"{header}\ndef convert(inputs, attr, params):\n    x, i = inputs\n{body}\n"


@pytest.fixture
def check(workspace):
    def check(body, framework="torch"):
        workspace.write({"src/converter.py": converter(body, framework)})
        return workspace.findings(*SELECT)

    return check


@pytest.mark.parametrize(
    "body",
    [
        'return r.take(x, r.cast(i, "int32"))',
        'return r.take(x, indices=i.astype(dtype="int32"))',
        "return r.gather(x, 0, r.cast(i, np.int32))",
        'return relax.op.take(x, bb.emit(relax.op.astype(i, "int32")))',
        'return r.strided_slice(x, r.const(attr["from"], "int32"), [9])',
        'return r.reshape(x, r.const(np.array(attr["to"], dtype="int32")))',
        'dtype = "int32"\nreturn r.take(x, r.cast(i, dtype))',
        'a, b = x, r.cast(i, "int32")\nreturn r.take(a, b)',
        'ds = []\nfor d in i:\n    ds.append(r.cast(d, "int32"))\nreturn r.zeros(r.stack(ds))',
        'def narrow(v):\n    return r.cast(v, "int32")\nreturn r.take(x, narrow(i))',
        'size, ok = try_infer_value(r.cast(i, "int32"))\nreturn r.reshape(x, size)',
        'assert kind in ("int32", "int64")\nreturn r.take(x, r.cast(i, "int32"))',
        'if kind == "int64":\n    i = r.cast(i, "int32")\nreturn r.take(x, i)',
        'return r.take(x, r.cumsum(i, dtype="int32"))',
        'return r.shape_of(x, dtype="int32")',
        'return relax.const(x.struct_info.shape[0].value, "int32")',
        'return r.cast(r.argmax(x), "int32")',
        "return r.topk(x, 3)",
        "return r.topk(x, 3)[1]",
        "best, where = r.topk(x, 3)\ngraph.add_node(name, where)",
        'return r.argsort(x, dtype="int32")',
    ],
)
def test_reported_once(check, body):
    assert len(check(body)) == 1


@pytest.mark.parametrize(
    "body",
    [
        'return r.cast(x, "int32")',
        'return r.take(r.cast(x, "int32"), i)',
        'return r.take(x, r.const([0, -1], "int32"))',
        'return [r.take(x, r.const(n * 2, "int32")) for n in range(attr["n"])]',
        'return [r.take(v, r.const(n, "int32")) for n, v in enumerate(inputs)]',
        'return r.const(len(x.shape), "int32")',
        'return r.strided_slice(x, [0], r.const([np.iinfo(np.int32).max], "int32"))',
        'return r.take(x, r.cast(r.floor(i), "int32"))',
        'return r.take(x, r.cast(r.less(i, x), "int32"))',
        'return r.take(x, r.cumsum(r.greater(i, x), dtype="int32"))',
        'n = r.cumsum(i, 0, dtype="int32")\nreturn r.where(i, r.take(x, n - r.const(1)), x)',
        'return r.zeros((r.shape_of(x).astype("float32") * i).astype("int32"))',
        'return r.take(x, i + r.const(attr["offset"], "int32"))',
        'n = r.cast(i, "int32")\nn = i\nreturn r.take(x, n)',
        'n = r.cast(i, "int32")\nreturn r.take(x, n), r.vision.non_max_suppression(x, x, n)',
        'return r.reshape(x, tuple(params[i].numpy().astype("int32")))',
        'if attr["out_int32"]:\n    return r.shape_of(x, "int32")',
        'if kind == "int32":\n    return r.take(x, r.cast(i, "int32"))',
        'if "float" in kind:\n    i = r.cast(i, "int32")\nreturn r.take(x, i)',
        'assert size < 2**31\nreturn r.take(x, r.cast(i, "int32"))',
        'log.warning("32-bit only")\nreturn r.take(x, r.cast(i, "int32"))',
        'return r.topk(x, 3, ret_type="values")',
        "return r.topk(x, 3, **attr)",
        "return r.topk(x, 3)[0]",
        "return relax.TupleGetItem(bb.emit(relax.op.topk(x, 3)), 0)",
        "best, where = r.topk(x, 3)\nreturn best",
        'return r.cast(r.argsort(x), "int64")',
        "return r.gather(x, 0, r.argsort(x))",
        "def order(v):\n    return r.argsort(v)\nreturn r.take(x, order(x))",
        "return np.argsort(attr)",
    ],
)
def test_not_reported(check, body):
    assert check(body) == []


@pytest.mark.parametrize(
    ("framework", "body", "count"),
    [
        ("onnx", "return r.topk(x, 3)", 1),
        ("onnx", "return r.shape_of(x)", 1),
        ("onnx", "return r.reshape(i, r.shape_of(x))", 0),
        ("onnx", "return relax.op.shape_of(x)", 0),
        ("tensorflow", "return r.topk(x, 3)", 0),
        ("unheard_of", "return r.topk(x, 3)", 0),
        ("unheard_of", 'return r.take(x, r.cast(i, "int32"))', 1),
        ("mxnet", 'return r.take(x, r.cast(i, "int32"))', 0),
        ("paddle", 'return r.shape_of(x, "int32")', 0),
        ("tflite", 'return r.take(x, r.cast(i, "int32"))', 0),
        ("tflite", 'assert t in (T.INT32, T.INT64)\nreturn r.take(x, r.cast(i, "int32"))', 1),
    ],
)
def test_the_framework_decides(check, framework, body, count):
    assert len(check(body, framework)) == count


def test_code_that_is_no_converter_is_not_reported(workspace):
    code = 'from tvm import relay\ndef net(x, i):\n    return relay.take(x, i.astype("int32"))\n'
    workspace.write({"frontend/converter.py": code})

    assert workspace.findings(*SELECT) == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("return r.take(x, r.cast(i, 'int32'))", "return r.take(x, r.cast(i, 'int64'))"),
        ("return r.take(x, i.astype(np.int32))", "return r.take(x, i.astype(np.int64))"),
        ("return r.topk(x, attr['k'])", "return r.topk(x, attr['k'], dtype='int64')"),
        (
            "return r.topk(\n    x,\n    3,  # few\n)",
            'return r.topk(\n    x,\n    3,  # few\n    dtype="int64",\n)',
        ),
        (
            f"return r.topk(x, {'k' * 70})",
            f'return r.topk(\n    x, {"k" * 70}, dtype="int64"\n)',
        ),
        (
            't = "int32"\nreturn r.take(x, r.cast(i, t))',
            't = "int64"\nreturn r.take(x, r.cast(i, t))',
        ),
        (
            't = kind(i)\nif t != "int32":\n    i = r.cast(i, "int32")\n    f()\nr.take(x, i)',
            't = kind(i)\nif t != "int64":\n    i = r.cast(i, "int64")\n    f()\nr.take(x, i)',
        ),
        (
            'if kind(x) != "int32":\n    i = r.cast(i, "int32")\n    f()\nr.take(x, i)',
            'if kind(x) != "int32":\n    i = r.cast(i, "int64")\n    f()\nr.take(x, i)',
        ),
        (
            'r.take(x, r.cast(i, "int32") - r.const(1) + r.const(2, "int32"))',
            'r.take(x, r.cast(i, "int64") - r.const(1, dtype="int64") + r.const(2, "int64"))',
        ),
        (
            'r.zeros(r.scatter(r.shape_of(x), r.const([0]), r.cast(i, "int32"), 0))',
            'r.zeros(r.scatter(r.shape_of(x, dtype="int64"), r.const([0]), r.cast(i, "int64"), 0))',
        ),
        (
            'if t != "int32":\n    i = r.cast(i, "int32")\nr.zeros(r.shape_of(x) - i)',
            'if t != "int64":\n    i = r.cast(i, "int64")\n'
            'r.zeros(r.shape_of(x, dtype="int64") - i)',
        ),
        (
            'r.take(x, r.arange(r.const(0), r.cast(i, "int32"), dtype="int32"))',
            'r.take(x, r.arange(r.const(0, dtype="int64"), r.cast(i, "int64"), dtype="int64"))',
        ),
        (
            'r.take(x, r.arange(r.const(0), r.shape_of(x)[0], dtype="int32"))',
            'r.take(x, r.arange(r.const(0, dtype="int64"), '
            'r.shape_of(x, dtype="int64")[0], dtype="int64"))',
        ),
    ],
)
def test_fix(workspace, before, after):
    workspace.write({"a.py": converter(before)})

    workspace.fix(*SELECT)
    assert workspace.read("a.py") == converter(before)

    workspace.fix(*SELECT, "--unsafe-fixes")
    assert workspace.read("a.py") == converter(after)
    assert workspace.findings(*SELECT) == []


@pytest.mark.parametrize(
    ("framework", "body"),
    [
        ("tensorflow", 'return r.shape_of(x, "int32")'),
        ("torch", 'return r.take(x, r.cast(i, "int32") + offsets(x))'),
        ("torch", 't = "int32"\nreturn r.take(r.cast(x, t), r.cast(i, t))'),
        ("torch", 'INT32 = "int32"\nreturn r.take(x, r.cast(i, INT32))'),
        ("torch", "return r.topk(x, (i + 1))"),
        ("torch", 'return r.take(r.shape_of(x, dtype="int32"), r.const(0))'),
    ],
)
def test_no_fix_where_int64_could_be_wrong(check, framework, body):
    assert [finding["fix"] for finding in check(body, framework)] == [None]


@pytest.mark.parametrize(
    ("use", "widened"),
    [
        ('r.bitwise_and(k, r.const(1, "int32"))', 2),
        ("r.take(x, r.clip(k, 0, 9))", 1),
        ("def show(v):\n    return r.abs(v)\nshow(k)", 1),
        ('def shift(v):\n    return v + r.const(1, "int32")\nshift(k)', 0),
        ('assert k.struct_info.dtype == "int32"', 0),
    ],
)
def test_fix_leaves_no_mixed_dtypes(workspace, check, use, widened):
    assert len(check(f'k = r.cast(i, "int32")\n{use}\nreturn r.take(x, k)')) == 1
    workspace.fix(*SELECT, "--unsafe-fixes")
    assert workspace.read("src/converter.py").count("int64") == widened


def test_an_index_wraps_before_it_is_clipped(check):
    assert len(check('return r.take(x, r.clip(r.cast(i, "int32"), 0, 9))')) == 1


@pytest.mark.parametrize(("last", "count"), [("where(keep, rows, x)", 0), ("add(rows, x)", 1)])
def test_running_count_of_a_mask_is_a_counter(workspace, last, count):
    code = f"""
        from torch import fx
        from tvm import relax

        def convert_fill(self, node: fx.Node):
            x, keep, table = (self.env[each] for each in node.args)
            place = relax.op.cumsum(keep, 0, dtype="int32") - relax.const(1, "int32")
            rows = relax.op.take(table, place, axis=0)
            return relax.op.{last}
        """
    workspace.write({"a.py": code})
    assert len(workspace.findings(*SELECT)) == count


def test_repeated_counter_is_no_size(check):
    body = 'row = [list(range(9))]\nreturn r.take(x, r.const(row * infer_shape(x)[0], "int32"))'
    assert check(body) == []


@pytest.mark.parametrize(("other", "has_fix"), [("x", True), ("r.add(narrow(x), bias)", False)])
def test_helper_is_widened_only_if_every_caller_narrows_an_index(check, other, has_fix):
    helper = 'def narrow(v):\n    return r.cast(v, "int32")\n'
    [finding] = check(f"{helper}return r.take({other}, narrow(i))")
    assert bool(finding["fix"]) == has_fix


def test_size_from_the_product_of_a_shape(check):
    size = "relax.op.prod(relax.op.shape_to_tensor(relax.op.shape_of(x)))"
    assert len(check(f'return {size}.astype("int32")')) == 1


def test_a_later_cast_that_is_reported_has_its_own_fix(workspace, check):
    cast = 'if i.dtype != "int32":\n    i = r.cast(i, "int32")\n'
    findings = check(f"{cast * 3}return r.take(x, i)")
    assert [len(each["fix"]["edits"]) for each in findings] == [2, 2, 2]
    workspace.fix(*SELECT, "--unsafe-fixes")
    assert "int32" not in workspace.read("src/converter.py")


def test_casts_that_meet_one_constant_are_widened_together(check):
    cast = 'if wanted:\n    i = r.cast(i, "int32")\n'
    findings = check(f'i = r.cast(i, "int32")\n{cast}return r.take(x, i + r.const(1, "int32"))')
    assert [len(each["fix"]["edits"]) for each in findings] == [3, 3]


@pytest.mark.parametrize("dtype", ["int8", "int16", "uint8", "uint16", "uint32"])
@pytest.mark.parametrize(
    "body",
    [
        'return r.take(x, r.cast(i, "{0}"))',
        "return relax.op.take(x, relax.op.astype(i, dtype=np.{0}))",
        'return r.take(x, i.astype(np.dtype("{0}")) + r.const(1, "{0}"))',
        'return r.take(x, r.const(np.{0}(attr["at"])))',
        'kind = "{0}"\nreturn relax.op.take(x, relax.const(attr["at"], kind))',
        'if i.dtype != "{0}":\n    i = r.cast(i, "{0}")\nreturn r.take(x, i)',
        'assert size < 2**24\nreturn r.take(x, r.cast(i, "{0}"))',
        'return relax.op.argmax(x).astype("{0}")',
        'return relax.const(x.struct_info.shape[0].value, "{0}")',
    ],
)
def test_narrower_dtypes_are_named_and_fixed(workspace, check, body, dtype):
    [finding] = check(body.format(dtype))
    assert f" {dtype}" in finding["message"]
    assert f" {dtype}." in finding["fix"]["risk"]
    assert "int32" not in finding["message"].replace(dtype, "")
    workspace.fix(*SELECT, "--unsafe-fixes")
    assert workspace.read("src/converter.py") == converter(body.format("int64"))


@pytest.mark.parametrize(
    "body",
    [
        'return r.take(r.cast(x, "int8"), i)',
        'return r.scatter_nd(x, i, r.cast(x, "uint8"))',
        'return r.take(x, r.cast(r.less(i, x), "int8"))',
        'return r.where(r.cast(i, "int8"), x, x)',
        'mask = i\nreturn r.adv_index([x, r.cast(mask, "uint8")])',
        'return r.take(x, r.cast(r.qnn.op.quantize(i, scale, offset), "uint16"))',
        'table = tabulate(x.qnn_params)\nreturn r.take(table, r.cast(i, "uint8"))',
        'assert size <= 127\nreturn r.take(x, r.cast(i, "int8"))',
        'assert size < 2**16\nreturn r.take(x, r.cast(i, "uint16"))',
        'assert size < np.iinfo(np.int16).max\nreturn r.take(x, r.cast(i, "int16"))',
        'if kind == "int16":\n    return r.take(x, r.cast(i, "int16"))',
        'log.warning("16-bit indices")\nreturn r.take(x, r.cast(i, "int16"))',
    ],
)
def test_narrower_dtypes_that_are_meant(check, body):
    assert check(body) == []


@pytest.mark.parametrize("framework", ["mxnet", "tflite"])
@pytest.mark.parametrize(("dtype", "count"), [("int16", 1), ("uint32", 0)])
def test_fewer_than_32_bits_narrow_any_frameworks_indices(check, framework, dtype, count):
    assert len(check(f'return r.take(x, r.cast(i, "{dtype}"))', framework)) == count


def test_an_unsigned_dtype_wraps_negative_indices(check):
    [finding] = check('return r.take(x, r.cast(i, "uint32"))')
    assert "negative" in finding["message"]


def take_after(check, before, dtype, index="i"):
    return check(f'{before}\nreturn r.take(x, r.cast({index}, "{dtype}"))')


@pytest.mark.parametrize(
    ("guard", "dtype", "count"),
    [
        ("assert infer_shape(x)[0] < 100", "int8", 0),
        ("n = x.shape[0]\nassert 0 < n <= 128", "uint8", 0),
        ("if x.struct_info.shape[0] > 1000:\n    raise ValueError", "int16", 0),
        ("assert 30000 > params[i.name_hint].numpy().max()", "int16", 0),
        ("assert (i.data.numpy() < 2**10).all()", "int16", 0),
        ("assert all(d < 1 << 20 for d in infer_shape(x))", "int32", 0),
        ("assert size < 1 << 7", "int8", 0),
        ("assert size.bit_length() < 8", "int8", 0),
        ("assert infer_shape(x)[0] < 200", "int8", 1),
        ("assert infer_shape(x)[0] > 100", "int8", 1),
        ("if infer_shape(x)[0] < 100:\n    raise ValueError", "int8", 1),
        ("if strict:\n    assert infer_shape(x)[0] < 100", "int8", 1),
        ("assert infer_shape(i)[0] < 100", "int8", 1),
        ("assert len(infer_shape(x)) <= 4", "int32", 1),
        ("assert x.ndim <= 4", "int32", 1),
        ("assert attr['axis'] < 4", "int32", 1),
        ("assert x.shape[1] > 8", "uint8", 1),
        ("if attr.get('opset', 9) < 7:\n    raise ValueError", "int8", 1),
        ("assert version != 31", "int32", 1),
    ],
)
def test_a_range_check_must_bound_the_index(check, guard, dtype, count):
    assert len(take_after(check, guard, dtype)) == count


@pytest.mark.parametrize(
    ("index", "count"),
    [
        ("r.bitwise_and(i, r.const(15, 'int64'))", 0),
        ("r.mod(i, r.const(128, 'int64'))", 0),
        ("i % r.const(16, 'int64')", 0),
        ("r.minimum(r.const(100, 'int64'), i)", 0),
        ("r.bitwise_and(i, r.const(128, 'int64'))", 1),
        ("r.bitwise_and(i, r.const(-2, 'int64'))", 1),
        ("r.mod(i, r.const(129, 'int64'))", 1),
        ("r.mod(r.const(16, 'int64'), i)", 1),
        ("r.mod(i, x)", 1),
        ("r.mod(i, r.const(16, 'int64')) if wraps else i", 1),
    ],
)
def test_arithmetic_that_bounds_the_index(check, index, count):
    assert len(take_after(check, "", "int8", index)) == count


@pytest.mark.parametrize(
    ("body", "count"),
    [
        ('mask = r.cast(i, "uint8")\nreturn r.adv_index([x, mask])', 0),
        ('mask_index = r.cast(i, "uint8")\nreturn r.adv_index([x, mask_index])', 1),
        ('quantized = r.cast(i, "uint8")\nreturn r.take(x, quantized)', 0),
        ('lut = x\nreturn r.take(lut, r.cast(i, "uint8"))', 0),
        ('return r.take(r.const(np.arange(256) / 2), r.cast(i, "uint8"))', 0),
        ('return r.take(r.exp(r.const(levels(x.qnn_params))), r.cast(i, "uint8"))', 0),
        ('assert not i.qnn_params\nreturn r.take(x, r.cast(i, "int8"))', 1),
        ('return r.qnn.op.dequantize(r.take(x, r.cast(i, "int8")), scale, offset)', 1),
        ('return r.take(r.qnn.op.dequantize(x, scale, offset), r.cast(i, "int8"))', 1),
    ],
)
def test_bytes_are_for_masks_and_lookup_tables(check, body, count):
    assert len(check(body)) == count
