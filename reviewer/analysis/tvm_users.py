"""Whether a test uses TVM, itself or through the project's files. Only their text is read."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from reviewer.analysis.module import Project
from reviewer.analysis.project_files import per_project
from reviewer.analysis.pytest_model.conftests import conftests

_IMPORT = re.compile(
    r"^(?P<indent>[ \t]*)(?:from +(?P<source>[\w.]+) +)?import +(?P<names>\([^)]*\)|[^#;\n]*)"
    r"|(?:importorskip|import_module)\(\s*[\"'](?P<loaded>[\w.]+)",
    re.MULTILINE,
)


def reaches_tvm(project: Project, test: Path) -> bool:
    """Whether the test or a conftest.py above it imports TVM, through any number of files."""
    starts = [test, *conftests(project, test.parent)]
    pending, near, seen = [*starts], {*starts}, {*starts}
    for path in pending:  # The list grows as imported files are found.
        for dotted, is_indented in _imports(project, path):
            # Deep in a library, an import under a `def` or a `try` is for an optional backend.
            if is_indented and path not in near:
                continue
            if dotted == "tvm":
                return True
            if (found := project.imported_file(dotted, path.parent)) and found not in seen:
                seen.add(found)
                pending.append(found)
                near.update([found] if path in starts else [])
    return False


def imports_in(text: str) -> Iterator[tuple[str, bool]]:
    """Each dotted name that may be a module that the text loads, and whether it is indented."""
    for found in _IMPORT.finditer(text):
        source = found["source"] or ""
        prefix = source if not source.strip(".") else f"{source}."
        listed = re.sub(r"#.*|\bas +\w+", "", found["names"] or found["loaded"] or "")
        for dotted in (source, *(prefix + name for name in re.findall(r"[\w.]+", listed))):
            yield from ((each, bool(found["indent"])) for each in _with_packages(dotted))


@per_project
def _imports(project: Project, path: Path) -> list[tuple[str, bool]]:
    return list(dict.fromkeys(imports_in(project.text(path) or "")))


def _with_packages(dotted: str) -> Iterator[str]:
    """`a` and `a.b` for `a.b`, as importing a module loads its packages."""
    return (dotted[: part.end()] for part in re.finditer(r"^\.+|\w+", dotted))
