"""Has a source make cases, and saves each in a file."""

from __future__ import annotations

import gc
import importlib
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Iterator

from .cases.case import NoCases, NoOracle, Source
from .cases.files import read_case, save_case
from .errors import failure_of
from .limits import enter, limit_memory
from .protocol import (
    CaseInfo,
    Failure,
    Generate,
    OpenSource,
    SelfTest,
    Simplify,
    SourceName,
    WriteIndex,
)

_SIMPLER_CASES = 24


def write_index(request: WriteIndex) -> None:
    _source_class(request.source).write_index(Path(request.source.index_folder))


def open_source(request: OpenSource) -> None:
    _source(request.source)


def self_test(request: SelfTest) -> None:
    enter("export", request.limit)
    _source(request.source).self_test()


def generate(request: Generate) -> Iterator[CaseInfo | str | Failure]:
    source = _source(request.source)
    if request.limit:
        limit_memory()
    for name, opsets, number, file in request.items:
        enter("export", request.limit)
        try:
            yield save_case(source.case(name, opsets, number), file)
        except NoCases as reason:
            yield str(reason)
        except NoOracle as error:
            yield replace(failure_of(error), kind="no-oracle")
        except Exception as error:
            yield failure_of(error)
        # A PyTorch case leaves classes behind, each of which slows every later trace.
        gc.collect(0)


def simplify(request: Simplify) -> list[CaseInfo]:
    limit_memory()
    enter("export", request.limit)
    simpler = _source(request.source).simpler(read_case(request.file, with_recipe=True))
    numbered = enumerate(islice(simpler, _SIMPLER_CASES))
    return [save_case(case, f"{request.folder}/{number}") for number, case in numbered]


@lru_cache(maxsize=None)
def _source(name: SourceName) -> Source:
    source = _source_class(name)(name.route, Path(name.index_folder))
    source.inputs = name.inputs
    return source


def _source_class(name: SourceName) -> type[Source]:
    package, _, attribute = name.path.rpartition(".")
    module = importlib.import_module(f".cases.{package}", __package__)
    found: type[Source] = getattr(module, attribute)
    return found
