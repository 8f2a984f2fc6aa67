"""`reviewer pr`"""

from __future__ import annotations

import sys
from collections.abc import Sequence

import click

from reviewer.cli import options


@click.command()
@options.paths
@options.select
@options.ignore
@click.option("--dry-run", is_flag=True, help="Print the plan as JSON, and post nothing.")
@click.option("--base", metavar="REV", help="With --dry-run: the target branch. Needs no token.")
@click.option("--head", metavar="REV", help="With --base: the change.  [default: HEAD]")
@options.fail_on
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.IntRange(min=1),
    default=30,
    show_default=True,
    help="How long to wait for each answer from GitHub.",
)
@click.option(
    "--validation",
    "reports",
    metavar="FILE",
    multiple=True,
    help="Add a JSON report of `reviewer validate`, or a folder of them, to the review.",
)
def pr(
    paths: Sequence[str],
    select: Sequence[str] | None,
    ignore: Sequence[str] | None,
    dry_run: bool,
    base: str | None,
    head: str | None,
    fail_on: str,
    timeout: int,
    reports: Sequence[str],
) -> None:
    """Review the pull request that started this GitHub Actions job."""
    from reviewer.pulls import bot
    from reviewer.pulls.scope import Scope

    if (base or head) and not (base and dry_run):
        raise click.UsageError("to review local revisions, use --dry-run --base REV [--head REV]")
    scope = Scope(paths, select, ignore or ())
    assessment = (
        bot.rehearse(base, head or "HEAD", scope, reports)
        if base
        else bot.review_event(scope, reports, timeout=timeout, dry_run=dry_run)
    )
    sys.exit(assessment.exit_status(fail_on) if assessment else 0)
