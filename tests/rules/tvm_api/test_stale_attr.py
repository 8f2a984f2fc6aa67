import json
from textwrap import dedent, indent

import pytest

SELECT = ("--select", "stale-attr")
HEADER = "include/tvm/relay/attrs/image.h"
SOURCES = {
    HEADER: """
        struct BorderAttrs : public tvm::AttrsNode<BorderAttrs> {
          TVM_DECLARE_ATTRS(BorderAttrs, "relay.attrs.BorderAttrs") { TVM_ATTR_FIELD(widths); }
        };

        struct BlurAttrs : public tvm::AttrsNode<BlurAttrs> {
          TVM_DECLARE_ATTRS(BlurAttrs, "relay.attrs.BlurAttrs") { TVM_ATTR_FIELD(radius); }
        };

        struct FrameAttrs : public BorderAttrs {
          TVM_DECLARE_ATTRS(FrameAttrs, "relay.attrs.FrameAttrs") { TVM_ATTR_FIELD(depth); }
        };
        """,
    "src/relay/op/image/filters.cc": """
        RELAY_REGISTER_OP("border")
            .describe(R"doc(Draws a border.

        This line starts no definition.)doc")
            .set_attrs_type<BorderAttrs>()
            .add_argument("data", "Tensor", "")
            .add_argument("fill", "Tensor", "");

        Expr MakeBlur(Expr data) {
          auto attrs = make_object<BlurAttrs>();

          return Call(Op::Get("blur"), {data}, Attrs(attrs));
        }

        Expr MakeHaze(Expr data) { return MakeFilter<BlurAttrs>(data, "haze"); }

        RELAY_REGISTER_OP("haze").set_attrs_type<BorderAttrs>();

        RELAY_REGISTER_OP("frame").set_attrs_type<FrameAttrs>();
        """,
    "src/relax/op/glow.h": """
        struct GlowAttrs : public AttrsNode {
          static void Reflect() { ObjectDef<GlowAttrs>().def_ro("power", &GlowAttrs::power); }
        };

        #define LIGHT(Name) Call(Op::Get("relax." #Name), ffi::make_object<GlowAttrs>())

        LIGHT(glow);
        """,
}


def hook(body, operator="border", parameters="call"):
    return (
        f'@register_hook("{operator}")\ndef hook({parameters}):\n{indent(dedent(body), "    ")}\n'
    )


def messages(workspace, code):
    workspace.write({**SOURCES, "python/hooks.py": code})
    return [each["message"] for each in workspace.findings(*SELECT)]


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        (hook("call.attrs.width"), "Did you mean `widths`?"),
        (hook("call.attrs.fill"), "Read the operand `fill`, at index 1 of the call."),
        (hook("call.attrs['colour']"), "Its attributes are `widths`."),
        (hook("attrs.get_int('width')", parameters="attrs, inputs"), "`widths`?"),
        (hook("attrs, args = call.attrs, call.args\nattrs.width"), "`widths`?"),
        (hook("getattr(call.attrs, 'width')"), "`widths`?"),
        (hook("settings: Attrs = call.attrs\nsettings.width"), "`widths`?"),
        (hook("def read(given):\n    return given.width\nread(call.attrs)"), "`widths`?"),
        (hook("def read(node):\n    return node.attrs.width\nread(call)"), "`widths`?"),
        (hook("match x.op.name:\n    case 'blur':\n        x.attrs.widths"), "`radius`."),
        (hook("if x.op.name == 'blur' or x.op.name == 'border':\n    x.attrs.a"), "`radius`."),
        (hook("call.attrs.radios", "blur"), "`radius`?"),
        (hook("call.attrs.powers", "relax.glow", "bb, call"), "`power`?"),
        (hook("call.attrs.powers", "relax.glow", "out: Var, call: Call"), "`power`?"),
        (hook("x = call.args[0]\nif x.op.name == 'blur':\n    x.attrs.widths"), "`radius`."),
        (hook("if x.op != op.get('blur'):\n    return\nx.attrs.widths"), "`radius`."),
        (hook("while call.op.name != 'blur':\n    call = call.args[0]\ncall.attrs.a"), "`radius`."),
        (hook("try:\n    call.attrs.width\nexcept KeyError:\n    pass"), "`widths`?"),
    ],
)
def test_missing_field_is_reported(workspace, code, advice):
    [message] = messages(workspace, code)
    assert message.endswith(advice)


