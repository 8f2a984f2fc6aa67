"""A defect is found however it is spelled: each example keeps its findings under each rewrite."""

import pytest

from benchmarks.respelling.comparison import check, compare
from benchmarks.respelling.library import Library
from benchmarks.respelling.respelled import respell
from benchmarks.respelling.rewrites import REWRITES
from reviewer.engine.config import load_settings
from reviewer.engine.registry import all_rules
from reviewer.trees import DiskTree

SEEDS = range(4)
COMPOSED = [
    "keywords+constants+renaming",
    "temporaries+unpacking+annotations",
    "temporaries+walrus",
    "match+helpers+keywords",
    "closures+temporaries+renaming",
]
EXAMPLES = [
    pytest.param(rule, example, id=f"{rule.name}-{kind}{number}")
    for rule in all_rules().values()
    for kind in ("bad", "good")
    for number, example in enumerate(getattr(rule, kind), 1)
]


@pytest.mark.parametrize("rewrites", [*REWRITES, *COMPOSED])
@pytest.mark.parametrize(("rule", "example"), EXAMPLES)
def test_example_keeps_its_findings(workspace, rule, example, rewrites):
    workspace.write({**example.files, example.path: example.code})
    path, tree = workspace.root / example.path, DiskTree()
    settings = load_settings(workspace.root, tree)
    library = Library(workspace.root, tree, tree.python_files(workspace.root))

    def findings(respelled):
        checked = check({path: respelled}, [rule.name], settings, tree)
        assert checked.errors == [], respelled.text
        return checked.findings

    # Rewriting drops comments, so the baseline does too.
    baseline = respell(path, example.code, [], 0, library)
    drawn = (respell(path, example.code, rewrites.split("+"), seed, library) for seed in SEEDS)
    versions = {each.text: each for each in drawn if each.places}
    before = findings(baseline) if versions else []

    for respelled in versions.values():
        lost, added = compare(before, findings(respelled))
        report = [f"lost: {each.message}" for each in lost]
        report += [f"added on line {each.line}: {each.message}" for each in added]
        if report:
            pytest.fail("\n".join([*report, "", respelled.text]), pytrace=False)
