"""`probe --tests`: the models of all the repository's tests, or of some."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from reviewer.errors import ReviewerError
from reviewer.git import Repository
from reviewer.validation.campaign import Campaign
from reviewer.validation.change.versions import Version
from reviewer.validation.report import Validation
from reviewer.validation.suite.choice import Choice, Whole
from reviewer.validation.suite.driver import SuiteRun
from reviewer.validation.suite.files import Suite, SuiteFile, require_suite
from reviewer.validation.suite.spellings import spellings_of
from reviewer.validation.trial import Subject


def audit_tests(
    campaign: Campaign, words: Sequence[str], operators: Callable[[Sequence[str]], list[Subject]]
) -> Validation:
    """Run the tests that `words` name, as files, node ids or operators, and audit their models."""
    frontend, options = campaign.comparison.frontend, campaign.comparison.executor.workspace.options
    suite = Suite(Repository.around(Path.cwd()).root, None)
    named: dict[Path, list[str]] = {}
    for path, _, test in (each.partition("::") for each in words if ".py" in each):
        named.setdefault(Path(path).resolve(), []).append(test)
    wholes = [Whole(_file(suite, each), named[each], options.shard) for each in named]
    choices: list[Choice | Whole] = [*wholes]
    others = [each for each in words if ".py" not in each]
    subjects = operators(others) if others else []
    if others or not words:
        files = suite.files(options.routes)
        require_suite(files, has_relax=frontend.ir == "relax")
        spellings = spellings_of(subjects, Version(frontend).importers if others else {})
        for whole in wholes:
            whole.by_operator = Choice.of(whole.file, spellings, ())
        choices += [
            Choice.of(each, spellings, ()) if others else Whole(each, [""], options.shard)
            for each in files
            if each.path not in named and (not others or options.shard.index == 1)
        ]
    run = SuiteRun(campaign)
    run.run(choices, {each.name for each in subjects})
    return Validation([], problems=list(run.problems()), tests=run.result())


def _file(suite: Suite, path: Path) -> SuiteFile:
    if not (path.is_file() and path.is_relative_to(suite.root)):
        raise ReviewerError(f"there is no file {path} in this checkout")
    if not (file := SuiteFile(suite, path)).routes:
        raise ReviewerError(f"{file.name} calls no importer, such as `from_onnx`")
    return file
