"""Holds the two test rules against real pytest, on a project as it is and with seeded defects.

Usage: python benchmarks/against_pytest.py PROJECT PYTHON [--defects N] [--seed N] [PYTEST_ARGS]

PYTHON must be able to run the project's pytest, which gets `--setup-plan`: it imports the tests
and looks up their fixtures, but runs neither. The exit status is 1 if it contradicts a finding.
pytest loads this file as a plugin, so it imports only the standard library.
"""

import argparse
import ast
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

ARGUMENTS, UNCOLLECTED = "test-arguments", "uncollected-test"
Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef


class Place(NamedTuple):
    """A definition, by the line of its first decorator, as pytest locates it."""

    path: str
    line: int


class Plan(NamedTuple):
    """What pytest said. An outcome is "ready", "lacks" (a fixture), or "unknown" for a skip."""

    outcomes: dict[Place, set[str]]
    parametrized: dict[Place, set[str]]
    unloaded: set[str]


def pytest_collection_modifyitems(items: list[Any]) -> None:
    """Keep one parametrisation of each test. That is enough, and pandas has 200,000."""
    items[:] = {(each.parent, getattr(each, "originalname", each)): each for each in items}.values()


def pytest_collectreport(report: Any) -> None:
    if not report.passed:
        _record(unloaded=report.nodeid.partition("::")[0])


def pytest_runtest_makereport(item: Any, call: Any) -> None:
    # Read the exception, as xfail hides a missing fixture from the report.
    if call.when == "setup":
        path, line, _ = item.reportinfo()
        error = call.excinfo.typename if call.excinfo else None
        marks = (each.args[:1] or each.kwargs for each in item.iter_markers("parametrize"))
        _record(
            place=[os.path.relpath(path, item.config.invocation_params.dir), (line or 0) + 1],
            outcome={None: "ready", "FixtureLookupError": "lacks"}.get(error, "unknown"),
            parametrized=re.findall(r"\w+", " ".join(map(str, marks))),
        )


def _record(**event: object) -> None:
    with Path(os.environ["RECORD_TO"]).open("a") as record:
        print(json.dumps(event), file=record)


def ask_pytest(project: Path, python: str, arguments: Sequence[str]) -> Plan:
    options = ["--setup-plan", "--continue-on-collection-errors", "--tb=no", "--rootdir=."]
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(__file__, folder)
        record = Path(folder, "record.jsonl")
        record.touch()
        search = os.pathsep.join(filter(None, [folder, os.environ.get("PYTHONPATH")]))
        options += ["-p", Path(__file__).stem, "-o", f"cache_dir={folder}/cache"]
        result = subprocess.run(
            [python, "-B", "-m", "pytest", *options, *arguments],
            cwd=project,
            env=os.environ | {"PYTHONPATH": search, "RECORD_TO": str(record)},
            capture_output=True,
            text=True,
        )
        events = list(map(json.loads, record.read_text().splitlines()))
    if result.returncode > 1 or not events:
        sys.exit(f"pytest could not plan the run:\n{result.stdout[-2000:]}{result.stderr[-2000:]}")
    plan = Plan({}, {}, {each["unloaded"] for each in events if "unloaded" in each})
    for event in (each for each in events if "place" in each):
        place = Place(*event["place"])
        plan.outcomes.setdefault(place, set()).add(event["outcome"])
        plan.parametrized.setdefault(place, set()).update(event["parametrized"])
    return plan


def ask_reviewer(project: Path, paths: Sequence[str]) -> Iterator[dict[str, Any]]:
    command = ["check", "--output-format=json", f"--select={ARGUMENTS},{UNCOLLECTED}", *paths]
    result = subprocess.run(
        [sys.executable, "-m", "reviewer", *command], cwd=project, stdout=subprocess.PIPE
    )
    for finding in json.loads(result.stdout)["findings"]:
        nodes = ast.walk(ast.parse((project / finding["path"]).read_bytes()))
        node = next(n for n in nodes if isinstance(n, Definition) and n.lineno == finding["line"])
        yield finding | {"place": place_of(finding["path"], node), "last": node.end_lineno}


def place_of(path: str, node: Definition) -> Place:
    return Place(path, min([node.lineno, *(each.lineno for each in node.decorator_list)]))


def verdict(finding: dict[str, Any], plan: Plan) -> str:
    path, first = finding["place"]
    lines = range(first, finding["last"] + 1)
    outcomes = {each for line in lines for each in plan.outcomes.get(Place(path, line), ())}
    if any(Path(path).is_relative_to(each) for each in plan.unloaded):
        return "unjudged"
    if finding["rule"] == UNCOLLECTED:
        return "contradicted" if outcomes else "confirmed"
    if "lacks" in outcomes:
        return "confirmed"
    # A TestCase method lacks its arguments only once it is called.
    is_open = outcomes == {"unknown"} or (outcomes and "TypeError" in finding["message"])
    return "unjudged" if is_open else "contradicted"


