"""Validates mechanical edits to the installed TVM's converters.

`harmful` edits and `slips` should regress, and `harmless` edits and `rewrites` should not.
An uncaught harmful edit is a miss unless equivalent.toml says why it changes nothing, and an
uncaught slip unless its model in excuses.toml shows that. Slips are drawn until COUNT are not
excused, and rewrites until COUNT have changed the IR. These two edit all three importers by
default, and the others edit onnx and torch.
"""

import json
import os
import tempfile
import threading
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

from reviewer.toml import parse_toml
from reviewer.validation.report import REGRESSED, Validation

from .checkout import Checkout, installed_frontend
from .excuses import try_excuse
from .mutations import HARMFUL, HARMLESS, Mutation, draw
from .places import IMPORTERS, draw_evenly
from .rewrites import REWRITES
from .slips import SLIPS

_GROUPS = ("harmful", "harmless", "slips", "rewrites")
_EXCUSED, _SAME_IR = "excused", "same IR"


class Judge:
    """Each thread has one checkout, and all have the cache that the environment names."""

    def __init__(self, asked: Namespace, folder: str) -> None:
        self._group, self._file, self._folder = asked.group, asked.verdicts, folder
        self._should_regress = asked.group in ("harmful", "slips")
        self._checkouts: dict[int, Checkout] = {}
        lines = self._file.read_text().splitlines() if self._file and self._file.exists() else []
        self._known = {name: e for name, e in map(json.loads, lines) if name not in asked.only}

    def verdict(self, edit: Mutation) -> str:
        if (thread := threading.get_ident()) not in self._checkouts:
            self._checkouts[thread] = Checkout.of_installed_tvm(Path(self._folder, str(thread)))
        checkout = self._checkouts[thread]
        with checkout.with_file(edit.file, edit.data):
            known = self._known.get(edit.name)
            verdict, details = (known, []) if known else self._validated(checkout, edit)
            if self._group == "slips" and verdict != REGRESSED:
                is_excused, reason = try_excuse(edit, checkout.frontend)
                verdict, details = _EXCUSED if is_excused else verdict, [*details, reason]
        lines = [f"{verdict}: {edit.name}"]
        if (verdict == REGRESSED) != self._should_regress:
            lines += [edit.before, edit.after, *details]
        print("\n    ".join(lines) + "\n", end="", flush=True)
        return verdict

    def _validated(self, checkout: Checkout, edit: Mutation) -> tuple[str, list[str]]:
        report = self._report(checkout)
        verdict = report.verdict if report.compared else "not compared"
        # A rewrite that breaks the import has no IR, and must still count.
        if self._group == "rewrites" and verdict != REGRESSED and not _has_new_ir(report):
            verdict = _SAME_IR
        if report.problems:
            print(f"Trouble with {edit.name}: {' '.join(report.problems)}", flush=True)
        elif self._file:
            with self._file.open("a") as file:
                file.write(json.dumps([edit.name, verdict]) + "\n")
        details = [f"{e.operator} by {e.route}: {e.detail}" for e in report.operators[:4]]
        details += [f"{each.model}: {each.detail}" for each in report.failures]
        return verdict, details

    def _report(self, checkout: Checkout) -> Validation:
        if self._should_regress:
            return checkout.regression_or_whole("--jobs=1")
        if self._group == "rewrites":
            first = checkout.first_shard("--jobs=1")
            if first.verdict == REGRESSED or not _has_new_ir(first):
                return first
        return checkout.validate("--jobs=1")


def _has_new_ir(report: Validation) -> bool:
    return any(each.with_new_ir for each in report.operators)


def drawn(
    group: str, seed: int, folders: Sequence[str] = (), only: Sequence[str] = ()
) -> Iterator[Mutation]:
    if group in ("slips", "rewrites"):
        kinds = SLIPS if group == "slips" else REWRITES
        places = draw_evenly(installed_frontend(), kinds, seed, folders or IMPORTERS)
        return (each.mutation() for each in places if each.name in only or not only)
    forms = HARMFUL if group == "harmful" else HARMLESS
    return draw(installed_frontend(), forms, seed, folders or ("onnx", "torch"))


def judged(asked: Namespace) -> list[tuple[Mutation, str]]:
    """Draw and validate edits. The sample is the same for any number of threads."""
    edits = drawn(asked.group, asked.seed, asked.folders, asked.only)
    if asked.only:
        edits = (each for each in islice(edits, asked.count) if each.name in asked.only)
    results: list[tuple[Mutation, str]] = []
    cores = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(cores) as threads:
        judge = Judge(asked, folder)
        while more := list(islice(edits, asked.count - len(_counted(results)))):
            results += zip(more, threads.map(judge.verdict, more), strict=True)
    return results


def _counted(results: Sequence[tuple[Mutation, str]]) -> list[tuple[Mutation, str]]:
    return [(edit, verdict) for edit, verdict in results if verdict not in (_EXCUSED, _SAME_IR)]


def table(results: Sequence[tuple[Mutation, str]]) -> str:
    """How many regressed of those that count, by kind and importer."""
    counted = _counted(results)

    def cell(kind: str, importer: str) -> str:
        verdicts = [
            verdict
            for edit, verdict in counted
            if kind in (edit.kind, "all") and importer in (Path(edit.file).parent.name, "all")
        ]
        return f"{verdicts.count(REGRESSED)} of {len(verdicts)}" if verdicts else ""

    columns = (*IMPORTERS, "all")
    kinds = (*sorted({edit.kind for edit, _ in counted}), "all")
    rows = [["regressed", *columns], ["---"] * (len(columns) + 1)]
    rows += [[kind, *(cell(kind, each) for each in columns)] for kind in kinds]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("group", choices=_GROUPS)
    parser.add_argument("seed", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("folders", nargs="*", help="the importers to edit")
    parser.add_argument("--only", nargs="+", default=(), metavar="NAME", help="only these edits")
    parser.add_argument(
        "--verdicts",
        type=Path,
        metavar="FILE",
        help="keep verdicts there, and validate those edits again only if --only names them",
    )
    asked = parser.parse_args()
    results = judged(asked)
    if unknown := {*asked.only} - {edit.name for edit, _ in results}:
        print(f"Not drawn: {', '.join(sorted(unknown))}")
    print(dict(Counter(verdict for _, verdict in results)))
    print(table(results))
    if asked.group == "harmful":
        equivalent = parse_toml(Path(__file__).with_name("equivalent.toml").read_text())
        missed = [edit.name for edit, verdict in results if verdict != REGRESSED]
        caught, excused = len(results) - len(missed), len(equivalent.keys() & missed)
        print(f"Caught {caught} of the {len(results) - excused} that change behaviour.")


if __name__ == "__main__":
    main()
