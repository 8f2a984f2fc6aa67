from textwrap import indent

import pytest

HELPERS = """
def lookup(params, x):
    if isinstance(x, relay.Constant):
        return x.data.numpy()
    return params[x.name_hint].numpy()

def number(params, x):
    return lookup(params, x).item()

def careful(params, x):
    try:
        return lookup(params, x)
    except (KeyError, AttributeError):
        return x

def on_request(x, is_known):
    return x.data.numpy() if is_known else x
"""
READ = "x.data.numpy()"
IS_CONSTANT = "isinstance(x, ir.Constant)"


def messages(workspace, body, ir="relay", top=HELPERS):
    body = f"x = inputs[1]\n{body}\nreturn {ir}.op.tile(inputs[0], n)".replace("ir.", f"{ir}.")
    head = f"from tvm import {ir}\n{top}\ndef convert(inputs, attr, params):\n"
    workspace.write({"converter.py": head + indent(body, "    ") + "\n"})
    found = workspace.findings("--select", "assumes-constant-input", "converter.py")
    return [each["message"] for each in found]


@pytest.mark.parametrize(
    "body",
    [
        f"n = {READ}",
        f"n = {READ} + {READ}",
        "n = params.pop(inputs.pop().name_hint)",
        "key = x.name_hint\nn = params[key]",
        "n = params[get_name(x)]",
        "n = x.data.shape[0]",
        "n = [each.data.numpy() for each in inputs[1:]]",
        "both = {'reps': x}\nn = both['reps'].data.numpy()",
        "n = number(params, x)",
        "n = number(params, x=inputs[2])",
        "try:\n n = number(params, x)\nexcept KeyError:\n n = x",
        f"if x is not None:\n n = {READ}",
        f"if isinstance(x, ir.Expr):\n n = {READ}",
        f"if isinstance(inputs[0], ir.Constant):\n n = {READ}",
        f"if {IS_CONSTANT}:\n n = {READ}\nelif x.name_hint in params:\n n = params[x.name_hint]",
        f"if all(isinstance(i, ir.Constant) for i in inputs):\n return x\nn = {READ}",
        f"n = {READ}\nassert {IS_CONSTANT}",
    ],
)
def test_unguarded_read(workspace, body):
    [message] = messages(workspace, body)
    assert "as a constant" in message


@pytest.mark.parametrize(
    "body",
    [
        f"if isinstance(inputs[1], ir.Constant):\n n = {READ}",
        f"assert x is None or {IS_CONSTANT}\nn = {READ}",
        f"if not {IS_CONSTANT}:\n raise ValueError\nn = {READ}",
        f"if attr:\n assert {IS_CONSTANT}\nn = {READ}",
        f"for i in inputs[1:]:\n assert isinstance(i, ir.Constant)\nn = {READ}",
        f"if all(isinstance(i, ir.Constant) for i in [x, attr]):\n n = {READ}",
        f"known = {IS_CONSTANT}\nif known:\n n = {READ}",
        f"def known():\n return {IS_CONSTANT}\nif known():\n n = {READ}",
        f"if x.__class__ is ir.Constant:\n n = {READ}",
        f"kind = 'known' if {IS_CONSTANT} else 'free'\nif kind == 'known':\n n = {READ}",
        f"for i in inputs:\n if not isinstance(i, ir.Constant): break\nelse:\n n = {READ}",
        f"if is_static(x):\n n = {READ}",
        f"check_static(x)\nn = {READ}",
        f"if not {IS_CONSTANT}:\n x = None\nif x is not None:\n n = {READ}",
        f"y = x if {IS_CONSTANT} else None\nif y:\n n = y.data.numpy()",
        f"if not {IS_CONSTANT}:\n x = evaluate(x)\nn = {READ}",
        f"def step():\n return {READ}\nif {IS_CONSTANT}:\n n = step()",
        f"with suppress(AttributeError):\n n = {READ}",
        f"try:\n n = {READ}\nexcept Exception:\n n = x",
        "if get_name(x) in params:\n n = params[x.name_hint]",
        "if hasattr(x, 'name_hint'):\n n = x.name_hint",
        "n = x if isinstance(x, ir.Call) else number(params, x)",
        "n = careful(params, x)",
        "n = on_request(x, False)",
        "n = ir.const(1).data.numpy()",
    ],
)
def test_guarded_read(workspace, body):
    assert messages(workspace, body) == []


def test_helper_in_another_file(workspace):
    workspace.write({"shared.py": f"from tvm import relay\n{HELPERS}"})
    body, top = "n = number(params, x) + careful(params, x)", "from shared import careful, number"
    [message] = messages(workspace, body, top=top)
    assert message.startswith("`number` reads `x`")


def test_computed_relax_operand_has_a_name_but_no_value(workspace):
    assert messages(workspace, "n = x.name_hint", "relax", top="") == []
    [message] = messages(workspace, "n = params[1][x.name_hint]", "relax", top="")
    assert "KeyError" in message


@pytest.mark.parametrize(
    "body",
    [
        f"n = {READ} if {IS_CONSTANT} else -1",
        f"if {IS_CONSTANT}:\n n = {READ}\nelse:\n n = -1",
        f"n = -1\nif {IS_CONSTANT}:\n raw = {READ}\n n = int(raw)",
        f"if {IS_CONSTANT}:\n x = {READ}\nelif isinstance(x, ir.Var):\n x = -1\nn = x",
        "if x is None:\n n = 5\nelif x.name in params:\n n = params[x.name]\nelse:\n n = -1",
    ],
)
def test_silent_default(workspace, body):
    [message] = messages(workspace, body, "relax", top="")
    assert "replaced by `-1`" in message


