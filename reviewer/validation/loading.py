"""Checks that the files which a change can affect still load, though no case may need them."""

from __future__ import annotations

from pathlib import Path

from reviewer.validation.change.operators import files_at_stake
from reviewer.validation.change.versions import folder_of
from reviewer.validation.comparison import Comparison
from reviewer.validation.report import REGRESSED, ModelResult
from reviewer.worker.protocol import Failure

_SYNTAX_ERRORS = ("SyntaxError", "IndentationError", "TabError")


def files_that_no_longer_load(comparison: Comparison, route: str) -> list[ModelResult]:
    """A regression for each load error that is new. Called in a job, with the worker of `route`."""
    change, base, executor = comparison.change, comparison.base, comparison.executor
    if not change or not base or not change.files_with_new_code:
        return []
    at_stake = (each.relative_to(folder_of(change.head)) for each in files_at_stake(change))
    names = sorted(change.head.files.keys() & {each.as_posix() for each in at_stake})
    failures = executor.load_files(route, comparison.head, names)
    # Switch to PyTorch's worker only if a file needs it, as it is slow to start.
    if any(each and each.missing_module == "torch" for each in failures):
        route = "torch"
        failures = executor.load_files(route, comparison.head, names)
    found: dict[str | None, ModelResult] = {}
    for name, after in zip(names, failures, strict=True):
        if after is None or after.frontend_line in found or after.is_shortage:
            continue
        (before,) = executor.load_files(route, base, [name])
        if _is_new(before, after) and not comparison.skew(route).explains(after):
            detail = f"It no longer loads: {after.message.rstrip('.')}."
            file = after.frontend_line.rpartition(":")[0] if after.frontend_line else name
            importer = Path(Path(file).parts[0]).stem
            found[after.frontend_line] = ModelResult(
                file, change.head.ir, importer, REGRESSED, detail, "load", after.frontend_line
            )
    return list(found.values())


def _is_new(before: Failure | None, after: Failure) -> bool:
    if before is None or (_is_syntax_error(after) and not _is_syntax_error(before)):
        return True
    # The base loaded up to a missing library, and the head fails earlier. An error that the head
    # raises itself may only report that same library.
    return before.lacks_library and not after.lacks_library and after.kind == "error"


def _is_syntax_error(failure: Failure) -> bool:
    return failure.message.startswith(_SYNTAX_ERRORS)
