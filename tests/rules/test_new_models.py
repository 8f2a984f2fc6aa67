"""A fix that lets new models through is unsafe, since the error may have hidden a later bug."""

import pytest
from snippets import PATH, converter

from reviewer.engine.registry import all_rules

STOPPED_BY = {
    "a refusal": (
        "unresolved-initializer",
        converter("if not isinstance(y, relax.Constant):\n    raise NotImplementedError"),
    ),
    "a cast": ("numpy-scalar-cast", converter("k = int(y.data.numpy())")),
    "a keyword": (
        "torch-optional-kwarg",
        "import torch\ndef convert(node):\n    return node.args[0], node.kwargs['dim']\n"
        "CONVERT_MAP = {'cat.default': convert}\n",
    ),
}
BAD_EXAMPLES = {
    f"{name}-{number}": (name, example)
    for name, rule in all_rules().items()
    for number, example in enumerate(rule.bad)
    if example.fixed is not None and name not in ("debug-print", "infer-value-try")
}


@pytest.mark.parametrize("cause", STOPPED_BY)
def test_a_plain_fix_leaves_what_stops_a_model(workspace, cause):
    rule, code = STOPPED_BY[cause]
    workspace.write({PATH: code})
    [finding] = workspace.findings("--select", rule)
    assert "code that never saw them" in finding["fix"]["risk"]
    workspace.fix("--select", rule)
    assert workspace.read(PATH) == code
    workspace.fix("--select", rule, "--unsafe-fixes")
    assert workspace.read(PATH) != code


@pytest.mark.parametrize("name", BAD_EXAMPLES)
def test_only_rules_that_keep_behaviour_have_safe_fixes(workspace, name):
    rule, example = BAD_EXAMPLES[name]
    workspace.write({**example.files, example.path: example.code})
    findings = workspace.findings("--select", rule, example.path)
    assert {each["fix"]["safety"] for each in findings if each["fix"]} == {"unsafe"}
