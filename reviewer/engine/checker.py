"""Runs the rules on one file."""

from __future__ import annotations

import ast
import re
import traceback
from dataclasses import dataclass, field
from pathlib import Path

from reviewer.analysis.inputs import Input
from reviewer.analysis.module import Module, Project
from reviewer.analysis.syntax import Definition
from reviewer.engine.fingerprints import fingerprint
from reviewer.engine.registry import all_rules, expand
from reviewer.engine.suppressions import (
    UNUSED_SUPPRESSION,
    Silencers,
    find_suppressions,
    unused_suppressions,
)
from reviewer.errors import UnreadableSourceError
from reviewer.findings import Diagnostic, FileError, Finding, Fix, NoFix, Position, Span
from reviewer.rule import Rule
from reviewer.settings import Settings
from reviewer.trees import Tree

_DEFINITION_HEAD = re.compile(r"(async\s+)?(def|class)\s+\w+")


@dataclass(frozen=True)
class Job:
    """The rules to run, their settings, and the version of the files to read."""

    settings: Settings
    tree: Tree
    rules: tuple[str, ...]
    with_fixes: bool = False
    use_cache: bool = False


@dataclass
class FileResult:
    """`seen` holds each file that a fix edits, as it was read; None if it did not exist.

    `inputs` is all that the rules asked about files.
    """

    path: Path
    diagnostics: list[Diagnostic] = field(default_factory=list)
    errors: list[FileError] = field(default_factory=list)
    seen: dict[Path, bytes | None] = field(default_factory=dict)
    inputs: frozenset[Input] = frozenset()

    def add_error(self, message: str) -> None:
        if (error := FileError(self.path, message)) not in self.errors:
            self.errors.append(error)


def check_file(job: Job, project: Project, path: Path) -> FileResult:
    with project._recorder.computation() as inputs:
        result = _check(job, project, path)
    result.inputs = inputs.all()
    return result


def _check(job: Job, project: Project, path: Path) -> FileResult:
    result = FileResult(path)
    try:
        module = project._load(path)
    except UnreadableSourceError as error:
        result.add_error(str(error))
        return result

    rules = all_rules()
    wanted = set(job.rules) - expand(job.settings.rules_ignored_at(path))
    suppressions = find_suppressions(module)
    audited = suppressions if UNUSED_SUPPRESSION.name in wanted else []
    # To tell whether a suppression is unused, its rule must run even if it is not selected.
    to_run = wanted | {each.rule for each in audited if each.rule in rules}
    found: list[Diagnostic] = []
    for name in sorted(to_run):
        try:
            found += _run_rule(rules[name], module, job.with_fixes and name in wanted, result)
        except (Exception, SystemExit) as error:
            result.add_error(_describe_crash(name, error))
            audited = [each for each in audited if each.rule != name]
    silencers = Silencers(suppressions)
    used = {each for diagnostic in found for each in silencers.of(diagnostic)}
    found += unused_suppressions(module, audited, used, rules)

    for diagnostic in sorted(found, key=lambda each: (each.span, each.rule, each.message)):
        if diagnostic.rule in wanted and not silencers.of(diagnostic):
            result.diagnostics.append(diagnostic)
    return result


def _run_rule(rule: Rule, module: Module, with_fixes: bool, result: FileResult) -> list[Diagnostic]:
    diagnostics = []
    for finding in rule.run(module):
        fix = why_no_fix = None
        try:
            fix = _build_fix(finding, module.project, result) if with_fixes else None
        except NoFix as refusal:
            why_no_fix = str(refusal)
        except (Exception, SystemExit) as error:
            result.add_error(_describe_crash(rule.name, error))
        span, identity = _span(finding.node, module), fingerprint(rule.name, finding, module)
        diagnostics.append(
            Diagnostic(
                rule.name,
                rule.severity,
                finding.message,
                module.path,
                span,
                identity,
                fix,
                why_no_fix,
            )
        )
    return diagnostics


def _build_fix(finding: Finding, project: Project, result: FileResult) -> Fix | None:
    if finding.fix is None:
        return None
    fix = finding.fix()
    for path in {edit.path for edit in fix.edits}:
        if path != result.path and not project.owns(path):
            raise NoFix(f"The fix would edit {path.name}, which is excluded or not in the project.")
        edited = project.module(path)
        if edited is None and project.is_file(path):
            raise NoFix(f"The fix would edit {path.name}, which does not parse.")
        result.seen[path] = edited.source.data if edited else None
    return fix


def _span(node: ast.AST, module: Module) -> Span:
    """The span to report. For a function or class it ends at the name, without the body."""
    start, end = module.source.span(node)
    if isinstance(node, Definition):
        head = _DEFINITION_HEAD.match(module.source.lines[start.line - 1], start.column - 1)
        end = Position(start.line, head.end() + 1) if head else end
    return Span(start, end)


def _describe_crash(rule: str, error: BaseException) -> str:
    if isinstance(error, RecursionError):
        return "it, or a file that it relies on, is nested too deeply for some rules"
    if isinstance(error, MemoryError):
        return "memory ran out, so some rules did not finish"
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{Path(frame.filename).name}:{frame.lineno}"
    return f"the rule `{rule}` crashed: {type(error).__name__}: {error} (at {place})"
