"""Writes small ONNX converters, and checks them."""

from textwrap import dedent, indent

RELAX, RELAY = "cls, bb, inputs, attr, params", "cls, inputs, attr, params"


def method(name, body, parameters=RELAX):
    return f"@classmethod\ndef {name}({parameters}):\n{indent(dedent(body).strip(), '    ')}\n"


def converter(name, *members, base="OnnxOpConverter", **versions):
    """`v13="..."` gives the body of `_impl_v13`."""
    members = [*members, *(method(f"_impl_{key}", body) for key, body in versions.items())]
    return f"class {name}({base}):\n{indent(''.join(members) or 'pass', '    ')}\n"


def messages(workspace, rule, *parts):
    workspace.write({"frontend.py": "".join(parts)})
    return [each["message"] for each in workspace.findings("--select", rule)]
