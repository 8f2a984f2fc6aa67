"""Slips in a new ONNX converter, each in several spellings, and the code that is right."""

import pytest
from onnx_code import RELAX, RELAY, converter, messages, method
from reviewer_rules.spec.onnx._schemas import operators
from reviewer_rules.spec.onnx.onnx_unknown_operator import _LOOKALIKES, _is_meant

DEFAULT, OPTIONAL = "onnx-wrong-default", "onnx-optional-as-required"
PAST, BYTES = "onnx-input-past-last", "onnx-bytes-as-str"
UNREGISTERED, UNKNOWN = "onnx-unregistered-converter", "onnx-unknown-operator"
HEAD = """\
from tvm import relax

def fetch(options, name, fallback):
    return options.get(name, fallback)

def fill(options):
    options["axis"] = options.get("axis", 1)

def refuse():
    raise NotImplementedError

def shift(data, by, skip=False):
    return data if skip else data + by

"""


def found(workspace, rule, operator, body, parameters=RELAX):
    name, _, version = operator.partition("@")
    code = converter(name, method(f"_impl_v{version}", body, parameters))
    return messages(workspace, rule, HEAD, code)


@pytest.mark.parametrize("parameters", [RELAX, RELAY])
@pytest.mark.parametrize(
    ("rule", "operator", "body"),
    [
        (DEFAULT, "Flatten@13", "return attr.get('axis', 0)"),
        (DEFAULT, "Flatten@13", "return attr.pop('axis', -1)"),
        (DEFAULT, "Flatten@13", "return attr.setdefault('axis', 0)"),
        (DEFAULT, "Flatten@13", "return fetch(attr, 'axis', 0)"),
        (DEFAULT, "Flatten@13", "return attr['axis'] if 'axis' in attr else 0"),
        (DEFAULT, "Flatten@13", "return int(attr['axis']) if 'axis' in attr else 0"),
        (DEFAULT, "Flatten@13", "a = 0\nif 'axis' in attr:\n    a = attr['axis']\nreturn a"),
        (DEFAULT, "Flatten@13", "a = attr.get('axis')\nif a is None:\n    a = 0\nreturn a"),
        (DEFAULT, "Elu@6", "return attr.get('alpha') or 0.5"),
        (DEFAULT, "ArgMax@13", "return attr.get('keepdims', False)"),
        (DEFAULT, "Pad@19", "return attr.get('mode', b'edge').decode()"),
        (DEFAULT, "Softmax@1", "return attr.get('axis', 1)"),
        (OPTIONAL, "Flatten@13", "return attr['axis']"),
        (OPTIONAL, "Flatten@13", "return attr.pop('axis')"),
        (OPTIONAL, "Flatten@13", "return int(attr.get('axis'))"),
        (OPTIONAL, "Flatten@13", "if inputs[0].flat:\n    return attr['axis']"),
        (OPTIONAL, "Pad@19", "return attr.get('mode').decode()"),
        (OPTIONAL, "Transpose@13", "return [each for each in attr.get('perm')]"),
        (OPTIONAL, "Gemm@11", "return inputs[2].ty"),
        (OPTIONAL, "Gemm@11", "a, b, c = inputs"),
        (OPTIONAL, "Gemm@11", "return shift(inputs[0], inputs[2])"),
        (OPTIONAL, "Gemm@11", "c = inputs[2]\nreturn relax.op.add(inputs[0], c)"),
        (OPTIONAL, "Gemm@11", "assert len(inputs) in (2, 3)\nreturn inputs[2] * 2"),
        (OPTIONAL, "Gemm@11", "if attr.get('transA', 0):\n    raise Error\nreturn inputs[2].ty"),
        (OPTIONAL, "Gemm@11", "c = inputs[2]\nkind = lambda: c.ty\nreturn kind()"),
        (OPTIONAL, "Gemm@11", "c = inputs[2]\nkind = c.ty\nreturn kind if c else None"),
        (OPTIONAL, "Clip@11", "if len(inputs) > 1:\n    return inputs[1].ty, inputs[2].ty"),
        (PAST, "Relu@6", "return inputs[1]"),
        (PAST, "Pow@7", "a, b, c = inputs\nreturn build(a, c)"),
        (PAST, "Pow@7", "rest = inputs[1:]\nreturn build([rest[1]])"),
        (BYTES, "Pad@19", "return attr.get('mode', 'constant') != 'edge'"),
        (BYTES, "Pad@19", "mode = attr['mode']\nassert mode in ('edge', 'wrap')"),
        (BYTES, "Pad@19", "return {'edge': 1}[fetch(attr, 'mode', 'edge')]"),
        (BYTES, "Pad@19", "modes = {'edge': 1}\nreturn modes.get(attr['mode'])"),
        (BYTES, "Pad@19", "match attr['mode']:\n    case 'edge':\n        pass"),
        (BYTES, "Pad@19", "return attr['mode'].lower() == 'edge'"),
        (BYTES, "Conv@11", "return attr['auto_pad'].startswith('SAME')"),
        (BYTES, "RNN@14", "return attr['activations'][0] == 'Tanh'"),
    ],
)
def test_slip(workspace, rule, operator, body, parameters):
    assert len(found(workspace, rule, operator, body, parameters)) == 1


