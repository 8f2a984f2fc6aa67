"""Writes to the terminal: in colour for a person, and plainly for a pipe."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from reviewer.engine.review import Report

_QUIET_SECONDS = 1.0
_PATCH_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def wants_colour() -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or sys.stdout.isatty()


def show_findings(report: Report) -> None:
    from reviewer.report import full

    click.echo(full.render(report), nl=False, color=wants_colour())


def show_patch(patch: bytes) -> None:
    if not (wants_colour() and sys.stdout.isatty()):  # Even FORCE_COLOR must not spoil a patch.
        click.echo(patch, nl=False)
        return
    from reviewer.report.wording import printable

    for line in patch.decode(errors="replace").replace("\r\n", "\n").split("\n")[:-1]:
        click.secho(printable(line), fg=_PATCH_COLOURS.get(line[:1]), color=True)


def show_markdown(page: str) -> None:
    if not wants_colour():
        click.echo(page, nl=False)
        return
    from rich.console import Console
    from rich.markdown import Markdown

    console = Console(force_terminal=True)
    with console.capture() as capture:  # On a closed pipe, rich would exit with status 1.
        console.print(Markdown(page, code_theme="ansi_dark"))
    click.echo(capture.get(), nl=False, color=True)


def show_errors(report: Report) -> None:
    from reviewer.report.wording import relative

    for path, message in report.errors:
        show_error(f"{relative(path)}: {message}")


def show_error(message: str) -> None:
    """Print an error on one line, without terminal escapes or GitHub workflow commands."""
    from reviewer.report.github import defused
    from reviewer.report.wording import printable

    click.echo(defused(printable(f"error: {message}")), err=True)


def show_in_log(report: str) -> None:
    """Print the readable report on stderr, while stdout carries one for a program."""
    from reviewer.report.github import defused

    click.echo(defused(report), nl=False, err=True)


def say_waiting() -> None:
    click.echo("Waiting for another `reviewer fix` or `reviewer baseline` to finish.", err=True)


def as_problem(error: Exception) -> str:
    """Print the error, and return it as a sentence for the `problems` of a report."""
    show_error(str(error))
    ending = "" if str(error).endswith("?") else "."
    return f"It could not run: {str(error).rstrip('.')}{ending}"


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    """A callback that shows a bar on a terminal's stderr once a run has proved long."""
    started = time.monotonic()
    with ExitStack() as stack:

        @cache
        def open_bar() -> Callable[[int, int], None]:
            from rich.console import Console
            from rich.progress import Progress

            bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
            task = bar.add_task("Checking")
            return lambda done, total: bar.update(task, completed=done, total=total)

        def advance(done: int, total: int) -> None:
            if time.monotonic() - started > _QUIET_SECONDS and sys.stderr.isatty():
                open_bar()(done, total)

        yield advance


@contextmanager
def status_line() -> Iterator[Callable[[str], None]]:
    """A callback that says what is going on: in place on a terminal, and line by line in a log."""
    from reviewer.report.wording import printable

    if not sys.stderr.isatty():
        yield lambda text: click.echo(printable(text), err=True)
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("") as status:
        yield lambda text: status.update(Text(printable(text)))
