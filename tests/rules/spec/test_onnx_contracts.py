import pytest
from onnx_code import RELAX, RELAY, converter, messages, method
from reviewer_rules.spec.onnx._harmless import HARMLESS
from reviewer_rules.spec.onnx._schemas import _data, attribute_names, describe_opsets

IGNORED, DRIFT = "onnx-attribute-ignored", "onnx-opset-drift"


def dispatcher(pick):
    body = f"known = sorted(int(n[7:]) for n in dir(cls) if n[:7] == '_impl_v')\nreturn {pick}"
    return converter("OnnxOpConverter", method("get_converter", body, "cls, opset"), base="")


def named(workspace, rule, *parts):
    return sorted(each.split("`")[1] for each in messages(workspace, rule, *parts))


@pytest.mark.parametrize("parameters", [RELAX, RELAY])
def test_each_unread_attribute_is_reported(workspace, parameters):
    code = converter("IsInf", method("_impl_v10", "return isinf(inputs[0])", parameters))
    assert messages(workspace, IGNORED, code) == [
        f"The attribute `{name}` of IsInf is never read, so a model that sets it is converted as "
        "if it had not. Read it, or raise when it is not 1."
        for name in ("detect_negative", "detect_positive")
    ]


@pytest.mark.parametrize(
    "body",
    [
        "return attr['upper']",
        "return attr.get('upper', 1)",
        "return attr.pop('upper')",
        "assert 'upper' not in attr",
        "attr['upper'] += 1",
        "return lambda: attr['upper']",
        "return attr[params]",
        "return build(**attr)",
        "return AttrCvt('trilu')(inputs, attr)",
        "options = attr\nreturn options",
        "attr = dict(attr)\nreturn attr['upper']",
        "for name in attr:\n    check(name)",
        "return cls.unknown(attr)",
        "return reads(bb, attr)",
        "return reads(bb, options=attr)",
        "return skips(*inputs, attr)",
        "skips = params\nreturn skips(bb, attr)",
        "raise NotImplementedError",
    ],
)
def test_attribute_that_may_be_read(workspace, body):
    helpers = "def reads(bb, options):\n    options['upper']\ndef skips(bb, options):\n    pass\n"
    assert named(workspace, IGNORED, helpers, converter("Trilu", v14=body)) == []


@pytest.mark.parametrize(
    "body",
    [
        "upper = 1\nreturn inputs['upper']",
        "attr['upper'] = 1",
        "attr.update(k=1)",
        "attr = {'k': 1}\nreturn AttrCvt('trilu')(inputs, attr)",
        "return skips(bb, attr)",
        "return skips(bb, options=attr)",
        "return cls._impl_v14(bb, inputs, attr, params)",
    ],
)
def test_attribute_that_is_not_read(workspace, body):
    helper = "def skips(bb, options):\n    return options.get('tvm_custom')\n"
    assert named(workspace, IGNORED, helper, converter("Trilu", v14=body)) == ["upper"]


def test_attribute_from_a_later_opset(workspace):
    (message,) = messages(workspace, IGNORED, converter("Reshape", v5="pass"))
    assert "`allowzero` of Reshape is never read at opsets 14 onwards" in message
    assert named(workspace, IGNORED, converter("Reshape", v5="pass", v14="attr['allowzero']")) == []


def test_inherited_function_calls_each_subclass(workspace):
    reads, skips = (method("build", body, "cls, given") for body in ("given['alpha']", "pass"))
    (message,) = messages(
        workspace,
        IGNORED,
        converter("Activation", skips, v1="return cls.build(attr)"),
        converter("Elu", reads, base="Activation"),
        converter("Celu", base="Activation"),
        converter("LeakyRelu", method("build", "super().build(a)", "cls, a"), base="Elu"),
        converter("ThresholdedRelu", v10="Elu.build(attr)"),
        converter("Swish", method("build", "super().build(a)", "cls, a"), base="Celu"),
    )
    assert "`alpha` of Celu and Swish is" in message


@pytest.mark.parametrize(
    "table",
    [
        "MAP = {'Trilu': Triangle}",
        "MAP = {'Trilu': Triangle.get_converter(opset)}",
        "MAP['Trilu'] = Triangle",
        "NAME = 'Trilu'\nchosen = Triangle.get_converter(opset)\nMAP = {NAME: chosen}",
    ],
)
def test_convert_map_names_the_operator(workspace, table):
    unlisted = converter("IsInf", v10="pass")
    assert named(workspace, IGNORED, converter("Triangle", v1="pass"), unlisted, table) == ["upper"]


@pytest.mark.parametrize(
    "code",
    [
        converter("Dropout", v7="pass"),
        converter("Add", v1="pass"),
        converter("FusedTrilu", v1="pass"),
        converter("Attention", v1="attr['num_heads'], attr['unidirectional']"),
        converter("Trilu", v14="pass", base="vendor.Base"),
        converter("Trilu", v14="pass", base="Trilu"),
        converter("Trilu", "@checked\n", v14="pass"),
        converter("Trilu", method("get_converter", "return other", "cls, opset"), v14="pass"),
        converter("Reshape", "_impl_v14 = make()\n", v5="pass"),
    ],
)
def test_silent_where_harmless_or_unknown(workspace, code):
    assert messages(workspace, f"{IGNORED},{DRIFT}", code) == []


