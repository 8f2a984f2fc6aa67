"""A defect is found however it is spelled: each example keeps its findings under each rewrite."""

from functools import cache
from pathlib import Path

import pytest

from benchmarks.respelling.comparison import check, compare
from benchmarks.respelling.library import Library
from benchmarks.respelling.respelled import respell
from benchmarks.respelling.rewrites import REWRITES
from reviewer.engine.config import load_settings
from reviewer.engine.registry import all_rules
from reviewer.trees import DiskTree, OverlayTree

ROOT = Path("/project")
SEEDS = range(4)
COMPOSED = [
    "keywords+constants+renaming",
    "temporaries+unpacking+annotations",
    "temporaries+walrus",
    "match+helpers+keywords",
    "closures+temporaries+renaming",
]
EXAMPLES = {
    f"{rule.name}-{kind}{number}": (rule, example)
    for rule in all_rules().values()
    if rule.name != "unused-suppression"  # It reports comments, which rewriting drops.
    for kind in ("bad", "good")
    for number, example in enumerate(getattr(rule, kind), 1)
}
# These need a construct that few examples have. Every other rewrite must apply to two thirds.
FEWEST_EXAMPLES = {"annotations": 25, "walrus": 6, "match": 4, "unpacking": 3}


@cache
def library_of(example):
    texts = {**example.files, example.path: example.code}
    tree = OverlayTree(DiskTree(), {ROOT / name: text.encode() for name, text in texts.items()})
    return Library(ROOT, tree, tree.python_files(ROOT))


def respelled(example, rewrites, seed):
    return respell(ROOT / example.path, example.code, rewrites, seed, library_of(example))


def versions(example, rewrites):
    """One for each seed with which `rewrites` change the example."""
    drawn = (respelled(example, rewrites.split("+"), seed) for seed in SEEDS)
    return (each for each in drawn if each.places)


APPLIES_TO = {
    rewrites: [name for name, (_, example) in EXAMPLES.items() if any(versions(example, rewrites))]
    for rewrites in [*REWRITES, *COMPOSED]
}


@pytest.mark.parametrize("rewrites", APPLIES_TO)
def test_rewrite_applies_to_enough_examples(rewrites):
    assert len(APPLIES_TO[rewrites]) >= FEWEST_EXAMPLES.get(rewrites, len(EXAMPLES) * 2 // 3)


@pytest.mark.parametrize(
    ("name", "rewrites"),
    [(name, rewrites) for rewrites, names in APPLIES_TO.items() for name in names],
)
def test_example_keeps_its_findings(workspace, name, rewrites):
    rule, example = EXAMPLES[name]
    workspace.write({**example.files, example.path: example.code})
    path, tree = workspace.root / example.path, DiskTree()
    settings = load_settings(workspace.root, tree)

    def findings(version):
        checked = check({path: version}, [rule.name], settings, tree)
        assert checked.errors == [], version.text
        return checked.findings

    # Rewriting drops comments, so the baseline does too.
    before = findings(respelled(example, [], 0))
    assert bool(before) == (example in rule.bad)

    for version in {each.text: each for each in versions(example, rewrites)}.values():
        lost, added = compare(before, findings(version))
        report = [f"lost: {each.message}" for each in lost]
        report += [f"added on line {each.line}: {each.message}" for each in added]
        if report:
            pytest.fail("\n".join([*report, "", version.text]), pytrace=False)