@pytest.mark.parametrize(
    ("rule", "operator", "body"),
    [
        (DEFAULT, "Flatten@13", "return attr.get('axis', 1), attr.get('axis', None)"),
        (DEFAULT, "Flatten@13", "return attr.get('axis', inputs[0].ndim)"),
        (DEFAULT, "Flatten@13", "fill(attr)\nreturn attr.get('axis', 0)"),
        (DEFAULT, "Flatten@13", "return attr.get('axis', 1) if inputs[0].ndim else 0"),
        (DEFAULT, "Flatten@13", "return attr['axis'] - 1 if 'axis' in attr else 0"),
        (DEFAULT, "Selu@6", "return attr.get('alpha', 1.6733)"),
        (DEFAULT, "ArgMax@13", "return attr.get('keepdims', True)"),
        (DEFAULT, "ArgMax@13", "return attr.get('select_last_index', -1) == 1"),
        (DEFAULT, "Softmax@13", "return attr.get('axis', -1)"),
        (DEFAULT, "ScatterND@16", "return attr.get('reduction', b'update')"),
        (DEFAULT, "GridSample@16", "return attr.get('mode', b'bilinear')"),
        (DEFAULT, "GridSample@20", "return attr.get('mode', b'bilinear')"),
        (DEFAULT, "Multinomial@7", "return attr.get('dtype', 'int32')"),
        (DEFAULT, "Dropout@7", "return attr.get('ratio', 0.0)"),
        (OPTIONAL, "Cast@13", "return attr['to']"),
        (OPTIONAL, "Flatten@13", "if 'axis' in attr:\n    return attr['axis']"),
        (OPTIONAL, "Flatten@13", "if 'axis' in attr.keys():\n    return attr['axis']"),
        (OPTIONAL, "Flatten@13", "if attr.get('axis', 0) > 0:\n    return attr['axis']"),
        (OPTIONAL, "Flatten@13", "try:\n    attr['axis']\nexcept KeyError:\n    pass"),
        (OPTIONAL, "Flatten@13", "fill(attr)\nreturn attr['axis']"),
        (OPTIONAL, "Flatten@13", "attr.setdefault('axis', 1)\nreturn attr['axis']"),
        (OPTIONAL, "Flatten@13", "return int(attr.get('axis', 1))"),
        (OPTIONAL, "Flatten@13", "return [attr[k] for k in ('axis',) if k in attr]"),
        (OPTIONAL, "Conv@11", "return [attr[k] for k in ('group', 'pads') if k in attr]"),
        (OPTIONAL, "Gemm@11", "if len(inputs) == 3:\n    a, b, c = inputs"),
        (OPTIONAL, "Gemm@11", "a, b, c = inputs[:3]"),
        (OPTIONAL, "Gemm@11", "a, b, c = inputs + [None] * (3 - len(inputs))"),
        (OPTIONAL, "Gemm@11", "c = inputs[2]\nif c is None:\n    c = zero()\nreturn c.ty"),
        (OPTIONAL, "Gemm@11", "return (inputs[2] or zero()).ty"),
        (OPTIONAL, "Gemm@11", "assert inputs[2] is not None\nreturn inputs[2].ty"),
        (OPTIONAL, "Gemm@11", "if isinstance(inputs[2], relax.Constant):\n    inputs[2].data"),
        (OPTIONAL, "Gemm@11", "return shift(inputs[0], inputs[2], skip=True)"),
        (OPTIONAL, "Gemm@11", "return build(inputs[0], bias=inputs[2])"),
        (OPTIONAL, "Attention@23", "if inputs[4] is None:\n    return\nreturn inputs[5].ty"),
        (OPTIONAL, "Attention@23", "if inputs[0].ndim == 3:\n    return attr['q_num_heads']"),
        (OPTIONAL, "Gemm@11", "c = inputs[2]\nkind = lambda: c.ty\nreturn kind() if c else None"),
        (OPTIONAL, "Gemm@11", "c = inputs[2]\nreturn if_given(lambda: c.ty)"),
        (OPTIONAL, "Resize@11", "return inputs[2].ty"),
        (PAST, "Sum@8", "return build(inputs[5])"),
        (PAST, "Squeeze@1", "return build(inputs[1])"),
        (PAST, "Gelu@20", "return shift(inputs[0], inputs[1]) if len(inputs) > 1 else inputs[0]"),
        (PAST, "Gelu@20", "b = inputs[1]\nif b is not None:\n    return build(b)"),
        (BYTES, "Pad@19", "return attr['mode'].decode() == 'edge'"),
        (BYTES, "Pad@19", "return attr['mode'] in ('edge', b'edge')"),
        (BYTES, "Pad@19", "attr['mode'] = attr['mode'].decode()\nreturn attr['mode'] == 'edge'"),
        (BYTES, "Pad@19", "m = attr['mode']\nif isinstance(m, bytes):\n  m = m.decode()\nm == 'a'"),
        (BYTES, "Pad@19", "m = attr['mode']\nm = m if type(m) is str else m.decode()\nm == 'a'"),
        (BYTES, "Pad@19", "m = attr['mode']\ntry:\n  m = m.decode()\nexcept E:\n  pass\nm == 'a'"),
        (BYTES, "Pad@19", "m = attr.get('mode')\nif m:\n  m = m.decode()\nm == 'a'"),
        (BYTES, "Pad@19", "m = attr.get('mode', 'a')\nif m != 'a':\n  m = m.decode()\nm == 'b'"),
        (BYTES, "RNN@14", "return [each.decode() for each in attr['activations']][0] == 'Tanh'"),
    ],
)
def test_no_slip(workspace, rule, operator, body):
    assert found(workspace, rule, operator, body) == []


