"""Tasks that make cases, a file each, and load them for a frontend."""

from __future__ import annotations

import hashlib
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from .. import channel
from ..routes import ROUTES
from ..sources.case import Case, NoCases, Source
from .files import read_case, write_case
from .stepping import each_of, enter, limit_memory


def list_operators(ir: str, route: str) -> None:
    channel.tell(operators=sorted(set(ROUTES[ir][route].framework_operators())))


def write_index(ir: str, route: str, folder: str) -> None:
    ROUTES[ir][route].source_class().write_index(Path(folder))


@lru_cache(maxsize=None)
def open_source(ir: str, route: str, index: str) -> Source:
    return ROUTES[ir][route].source_class()(route, Path(index))


def make_cases(items: dict[str, Any], limit: float, ir: str, route: str, index: str) -> None:
    """`items` has the operator, the opsets and the number of the case to save in each file."""
    source = open_source(ir, route, index)
    limit_memory()
    for file in each_of(items):
        enter("generate", limit)
        try:
            channel.tell_of(file, **_save(source.case(*items[file]), file))
        except NoCases as reason:
            channel.tell_of(file, no_cases=str(reason))
        except Exception as error:
            channel.tell_of(file, failure=channel.failure(error, stage="generate"))


def simplify_case(
    file: str, folder: str, most: int, limit: float, ir: str, route: str, index: str
) -> None:
    limit_memory()
    enter("generate", limit)
    simpler = open_source(ir, route, index).simpler(read_case(file, with_recipe=True))
    for number, case in enumerate(islice(simpler, most)):
        name = str(Path(folder, f"{number}.pickle"))
        channel.tell_of(name, **_save(case, name))


def load_cases(items: dict[str, Any], limit: float, ir: str, route: str) -> None:
    """Done in the process that tasks are forked from, so that they find the cases ready."""
    for file in each_of(items):
        enter("export", limit)
        try:
            arguments_of(ir, route, file)
        except Exception as error:
            channel.tell_of(file, failure=channel.failure(error, stage="export"))
        else:
            channel.tell_of(file)


@lru_cache(maxsize=200)
def arguments_of(ir: str, route: str, file: str) -> list[Any]:
    return ROUTES[ir][route].load(read_case(file))


def _save(case: Case, file: str) -> dict[str, object]:
    write_case(case, file)
    digest = hashlib.sha256(f"{case.code} {sorted(case.options.items())}".encode())
    for example in case.examples:
        for array in (*example.inputs, *example.expected):
            digest.update(f"{array.dtype} {array.shape}".encode() + array.tobytes())
    return {
        "identity": digest.hexdigest()[:32],
        "traits": sorted(case.traits),
        "size": case.size,
        "is_optional": case.is_optional,
        "has_empty_input": not all(each.size for each in case.examples[0].inputs),
    }