@pytest.mark.parametrize(
    "rest",
    [
        "else:\n n = None",
        "else:\n n = x",
        "else:\n raise ValueError",
        "elif x is None:\n n = 1\nelse:\n n = x",
        "elif isinstance(x, ir.Var):\n n = x\nelse:\n n = 1",
        "else:\n warnings.warn('ignored')\n n = 1",
        "else:\n inputs[0] = ir.op.multiply(inputs[0], x)",
    ],
)
def test_default_that_loses_nothing_in_silence(workspace, rest):
    body = f"n = 1\nif {IS_CONSTANT}:\n n = {READ}\n{rest}"
    assert messages(workspace, body, "relax", top="") == []


@pytest.mark.parametrize(
    ("body", "count"),
    [
        ("n = x.value.numpy()", 1),
        ("n = x.value.numpy() if isinstance(x, GenericConst) else 1", 1),
        ("n = x.value.numpy() if isinstance(x, GenericConst) else x", 0),
    ],
)
def test_constants_as_newer_releases_spell_them(workspace, body, count):
    assert len(messages(workspace, body, "relax", "from tvm.ir import GenericConst")) == count


@pytest.mark.parametrize(
    ("use", "count"), [("ir.op.nn.dropout(inputs[0], rate)", 0), ("ir.op.full([1], rate)", 1)]
)
def test_a_dropout_rate_does_not_matter_at_inference(workspace, use, count):
    body = f"rate = 0.5\nif {IS_CONSTANT}:\n rate = {READ}\nn = {use}"
    assert len(messages(workspace, body, "relax", top="")) == count


@pytest.mark.parametrize(
    ("body", "count"),
    [
        (f"match x:\n    case ir.Constant() | int(): n = {READ}", 0),
        (f"match x:\n    case ir.Constant() as known: n = {READ}", 0),
        (f"match x:\n    case ir.Var(): n = x\n    case _: n = {READ}", 0),
        (f"match x:\n    case ir.Constant(): pass\n    case _: raise\nn = {READ}", 0),
        (f"match x, attr:\n    case None | ir.Constant(), _: n = {READ}", 0),
        (f"match attr:\n    case ir.Constant(): n = {READ}", 1),
        (f"for k, v in (('x', x),):\n    assert isinstance(v, ir.Constant), k\nn = {READ}", 0),
        (f"for k, v in enumerate(inputs):\n    assert isinstance(v, ir.Constant)\nn = {READ}", 0),
        (f"for k, v in (('a', attr),):\n    assert isinstance(v, ir.Constant)\nn = {READ}", 1),
        (
            "inputs = [get_constant(each, params) for each in inputs]\n"
            "for each in inputs:\n    assert isinstance(each, ir.Constant)\n"
            "n = inputs[1].data.numpy()",
            0,
        ),
    ],
)
def test_guards_in_patterns_and_loops(workspace, body, count):
    assert len(messages(workspace, body, "relax")) == count


@pytest.mark.parametrize(("tested", "count"), [("inputs[2]", 0), ("inputs[0]", 1)])
def test_guard_may_name_the_operand_with_a_walrus(workspace, tested, count):
    body = f"""
y = inputs[2]
if not isinstance(z := {tested}, ir.Constant):
    raise ValueError
n = z.data.numpy()
n = y.data.numpy()"""
    assert len(messages(workspace, body, "relax")) == count


@pytest.mark.parametrize("depth", [1, 3, 9])
def test_handler_counts_at_any_depth_of_helpers(workspace, depth):
    top = "def step0(params, inputs):\n    return inputs[1].data.numpy()\n"
    step = "def step{}(params, inputs):\n    return step{}(params, inputs)\n"
    top += "".join(step.format(n + 1, n) for n in range(depth))
    body = f"try:\n    n = step{depth}(params, inputs)\nexcept AttributeError:\n    n = x"
    assert messages(workspace, body, top=top) == []


@pytest.mark.parametrize(
    ("guard", "count"),
    [
        (f"if not {IS_CONSTANT}:\n refuse('dynamic')", 0),
        (f"if not {IS_CONSTANT}:\n note('dynamic')", 1),
        ("bad = [i for i in inputs if not isinstance(i, ir.Constant)]\nassert not bad", 0),
        ("assert sum(isinstance(i, ir.Constant) for i in inputs) == 2", 0),
        ("assert next((i for i in inputs if not isinstance(i, ir.Constant)), None) is None", 0),
        ("assert len([i for i in inputs if i is not None]) == 2", 1),
    ],
)
def test_guard_that_counts_or_raises_in_a_helper(workspace, guard, count):
    top = "def refuse(what):\n    raise ValueError(what)\ndef note(what):\n    log(what)\n"
    assert len(messages(workspace, f"{guard}\nn = {READ}", top=top)) == count


@pytest.mark.parametrize(
    ("work", "count"), [("assert isinstance(a[1], relay.Constant)", 0), ("log(a)", 1)]
)
def test_guard_in_a_decorator(workspace, work, count):
    wrapper = f"    def run(a, *rest):\n        {work}\n        return f(a, *rest)\n"
    top = f"def wrap(f):\n{wrapper}    return run\n@wrap"
    assert len(messages(workspace, f"n = {READ}", top=top)) == count
