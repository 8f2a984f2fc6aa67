"""Which function draws an operator's models, or why none does."""

from __future__ import annotations

import importlib
import pkgutil
from functools import lru_cache
from typing import Callable

from ..case import NoCases
from . import families
from .draw import Draw
from .model import Model

Generator = Callable[[Draw], Model]

_GENERATORS: dict[str, Generator] = {}
_REASONS: dict[str, str] = {}


def generates(*operators: str) -> Callable[[Generator], Generator]:
    def register(function: Generator) -> Generator:
        _GENERATORS.update(dict.fromkeys(operators, function))
        return function

    return register


def has_no_cases(reason: str, *operators: str) -> None:
    """Register operators that have no cases. `reason` is a clause."""
    _REASONS.update(dict.fromkeys(operators, reason))


@lru_cache(maxsize=None)
def generators() -> dict[str, Generator]:
    for module in pkgutil.iter_modules(families.__path__):
        importlib.import_module(f"{families.__name__}.{module.name}")
    return _GENERATORS


def generator_of(operator: str) -> Generator:
    if operator not in generators():
        raise NoCases(_REASONS.get(operator, "there is no generator of TFLite models for it"))
    return generators()[operator]