def compare(findings: Sequence[dict[str, Any]], plan: Plan, lost: set[Place]) -> int:
    """Prints both directions, and returns how many findings pytest contradicts."""
    verdicts = [verdict(each, plan) for each in findings]
    for finding, said in zip(findings, verdicts, strict=True):
        if said != "confirmed":
            print(f"  {said}: {finding['path']}:{finding['line']} {finding['message']}")
    lacking = {place for place, outcomes in plan.outcomes.items() if "lacks" in outcomes}
    for rule, real in ((ARGUMENTS, lacking), (UNCOLLECTED, lost)):
        missed = real - {each["place"] for each in findings if each["rule"] == rule}
        for place in sorted(missed):
            print(f"  missed by {rule}: {place.path}:{place.line}")
        print(f"  {rule} catches {len(real) - len(missed)} of {len(real)}")
    print(
        f"  {len(findings)} findings", *(f"{n} {v}" for v, n in Counter(verdicts).items()), sep=", "
    )
    return verdicts.count("contradicted")


def misspell(lines: list[bytes], test: Function, name: str) -> None:
    """Rename a parameter throughout the test, so that its body gives no hint of the mistake."""
    spelt = (
        node
        for node in ast.walk(test)
        if (isinstance(node, ast.Name) and node.id == name)
        or (isinstance(node, ast.arg) and node.arg == name)
    )
    for node in spelt:
        line, start = lines[node.lineno - 1], node.col_offset
        if line.startswith(name.encode(), start):
            lines[node.lineno - 1] = line[: start + 1] + b"q" + line[start + 2 :]


def neighbours(project: Path, path: str, plan: Plan) -> Iterator[tuple[Function, Function | None]]:
    """Each test of a file that pytest would run, with the next one in its module or class."""
    for owner in ast.walk(ast.parse((project / path).read_bytes())):
        if isinstance(owner, ast.Module | ast.ClassDef):
            tests: list[Function | None] = [
                node
                for node in owner.body
                if isinstance(node, Function)
                and plan.outcomes.get(place_of(path, node)) == {"ready"}
            ]
            yield from ((test, later) for test, later in pairwise([*tests, None]) if test)


def seed_defects(project: Path, plan: Plan, count: int, seed: int) -> tuple[set[str], set[Place]]:
    """Returns the edited files, and the tests that now have their successor's name."""
    paths = {each.path for each in plan.outcomes if re.fullmatch(r"\w.*\.py", each.path)}
    tests = [(path, *pair) for path in sorted(paths) for pair in neighbours(project, path, plan)]
    chance = random.Random(seed)
    chance.shuffle(tests)
    edited, doubled, misspelt = set(), set[Place](), 0
    touched: set[Function | None] = set()
    for path, test, later in tests:
        if test in touched:
            continue
        place = place_of(path, test)
        required = test.args.args[: len(test.args.args) - len(test.args.defaults)]
        names = {each.arg for each in required} - plan.parametrized[place] - {"self", "cls"}
        fixtures = sorted(name for name in names if name[1:2] not in ("", "q"))
        lines = (project / path).read_bytes().splitlines(keepends=True)
        if fixtures and misspelt < count:
            misspell(lines, test, chance.choice(fixtures))
            misspelt += 1
        elif later and later not in touched and len(doubled) < count:
            head = lines[test.lineno - 1]
            lines[test.lineno - 1] = head.replace(test.name.encode(), later.name.encode(), 1)
            doubled.add(place)
            touched.add(later)
        else:
            continue
        touched.add(test)
        edited.add(path)
        (project / path).write_bytes(b"".join(lines))
    return edited, doubled


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__, allow_abbrev=False)
    parser.add_argument("project", type=Path)
    parser.add_argument("python", type=os.path.abspath)
    parser.add_argument("--defects", type=int, default=100, help="of each of the two kinds")
    parser.add_argument("--seed", type=int, default=0)
    options, for_pytest = parser.parse_known_args()

    plan = ask_pytest(options.project, options.python, for_pytest)
    print(f"As it is: {len(plan.outcomes)} tests; {len(plan.unloaded)} files did not load")
    contradicted = compare(list(ask_reviewer(options.project, [])), plan, set())
    if options.defects:
        with tempfile.TemporaryDirectory() as folder:
            copy = shutil.copytree(options.project, Path(folder, "project"), symlinks=True)
            edited, doubled = seed_defects(copy, plan, options.defects, options.seed)
            plan = ask_pytest(copy, options.python, [*for_pytest, *sorted(edited)])
            print(f"With defects in {len(edited)} files; {len(plan.unloaded)} did not load")
            lost = {p for p in doubled if p not in plan.outcomes and p.path not in plan.unloaded}
            contradicted += compare(list(ask_reviewer(copy, sorted(edited))), plan, lost)
    sys.exit(bool(contradicted))


if __name__ == "__main__":
    main()