def test_input_read_where_the_opset_has_an_attribute(workspace):
    code = converter("Slice", v13="data, starts, ends = inputs\nreturn inputs[3]")
    assert named(workspace, DRIFT, code) == ["axes", "ends", "starts"]
    assert all("opsets 7 to 9" in each for each in messages(workspace, DRIFT, code))
    assert messages(workspace, IGNORED, code) == []


def test_attribute_read_where_the_opset_has_an_input(workspace):
    code = converter("TopK", v1="inputs[0], attr['k']", v11="inputs[1]")
    assert messages(workspace, DRIFT, code) == [
        "TopK's `k` is read as an attribute, but this function gets opset 10, where it is an "
        "input. Such a model loses the value or fails to convert. Read `inputs[1]` there."
    ]


@pytest.mark.parametrize(
    "body",
    [
        "attr.get('axes') or inputs[1]",
        "attr.get('axes'), build(*inputs)",
        "attr.get('axes'), inputs[-1]",
        "attr.get('axes'), build(inputs[1:])",
        "if 'axes' not in attr:\n    raise NotImplementedError\nattr['axes']",
        "axes = attr.get('axes')\nassert axes is not None",
        "count = len(inputs)\nassert count in (0, 1)\nattr['axes']",
        "inputs[1], build(attr)",
        "assert len(inputs) == 1\nattr['axes']",
        "assert 0 < len(inputs) < 2\nattr['axes']",
        "assert len(inputs) == cls.arity\nattr['axes']",
        "if len(inputs) > 1:\n    raise NotImplementedError\nattr['axes']",
    ],
)
def test_no_drift(workspace, body):
    assert messages(workspace, DRIFT, converter("Squeeze", v1=body)) == []


@pytest.mark.parametrize(
    ("base", "expected"),
    [
        (dispatcher("max((v for v in known if v <= opset), default=known[0])"), ["pads"]),
        (dispatcher("known[bisect(known, opset) - 1]"), []),
        ("", []),
    ],
)
def test_opset_older_than_every_version(workspace, base, expected):
    code = converter("Pad", v11="inputs[1]", v19="inputs[1]")
    assert named(workspace, DRIFT, base, code) == expected


@pytest.mark.parametrize(
    ("opsets", "text"),
    [([9], "opset 9"), ([7, 8], "opsets 7 to 8"), ([7, 11, 12, 13], "opsets 7 and 11 to 13")],
)
def test_describe_opsets(opsets, text):
    assert describe_opsets(opsets) == text


@pytest.mark.parametrize("row", HARMLESS, ids=lambda row: row.attributes.split()[0])
def test_harmless_attributes_are_in_the_schemas(row):
    names, operators = set(row.attributes.split()), row.operators.split()
    assert names <= set().union(*map(attribute_names, operators or _data()["operators"]))
    assert all(names <= attribute_names(each) for each in operators)


@pytest.mark.parametrize(
    ("rest", "expected"), [("raise NotImplementedError", []), ("pass", ["axes"])]
)
def test_an_input_is_refused_below_an_early_return(workspace, rest, expected):
    body = f"if len(inputs) == 1:\n    return squeeze(inputs[0], attr.get('axes'))\n{rest}"
    assert named(workspace, DRIFT, converter("Squeeze", v1=body)) == expected


@pytest.mark.parametrize(
    "body",
    [
        "assert len(inputs) >= 1\nreturn attr.get('axes')",
        "axes = attr['axes']\nreturn inputs[1] or axes",
        "axes = attr.get('axes')\nif axes is not None:\n    assert isinstance(axes, tuple)",
        "axes = attr.get('axes')\nattr = {'k': len(axes)}\nreturn AttrCvt('op')(inputs, attr)",
    ],
)
def test_drift_that_nothing_prevents(workspace, body):
    assert named(workspace, DRIFT, converter("Squeeze", v1=body)) == ["axes"]


@pytest.mark.parametrize(
    ("versions", "expected"),
    [
        ({"v11": "resize(inputs[0], inputs[2])"}, "gets opset 10, where it is `inputs[1]`"),
        ({"v10": "resize(inputs[0], inputs[1])"}, "11 onwards, where it is `inputs[2]`"),
        ({"v10": "inputs[1]", "v11": "inputs[2]"}, None),
        ({"v11": "resize(inputs[2] if len(inputs) > 2 else inputs[1])"}, None),
        ({"v11": "assert len(inputs) > 2\nresize(inputs[2])"}, None),
    ],
)
def test_input_that_changed_its_position(workspace, versions, expected):
    found = messages(workspace, DRIFT, converter("Resize", **versions))
    assert [expected in each for each in found] == [True] * bool(expected)


@pytest.mark.parametrize("typed", ["keep_dims", "keepdim", "keepDims"])
def test_attribute_read_under_a_misspelt_name(workspace, typed):
    body = f"keep = attr.get('{typed}', 1)\nreturn build(keep, **attr)"
    (message,) = messages(workspace, IGNORED, converter("ArgMax", v1=body))
    assert f"Read it in place of `{typed}`" in message
