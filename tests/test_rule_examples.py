"""Every rule's examples are its tests."""

import pytest

from reviewer.engine.registry import all_rules

RULES = list(all_rules().values())


def examples(kind):
    return [
        pytest.param(rule, example, id=f"{rule.name}-{number}")
        for rule in RULES
        for number, example in enumerate(getattr(rule, kind), 1)
    ]


def findings_in(workspace, rule, example):
    workspace.write({**example.files, example.path: example.code})
    return workspace.findings("--select", rule.name, example.path)


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_rule_is_documented(rule):
    assert rule.summary.endswith(".")
    assert "## Why it matters" in rule.docs
    assert rule.bad and rule.good
    assert ("## Fix" in rule.docs) == any(example.fixed is not None for example in rule.bad)


@pytest.mark.parametrize(("rule", "example"), examples("bad"))
def test_bad_example_is_reported_and_fixed(workspace, rule, example):
    assert findings_in(workspace, rule, example)

    workspace.fix("--select", rule.name, "--unsafe-fixes", example.path)

    assert workspace.read(example.path) == (
        example.code if example.fixed is None else example.fixed
    )


@pytest.mark.parametrize(("rule", "example"), examples("good"))
def test_good_example_is_not_reported(workspace, rule, example):
    assert findings_in(workspace, rule, example) == []
