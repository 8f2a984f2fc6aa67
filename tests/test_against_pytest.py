"""The two test rules, held against what pytest itself does with fixtures/pytest_projects."""

import ast
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from typing import NamedTuple

import pytest
from workspace import REPOSITORY, Workspace

PROJECTS = REPOSITORY / "fixtures" / "pytest_projects"
NAMES = sorted(each.name for each in PROJECTS.iterdir() if each.is_dir() and each.name[0] != "_")


class Run(NamedTuple):
    status: int
    outcomes: list  # (path, test, "passed" or the name of an exception)
    entered: set  # (path, first line of a function)

    def ended_with(self, outcome):
        return {(path, test) for path, test, each in self.outcomes if each == outcome}


def run_pytest(workspace):
    record = workspace.root.parent / "record.json"
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")} | {
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONPATH": str(PROJECTS),
        "RECORD_TO": str(record),
    }
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "recorder", "--tb=no", "--basetemp=../scratch"],
        cwd=workspace.root,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert result.returncode in (0, 1), result.stdout + result.stderr
    seen = json.loads(record.read_text())
    return Run(result.returncode, seen["outcomes"], set(map(tuple, seen["entered"])))


def copy_of(name, folder):
    return Workspace(shutil.copytree(PROJECTS / name, folder.resolve() / name))


def definitions(workspace):
    for path in sorted(workspace.root.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                yield path.relative_to(workspace.root).as_posix(), node


def reported(workspace, rule):
    at = {(path, node.lineno): (path, node) for path, node in definitions(workspace)}
    return [at[each["path"], each["line"]] for each in workspace.findings("--select", rule)]


def names(found):
    return {(path, node.name) for path, node in found}


def named_with(word, workspace):
    return {each for each in names(definitions(workspace)) if word in each[1].lower()}


def bodies(path, definition):
    """Where its functions start, as their code objects say: at the first decorator."""
    functions = (each for each in ast.walk(definition) if isinstance(each, ast.FunctionDef))
    return {(path, [*each.decorator_list, each][0].lineno) for each in functions}


@pytest.fixture(scope="module", params=NAMES)
def project(request, tmp_path_factory):
    workspace = copy_of(request.param, tmp_path_factory.mktemp("projects"))
    return workspace, run_pytest(workspace)


def test_arguments_are_reported_exactly_where_pytest_lacks_them(project):
    workspace, run = project
    # pytest looks up no fixtures for a TestCase method, so there the call itself fails.
    failed = run.ended_with("FixtureLookupError") | run.ended_with("TypeError")
    assert names(reported(workspace, "test-arguments")) == failed == named_with("lacks", workspace)


def test_message_names_the_error_that_pytest_gives(project):
    workspace, run = project
    findings = workspace.findings("--select", "test-arguments")
    for words, error in [("fixture not found", "FixtureLookupError"), ("TypeError", "TypeError")]:
        said = {(f["path"], f["message"].split("`")[1]) for f in findings if words in f["message"]}
        assert said == run.ended_with(error)


def test_every_other_test_passes_or_is_skipped(project):
    _, run = project
    assert run.ended_with("passed")
    assert {end for _, test, end in run.outcomes if "lacks" not in test} <= {"passed", "Skipped"}


def test_what_is_reported_as_uncollected_never_ran(project):
    workspace, run = project
    found = reported(workspace, "uncollected-test")
    assert names(found) == named_with("lost", workspace)
    assert not run.entered & {body for each in found for body in bodies(*each)}


def test_every_assertion_that_never_ran_is_reported(project):
    workspace, run = project
    found = reported(workspace, "uncollected-test") + reported(workspace, "test-arguments")
    excused = run.entered | {body for each in found for body in bodies(*each)}
    asserting = {
        min(bodies(path, node))
        for path, node in definitions(workspace)
        if any(isinstance(each, ast.Assert) for each in node.body)
    }
    assert asserting - excused == set()


def test_pytest_runs_the_callers_cases_after_the_unsafe_fixes(tmp_path):
    workspace = copy_of("fixable", tmp_path)
    assert workspace.fix("--unsafe-fixes").exit_code == 0
    run = run_pytest(workspace)
    assert run.status == 0
    assert Counter(test for _, test, _ in run.outcomes) == {
        "test_lacks_literals": 2,
        "test_lacks_a_loop": 3,
        "test_lacks_beside_a_default": 2,
        "test_abs": 1,
        "test_lengths": 1,
    }
    assert run.entered == {body for each in definitions(workspace) for body in bodies(*each)}
    assert subprocess.run([sys.executable, "test_scripted.py"], cwd=workspace.root).returncode == 0


def run_benchmark(workspace, *arguments):
    script = REPOSITORY / "benchmarks" / "against_pytest.py"
    command = [sys.executable, script, workspace.root, sys.executable, *arguments]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_benchmark_seeds_defects_that_pytest_confirms(workspace):
    tests = (
        f"def test_{n}({name}):\n    assert 0\n" for n, name in enumerate(["tmp_path", "", ""])
    )
    workspace.write({"test_a.py": "".join(tests)})
    before = workspace.snapshot()
    result = run_benchmark(workspace, "--defects=1")
    assert result.stdout.count("catches 1 of 1") == 2 and result.returncode == 0
    assert workspace.snapshot() == before


def test_benchmark_reports_both_kinds_of_disagreement(workspace):
    plugin = "import pytest\n@pytest.fixture\ndef width(): ..."
    code = "def test_pad(width):\n    assert width\ndef test_get(server):\n    server.get()"
    workspace.write({"unseen.py": plugin, "test_a.py": code})
    result = run_benchmark(workspace, "--defects=0", "-p", "unseen")
    assert "contradicted: test_a.py:1" in result.stdout and result.returncode == 1
    assert "missed by test-arguments: test_a.py:3" in result.stdout
