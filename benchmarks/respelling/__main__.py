"""How many findings on real frontends survive each rewrite. Nothing in FOLDER is changed.

python -m benchmarks.respelling TVM/python/tvm/relay/frontend TVM/python/tvm/relax/frontend
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from reviewer.engine.registry import expand
from reviewer.engine.runner import collector_paused
from reviewer.errors import ReviewerError

from .comparison import Checked, Found, check, compare
from .frontends import Frontends
from .rewrites import REWRITES


@dataclass
class Row:
    places: int = 0
    before: int = 0
    lost: int = 0
    added: int = 0
    details: list[str] = field(default_factory=list)


def main() -> None:
    options = _options()
    rows = {name: Row() for name in options.rewrite}
    errors = []
    for frontends in options.folders:
        _, baseline = _measure(frontends, [], options)
        errors += baseline.errors
        for name, row in rows.items():
            places, after = _measure(frontends, [name], options)
            errors += [f"{name}: {each}" for each in after.errors]
            lost, added = compare(baseline.findings, after.findings)
            row.places += places
            row.before += len(baseline.findings)
            row.lost += len(lost)
            row.added += len(added)
            row.details += [f"lost  {_place(each)}: {each.message}" for each in lost]
            for each in added:
                kept = frontends.copy_of(each.path, (options.keep or Path()) / name)
                row.details.append(f"added {_place(each)} -> {kept}:{each.line}: {each.message}")
    _print(rows, options.verbose)
    if errors:
        raise SystemExit("\n".join(errors))


def _measure(
    frontends: Frontends, rewrites: Sequence[str], options: argparse.Namespace
) -> tuple[int, Checked]:
    with collector_paused():
        files = frontends.respelled(rewrites, options.seed)
    if options.keep:
        for path, each in files.items():
            copy = frontends.copy_of(path, options.keep / ("+".join(rewrites) or "baseline"))
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_text(each.text, encoding="utf-8")
    checked = check(files, options.select, frontends.settings, frontends.tree)
    return sum(each.places for each in files.values()), checked


def _place(found: Found) -> str:
    return f"{found.rule} {found.path}:{min(found.origins)}"


def _print(rows: dict[str, Row], verbose: bool) -> None:
    for name, row in rows.items():
        if verbose and row.details:
            print(*(f"{name} {each}" for each in sorted(row.details)), sep="\n", end="\n\n")
    print("| Rewrite | Places rewritten | Findings before | Survived | Percent | Added |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, row in rows.items():
        survived = row.before - row.lost
        share = f"{survived / row.before:.1%}" if row.before else "-"
        print(f"| {name} | {row.places} | {row.before} | {survived} | {share} | {row.added} |")


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.respelling",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--select", default="ALL", metavar="RULES", help="joined by commas")
    parser.add_argument("--rewrite", default=",".join(REWRITES), metavar="NAMES", help="likewise")
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="write the rewritten files here")
    parser.add_argument("--verbose", action="store_true", help="list lost and added findings")
    options = parser.parse_args()
    options.rewrite = options.rewrite.split(",")
    if unknown := set(options.rewrite) - set(REWRITES):
        parser.error(f"there is no rewrite `{min(unknown)}`; choose from {', '.join(REWRITES)}")
    try:
        options.select = sorted(expand(options.select.split(",")))
        options.folders = [Frontends(each.resolve()) for each in options.folders]
    except ReviewerError as error:
        parser.error(str(error))
    return options


if __name__ == "__main__":
    main()
