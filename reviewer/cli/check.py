"""`reviewer check`"""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

import click

from reviewer.cli import options, terminal
from reviewer.errors import ReviewerError

_FOR_PEOPLE = ("full", "concise")
_SHOWING_FIXES = ("full", "json", "sarif", "junit")


@click.command()
@options.paths
@options.select
@options.ignore
@options.since
@options.pre_commit
@options.hook
@options.no_baseline
@options.no_cache
@options.fail_on
@click.option(
    "--stdin-filename",
    metavar="PATH",
    type=click.Path(dir_okay=False, readable=False),
    help="Check standard input, named `-`, as if it were this file.",
)
@click.option("--statistics", is_flag=True, help="Show only how many findings each rule has.")
@click.option(
    "--output-format",
    type=click.Choice(["full", "concise", "json", "github", "sarif", "junit"]),
    default="full",
    show_default=True,
)
def check(
    paths: Sequence[str],
    select: Sequence[str] | None,
    ignore: Sequence[str] | None,
    since: str | None,
    only_new: bool,
    is_hook: bool,
    no_baseline: bool,
    no_cache: bool,
    fail_on: str,
    stdin_filename: str | None,
    statistics: bool,
    output_format: str,
) -> None:
    """Report defects in files and folders (default: this folder)."""
    from reviewer.engine.review import Review
    from reviewer.report.github import defused
    from reviewer.report.wording import skipped_notes, summary

    if statistics and output_format not in _FOR_PEOPLE:
        raise click.UsageError(f"--statistics does not go with --output-format {output_format}")
    form = "statistics" if statistics else output_format
    if only_new:
        options.forbid(["since"], "does not go with --pre-commit")
    content = None
    if stdin_filename is not None or "-" in paths:
        if not stdin_filename or set(paths) - {"-"}:
            raise click.UsageError(
                "for standard input, give `--stdin-filename PATH -` and no other path"
            )
        paths, content = [stdin_filename], _read_stdin()
    with _reporting_errors(form):
        review = Review.of_working_tree(
            paths,
            select=select,
            ignore=ignore or (),
            since=since,
            only_new=only_new,
            is_hook=is_hook,
            with_fixes=form in _SHOWING_FIXES,
            use_cache=not no_cache,
            use_baseline=not no_baseline,
            content=content,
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
    else:
        for note in skipped_notes(report):
            click.echo(defused(note), err=True)
    sys.exit(report.exit_status(fail_on))


@contextmanager
def _reporting_errors(form: str) -> Iterator[None]:
    """Turn an error into a JUnit report, which must say why there is no result."""
    try:
        yield
    except ReviewerError as error:
        if form == "junit":
            from reviewer.report.junit import render_error

            click.echo(render_error(str(error)), nl=False)
        raise


def _read_stdin() -> bytes:
    from reviewer.trees import MAX_FILE_BYTES

    if sys.stdin is None:
        raise ReviewerError("standard input is closed")
    content = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise ReviewerError(
            f"standard input is larger than the limit of {MAX_FILE_BYTES / 1e6:g} MB"
        )
    return content