@pytest.mark.parametrize(
    "part", ["a, b, *rest = inputs", "rest = inputs[2:]", "rest = inputs[2:][:]"]
)
@pytest.mark.parametrize(
    ("guard", "count"),
    [
        ("if len(rest) != 1:\n    return", 0),
        ("if len(rest) == 0:\n    return", 0),
        ("if not len(rest):\n    return", 0),
        ("if not rest:\n    return", 0),
        ("assert len(rest) == 1", 0),
        ("if len(rest) > 1:\n    raise ValueError", 1),
    ],
)
def test_the_length_of_a_slice_counts_from_its_start(workspace, part, guard, count):
    body = f"{part}\n{guard}\nreturn relax.op.add(inputs[0], rest[0])"
    assert len(found(workspace, OPTIONAL, "Gemm@13", body)) == count


def test_shared_code_is_reported_once_for_the_operators_that_it_fails(workspace):
    base = converter("Activation", v1="return attr.get('alpha', 0.01)")
    classes = [converter(each, base="Activation") for each in ("Elu", "Celu", "LeakyRelu")]
    [message] = messages(workspace, DEFAULT, base, *classes)
    assert "to 1 in ONNX's Celu and Elu." in message


def test_shared_code_may_tell_its_operators_apart(workspace):
    base = converter("Arithmetic", v1="if cls.is_binary():\n    return inputs[1].ty")
    assert messages(workspace, PAST, base, converter("Neg", base="Arithmetic")) == []


def test_importer_that_decodes_its_attributes(workspace):
    importer = "def parse(protos):\n    return {each.name: each.s.decode() for each in protos}\n"
    code = converter("Pad", v19="return attr['mode'] == 'edge'")
    assert messages(workspace, BYTES, importer, code) == []


def test_a_converter_that_decodes_is_not_taken_for_the_importer(workspace):
    other = converter("Conv", v11="return attr['auto_pad'].decode(), [s for s in attr['strides']]")
    code = converter("Pad", v19="return attr['mode'] == 'edge'")
    assert len(messages(workspace, BYTES, other, code)) == 1


MAPPED = converter("Relu", v6="pass") + "MAP = {'Relu': Relu}\n"


