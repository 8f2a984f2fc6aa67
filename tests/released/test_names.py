"""The names that the docs show, by which other people's code, scripts and workflows call us."""

import inspect
from operator import attrgetter
from types import SimpleNamespace

import pytest
import yaml
from released.snapshots import FOLDER
from terms import marked
from workspace import REPOSITORY

from reviewer import api
from reviewer.cli import main
from reviewer.engine.registry import all_rules

PROMISED = yaml.safe_load((FOLDER / "names.yml").read_bytes())


def missing(promised, present):
    return [each for each in promised.split() if each not in present]


@pytest.mark.parametrize("name", PROMISED["api"].split())
def test_the_api_has_the_name(name):
    names = {each: getattr(api, each) for each in api.__all__}
    assert attrgetter(name)(SimpleNamespace(**names, module=marked("here(0)").module))


@pytest.mark.parametrize("name", PROMISED["keywords"])
def test_the_api_takes_the_keywords(name):
    parameters = inspect.signature(attrgetter(name)(api)).parameters
    assert missing(PROMISED["keywords"][name], parameters) == []


@pytest.mark.parametrize("name", PROMISED["commands"])
def test_the_command_takes_its_flags_and_their_choices(name):
    parameters = (main if name == "reviewer" else main.commands[name]).params
    flags = {flag: each.type for each in parameters for flag in [*each.opts, *each.secondary_opts]}
    choices = [f"{flag}={each}" for flag in flags for each in getattr(flags[flag], "choices", ())]
    assert missing(PROMISED["commands"][name], [*flags, *choices]) == []


def test_rules_hooks_and_the_action_keep_their_names():
    hooks = yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_bytes())
    action = yaml.safe_load((REPOSITORY / "action.yml").read_bytes())
    assert missing(PROMISED["rules"], all_rules()) == []
    assert missing(PROMISED["hooks"], [each["id"] for each in hooks]) == []
    assert missing(PROMISED["inputs"], action["inputs"]) == []
    assert missing(PROMISED["outputs"], action["outputs"]) == []
