"""Finds the rules of every installed pack, and selects those to run."""

from __future__ import annotations

import importlib
import os
import pkgutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import EntryPoints, entry_points
from types import ModuleType

from reviewer.engine.suppressions import UNUSED_SUPPRESSION
from reviewer.errors import ReviewerError, did_you_mean
from reviewer.rule import Rule
from reviewer.settings import Settings

_GROUP = "reviewer.rules"
_BUILT_IN_PACK = "reviewer_rules"
_EVERY_RULE = "ALL"


@cache
def all_rules() -> dict[str, Rule]:
    """Every installed rule, by name, in alphabetical order."""
    packs = _packs()
    if not packs:
        raise ReviewerError("no rule pack is installed; install tvm-reviewer with pip")
    rules = {UNUSED_SUPPRESSION.name: UNUSED_SUPPRESSION}
    for pack in packs:
        try:
            found = list(_rules_in(pack.load()))
        except Exception as error:
            raise ReviewerError(
                f"the rule pack `{pack.value}` cannot be loaded: {type(error).__name__}: {error}"
            ) from error
        for rule in found:
            if rules.setdefault(rule.name, rule) is not rule:
                raise ReviewerError(f"`{pack.value}` defines a second rule named `{rule.name}`")
    return dict(sorted(rules.items()))


def pack_modules() -> list[str]:
    """The modules that the packs' entry points name. They are imported."""
    all_rules()
    return [pack.module for pack in _packs()]


def is_built_in(name: str) -> bool:
    return name == UNUSED_SUPPRESSION.name or name in _built_in_rules()


def find_rule(name: str, named_in: object = None) -> Rule:
    rules = all_rules()
    if name not in rules:
        place = f"{named_in}: " if named_in else ""
        raise ReviewerError(f"{place}there is no rule `{name}`; {did_you_mean(name, rules)}")
    return rules[name]


def choose_rules(
    settings: Settings, select: Sequence[str] | None = None, ignore: Sequence[str] = ()
) -> tuple[str, ...]:
    """The names of the rules to run. `select` and `ignore` come from the command line."""
    for names in settings.per_path_ignores.values():
        expand(names, settings.origin)
    chosen = {name for name, rule in all_rules().items() if rule.default}
    if settings.select is not None:
        chosen = expand(settings.select, settings.origin)
    chosen |= expand(settings.extend_select, settings.origin)
    chosen -= expand(settings.ignore, settings.origin)
    if select is not None:
        chosen = expand(select, "--select")
    chosen -= expand(ignore, "--ignore")
    if not chosen:
        raise ReviewerError("no rule is selected, so nothing would be checked")
    return tuple(sorted(chosen))


def expand(names: Iterable[str], named_in: object = None) -> set[str]:
    expanded: set[str] = set()
    for name in names:
        expanded.update(all_rules() if name == _EVERY_RULE else [find_rule(name, named_in).name])
    return expanded


@cache
def _packs() -> EntryPoints:
    return entry_points(group=_GROUP)


@cache
def _built_in_rules() -> set[str]:
    return {rule.name for rule in _rules_in(importlib.import_module(_BUILT_IN_PACK))}


def _rules_in(pack: ModuleType | Rule) -> Iterator[Rule]:
    if isinstance(pack, Rule):
        yield pack
        return
    yield from (value for value in vars(pack).values() if isinstance(value, Rule))
    for name in _submodules(getattr(pack, "__path__", [])):
        # Private modules are helpers, and may be slow to import.
        if not name.startswith("_"):
            yield from _rules_in(importlib.import_module(f"{pack.__name__}.{name}"))


def _submodules(folders: Sequence[str]) -> list[str]:
    names = {found.name for found in pkgutil.iter_modules(folders)}
    # pkgutil skips folders that have no __init__.py, but they may hold rules too.
    for folder in folders:
        with suppress(OSError), os.scandir(folder) as entries:
            names.update(each.name for each in entries if each.is_dir())
    return sorted(filter(str.isidentifier, names))