@pytest.mark.parametrize(
    "code",
    [
        hook("call.attrs.widths, call.attrs.keys(), call.attrs.__class__"),
        hook("call.attrs.radius, call.attrs.widths", "haze"),
        hook("getattr(call.attrs, 'fill', 0)"),
        hook("call.attrs.widths", "frame"),
        hook("call.attrs.width", "unheard_of"),
        hook("call.args[0].attrs.radius"),
        hook("other.attrs.radius", parameters="call, other"),
        hook("call = call.args[0]\ncall.attrs.radius"),
        hook("attrs = dict(call.attrs)\nattrs['extra']"),
        hook("if hasattr(call.attrs, 'fill'):\n    call.attrs.fill"),
        hook("has_fill = hasattr(call.attrs, 'fill')\nhas_fill and call.attrs.fill"),
        hook("if isinstance(call.attrs, op_attrs.BlurAttrs):\n    call.attrs.radius"),
        hook("if 'blur' in call.op.name:\n    call.attrs.radius"),
        hook("match call.op.name:\n    case 'blur':\n        call.attrs.radius"),
        hook("if s.x.op.name == 'blur':\n    s.x = s.x.args[0]\n    s.x.attrs.widths"),
        hook("call.attrs['fill'] if 'fill' in call.attrs.keys() else 0"),
        hook("try:\n    call.attrs.fill\nexcept AttributeError:\n    pass"),
        hook("with suppress(AttributeError):\n    call.attrs.fill"),
        hook("if x.op.name == 'blur':\n    x = x.args[0]\n    x.attrs.widths"),
        hook("if x.op.name != 'blur':\n    x.attrs.widths"),
        hook("if x.op.name in ('blur', 'border'):\n    x.attrs.widths"),
        hook("if x.op == 'blur':\n    x.attrs['sigma']"),
        hook("while x.op.name != 'blur':\n    break\nx.attrs.widths"),
        hook("while x.op.name != 'blur':\n    x = x.args[0]\nx = x.args[0]\nx.attrs.widths"),
        '@register_hook("blur")\n' + hook("call.attrs.radius"),
        """
        from tvm import relay

        def convert_blur(inputs, attrs):
            return relay.copy(inputs[0])

        def convert_border(attrs):
            return attrs.get_int("thickness")

        CONVERT_MAP = {"blur": convert_blur, "border": convert_border}
        """,
    ],
)
def test_doubt_is_silent(workspace, code):
    assert messages(workspace, code) == []


def test_silent_without_sources(workspace):
    workspace.write({"python/hooks.py": hook("call.attrs.width")})
    assert workspace.findings(*SELECT) == []


def test_fields_come_from_the_commit_under_review(workspace, monkeypatch):
    monkeypatch.setenv("GITHUB_API_URL", "http://127.0.0.1:9")
    workspace.write({**SOURCES, "python/hooks.py": hook("return True")})
    base = workspace.commit()
    workspace.write({"python/hooks.py": hook("return call.attrs.width")})
    head = workspace.commit()
    workspace.write({HEADER: SOURCES[HEADER].replace("widths", "width")})
    assert workspace.findings(*SELECT) == []
    plan = json.loads(workspace.run("pr", "--dry-run", "--base", base, "--head", head).stdout)
    assert "Did you mean `widths`?" in plan["review"]["comments"][0]["body"]
