"""`reviewer check`"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib import import_module

import click

from reviewer.cli import options, terminal

_FOR_PEOPLE = ("full", "concise")
_SHOWING_FIXES = ("full", "json", "sarif")


@click.command()
@options.paths
@options.select
@options.ignore
@options.since
@click.option("--statistics", is_flag=True, help="Show only how many findings each rule has.")
@click.option(
    "--output-format",
    type=click.Choice(["full", "concise", "json", "github", "sarif"]),
    default="full",
    show_default=True,
)
def check(
    paths: Sequence[str],
    select: Sequence[str] | None,
    ignore: Sequence[str] | None,
    since: str | None,
    statistics: bool,
    output_format: str,
) -> None:
    """Report defects in files and folders (default: this folder)."""
    from reviewer.engine.review import Review
    from reviewer.report.wording import summary

    if statistics and output_format not in _FOR_PEOPLE:
        raise click.UsageError(f"--statistics does not go with --output-format {output_format}")
    form = "statistics" if statistics else output_format
    review = Review.of_working_tree(
        paths, select=select, ignore=ignore or (), since=since, with_fixes=form in _SHOWING_FIXES
    )
    with terminal.progress_bar() as progress:
        report = review.check(progress)
    if form == "full":
        terminal.show_findings(report)
    else:
        click.echo(import_module(f"reviewer.report.{form}").render(report), nl=False)
    if form != "github":
        terminal.show_errors(report)
    if output_format in _FOR_PEOPLE:
        click.echo(summary(report), err=form != "full")
    sys.exit(report.exit_status)