@pytest.mark.parametrize(
    ("code", "count"),
    [
        (converter("Elu", v6="pass"), 1),
        (converter("Elu", base="Relu"), 1),
        (converter("Elu", v6="pass") + "MAP['Elu'] = Elu.get_converter(6)", 0),
        (converter("Elu", v6="pass") + "register('Elu', Elu)", 0),
        (converter("Elu", v6="raise NotImplementedError"), 0),
        ("@converts\n" + converter("Elu", v6="pass"), 0),
        (converter("Elu", v6="pass") + "MAP.update(globals())", 0),
    ],
)
def test_unregistered(workspace, code, count):
    assert len(messages(workspace, UNREGISTERED, MAPPED, code)) == count


def test_converter_that_another_file_may_register(workspace):
    elu = converter("Elu", v6="pass")
    assert messages(workspace, UNREGISTERED, elu) == []
    workspace.write({"table.py": "from frontend import MAP, Elu\nMAP['Elu'] = Elu\n"})
    assert messages(workspace, UNREGISTERED, MAPPED, elu) == []


@pytest.mark.parametrize(
    ("key", "name", "meant"),
    [
        ("LeakyReLU", "Leaky", "LeakyRelu"),
        ("leaky_relu", "Leaky", "LeakyRelu"),
        ("BatchNorm", "Norm", "BatchNormalization"),
        ("DeformableConv", "Deform", "DeformConv"),
        ("HardSigmiod", "Hard", "HardSigmoid"),
        ("Sofmax", "Softmax", "Softmax"),
        ("Erfc", "Erfc", None),
        ("RELU", "Relu", None),
        ("GroupNorm", "GroupNorm", None),
        ("MatMulInteger16", "MatMulInteger16", None),
        ("FusedConv", "Conv", None),
    ],
)
def test_unknown_operator(workspace, key, name, meant):
    entry = f"MAP[{key!r}] = {name}\n"
    said = messages(workspace, UNKNOWN, MAPPED, converter(name, v1="pass"), entry)
    assert [each.split("`")[-2] for each in said] == [meant] * bool(meant)


def test_no_operator_of_onnx_runtime_is_taken_for_a_slip():
    runtime = pytest.importorskip("onnxruntime.capi.onnxruntime_pybind11_state")
    names = sorted({each.name for each in runtime.get_all_operator_schema()})
    unknown = [each for each in names if each not in operators()]
    assert unknown
    for name in unknown:
        assert not any(_is_meant(name, each, name) for each in operators()) or name in _LOOKALIKES


def test_another_frameworks_map_is_left_alone(workspace):
    code = converter("Relu", base="OneFlowOpConverter", v1="pass") + converter("Elu", v1="pass")
    table = "MAP = {'relu': Relu.get_converter(1)}\n"
    head = "import oneflow\nfrom tvm import relay\n"
    assert messages(workspace, f"{UNKNOWN},{UNREGISTERED}", head, code, table) == []


@pytest.mark.parametrize(
    ("rule", "operator", "body", "count"),
    [
        (OPTIONAL, "Elu@6", "if 'alpha' not in attr:\n    refuse()\nreturn attr['alpha']", 0),
        (OPTIONAL, "Elu@6", "if attr.keys() & {'alpha'}:\n    return attr['alpha']", 0),
        (OPTIONAL, "Selu@6", "assert {'alpha', 'gamma'} <= attr.keys()\nattr['alpha']", 0),
        (OPTIONAL, "Selu@6", "assert all(k in attr for k in ('alpha', 'gamma'))\nattr['alpha']", 0),
        (OPTIONAL, "Selu@6", "assert 'gamma' in attr\nattr['alpha']", 1),
        (BYTES, "Pad@19", "m = attr.get('mode')\nreturn (m and m.decode()) == 'edge'", 0),
        (BYTES, "Pad@19", "return str(attr.get('mode', 'constant')) == 'edge'", 1),
        (BYTES, "Pad@19", "return str(attr.get('mode', b''), 'utf-8') == 'edge'", 0),
        (DEFAULT, "Flatten@13", "try:\n a = attr['axis']\nexcept KeyError:\n a = 0\nreturn a", 1),
        (DEFAULT, "Flatten@13", "try:\n a = attr['axis']\nexcept KeyError:\n a = 1\nreturn a", 0),
        (DEFAULT, "Flatten@13", "try:\n a = attr['axis']\nexcept KeyError:\n b = 0\nreturn a", 0),
    ],
)
def test_less_usual_spelling(workspace, rule, operator, body, count):
    assert len(found(workspace, rule, operator, body)) == count
