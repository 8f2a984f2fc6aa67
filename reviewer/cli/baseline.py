"""`reviewer baseline`"""

from __future__ import annotations

import sys
from collections.abc import Sequence

import click

from reviewer.cli import options, terminal


@click.command()
@options.paths
@options.select
@options.ignore
@options.no_cache
def baseline(
    paths: Sequence[str], select: Sequence[str] | None, ignore: Sequence[str] | None, no_cache: bool
) -> None:
    """Accept today's findings, so that check and fix pass over them.

    They are written to reviewer-baseline.txt in the project's root. Entries for other paths and
    other rules are kept.
    """
    from reviewer.engine.baseline_update import update_baseline
    from reviewer.engine.review import Review
    from reviewer.fixing.writer import exclusively
    from reviewer.report.wording import baseline_summary

    review = Review.of_working_tree(
        paths, select=select, ignore=ignore or (), use_cache=not no_cache
    )
    with (
        exclusively(review.job.settings.root, on_wait=terminal.say_waiting),
        terminal.progress_bar() as progress,
    ):
        update = update_baseline(review, progress)
    terminal.show_errors(update.report)
    click.echo(baseline_summary(update))
    sys.exit(2 if update.report.errors else 0)
