"""`reviewer validate`"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from reviewer.cli import options, scripts, terminal
from reviewer.errors import ReviewerError

if TYPE_CHECKING:
    from reviewer.validation.report import Validation


@click.command()
@click.option(
    "--base",
    metavar="REV",
    default="HEAD",
    show_default=True,
    help="The old version. A branch stands for its merge base with HEAD.",
)
@options.validation
@click.option(
    "--always-compile", is_flag=True, help="Compile and run even where the IR is identical."
)
@click.option(
    "--keep",
    metavar="DIR",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="Leave the compiled models there, with a script that runs them.",
)
@click.option(
    "--add-tests", is_flag=True, help="If the change lacks a test, add one to the test file."
)
@options.shard
@options.merge
@options.reproducers("Write a script there for each failure of a probe, old ones too.")
@click.option("--list-models", is_flag=True, help="List the built-in models, and exit.")
@options.report_format
def validate(
    merge: Sequence[str],
    reproducers: Path | None,
    list_models: bool,
    output_format: str,
    **choices: Any,
) -> None:
    """Run models through the frontend before and after a change, and compare them.

    By default these are probes generated for the converters that changed, the repository's own
    tests of those, and reference models.
    """
    from reviewer.report.junit_validation import render_validation
    from reviewer.report.validation import render_markdown, render_text
    from reviewer.validation import catalogue
    from reviewer.validation.saved import load_reports, validation_to_json

    if list_models:
        click.echo(catalogue.listing(), nl=False)
        return
    if merge:
        options.forbid(choices, "does not go with --merge")
    is_for_people = output_format == "full"
    validation = load_reports(merge) if merge else _run(is_for_people, **choices)
    failures = [*validation.failures, *(validation.old_failures if reproducers else ())]
    files = scripts.write(failures, reproducers, by_default=is_for_people and not merge)
    if files is None:
        validation = replace(validation, problems=[*validation.problems, scripts.NOT_WRITTEN])
    if is_for_people:
        text = render_text(validation, scripts.commands(files, choices))
    elif output_format == "junit":
        terminal.show_in_log(render_text(validation))
        text = render_validation(validation)
    else:
        text = (validation_to_json if output_format == "json" else render_markdown)(validation)
    click.echo(text, nl=False)
    sys.exit(validation.exit_status)


def _run(is_for_people: bool, base: str, shard: tuple[int, int], **choices: Any) -> Validation:
    from reviewer.validation.change.commits import compared_commits
    from reviewer.validation.options import Options
    from reviewer.validation.report import Shard, Validation
    from reviewer.validation.validate import validate_working_tree

    commits = None
    try:
        asked = Options(**choices, shard=Shard(*shard))
        commits = compared_commits(base, asked.frontend)
        with terminal.status_line() as say:
            return replace(validate_working_tree(base, asked, say), commits=commits)
    except (ReviewerError, OSError) as error:
        if is_for_people:
            raise
        return Validation([], problems=[terminal.as_problem(error)], commits=commits)
