"""What other people's code, scripts and workflows call by name."""

import enum
from typing import NamedTuple

import pytest
from released import observing, python_api
from released.snapshots import RELEASES, each_release, load, losses, new_demands


def test_the_first_release_is_stored():
    assert "f722ad9" in [each.name for each in RELEASES]


@each_release
def test_the_api_still_serves_rule_packs(release):
    assert list(python_api.breaks(load(release, "api"), observing.public_names())) == []


@each_release
def test_commands_take_what_they_took(release):
    old, new = load(release, "commands"), observing.commands()
    assert list(losses(old, new)) == []
    assert [each for name in old for each in new_demands(old[name], new[name], name)] == []


@each_release
def test_rules_hooks_and_the_action_keep_their_names(release):
    old, new = load(release, "integrations"), observing.integrations()
    assert list(losses(old, new)) == []
    assert new_demands(old["inputs"], new["inputs"], "inputs") == []


def breaks(old, new):
    return list(python_api.breaks(*(python_api.describe({"name": each}) for each in (old, new))))


@pytest.mark.parametrize(
    ("old", "new", "is_break"),
    [
        ("a, b=1", "a, b=1, c=2, *, d=3", False),
        ("a, *, b", "a=0, b=1, *rest, **options", False),
        ("*edits", "*changes", False),
        ("a, b=1", "a", True),
        ("a, b=1", "a, c=1", True),
        ("a, b", "b, a", True),
        ("a, b=1", "a, c=2, b=1", True),
        ("a, b=1", "a, b=2", True),
        ("a, b=1", "a, b", True),
        ("a", "a, *, b", True),
        ("a, b", "a, *, b", True),
        ("a", "a, /", True),
        ("a, *rest", "a, b=1, *rest", True),
        ("a, *rest", "a", True),
    ],
)
def test_only_additions_to_a_signature_pass(old, new, is_break):
    assert bool(breaks(eval(f"lambda {old}: 0"), eval(f"lambda {new}: 0"))) == is_break


class Stored:
    def __init__(self):
        self.size = 1


class Computed:
    size = property(lambda self: 1)


class Called:
    def size(self): ...


class Pair(NamedTuple):
    first: int
    second: int


class Swapped(NamedTuple):
    second: int
    first: int


@pytest.mark.parametrize(
    ("old", "new", "is_break"),
    [
        (Stored, Computed, False),
        (Stored, Called, True),
        (Stored, type("Empty", (), {}), True),
        (Pair, Swapped, True),
        (enum.Enum("Kind", "A"), enum.Enum("Kind", "A B"), False),
        (enum.Enum("Kind", "A"), enum.Enum("Kind", "B A"), True),
        (int | str, int | bytes, True),
    ],
)
def test_only_additions_to_a_class_pass(old, new, is_break):
    assert bool(breaks(old, new)) == is_break
