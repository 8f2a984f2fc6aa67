"""`reviewer fix`"""

from __future__ import annotations

import sys
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

import click

from reviewer.cli import options, terminal

if TYPE_CHECKING:
    from reviewer.engine.fixer import Fixer
    from reviewer.engine.review import Review
    from reviewer.validation.fixes import RunFixer


@click.command()
@options.paths
@options.select
@options.ignore
@options.since
@options.pre_commit
@options.hook
@options.no_baseline
@options.no_cache
@click.option("--diff", is_flag=True, help="Print the changes as a patch, and write nothing.")
@click.option("--unsafe-fixes", is_flag=True, help="Also apply fixes that may change behaviour.")
@click.option(
    "--validate",
    is_flag=True,
    help="Write only fixes that leave the reference models right. The options below go with it.",
)
@options.validation
def fix(
    paths: Sequence[str],
    select: Sequence[str] | None,
    ignore: Sequence[str] | None,
    since: str | None,
    only_new: bool,
    is_hook: bool,
    no_baseline: bool,
    no_cache: bool,
    diff: bool,
    unsafe_fixes: bool,
    validate: bool,
    **choices: Any,
) -> None:
    """Fix what can be fixed, and report the rest."""
    from reviewer.engine.fixer import Fixer, FixKey
    from reviewer.engine.review import Review
    from reviewer.engine.runner import Progress
    from reviewer.fixing.writer import exclusively
    from reviewer.report import diff as patch
    from reviewer.report.wording import fix_summary

    if not validate:
        options.forbid(choices, "goes with --validate")
    if only_new:
        options.forbid(["since"], "does not go with --pre-commit")
    review = Review.of_working_tree(
        paths,
        select=select,
        ignore=ignore or (),
        since=since,
        only_new=only_new,
        is_hook=is_hook,
        use_cache=not no_cache,
        use_baseline=not no_baseline,
    )
    if not (review.is_on_disk and review.named):
        sys.exit(_only_check(review, beside_patch=diff))

    def run_fixer(
        only: Collection[FixKey] | None = None, progress: Progress | None = None
    ) -> Fixer:
        fixer = Fixer(review, unsafe=unsafe_fixes, dry_run=diff, only=only)
        fixer.run(progress)
        return fixer

    with exclusively(review.job.settings.root, on_wait=terminal.say_waiting):
        if validate:
            fixer, status = _validated(review, run_fixer, choices, beside_patch=diff)
        else:
            with terminal.progress_bar() as progress:
                fixer, status = run_fixer(progress=progress), 0
        if not diff:
            fixer.write()
    report, changes = fixer.report(), fixer.changes()
    if diff:
        terminal.show_patch(patch.render(changes))
    else:
        terminal.show_findings(report)
    terminal.show_errors(report)
    click.echo(fix_summary(report, len(fixer.applied), len(changes), written=not diff), err=diff)
    sys.exit(max(report.exit_status(), status, int(diff and bool(changes))))


def _only_check(review: Review, *, beside_patch: bool) -> int:
    """Report without fixing, for a hook that has no file or checks a commit that is not on disk."""
    from reviewer.report.wording import summary

    report = review.check()
    if not beside_patch:
        terminal.show_findings(report)
    terminal.show_errors(report)
    click.echo(summary(report), err=beside_patch)
    if report.diagnostics:
        cause = "the commit is not checked out, or its files have been edited since"
        click.echo(f"Nothing was fixed: {cause}.", err=beside_patch)
    return report.exit_status()


def _validated(
    review: Review, run_fixer: RunFixer, choices: dict[str, Any], *, beside_patch: bool
) -> tuple[Fixer, int]:
    from reviewer.report.validation import render_fixes
    from reviewer.validation.fixes import validate_fixes
    from reviewer.validation.options import Options

    with terminal.status_line() as say:
        result = validate_fixes(review, run_fixer, Options(**choices), say)
    if text := render_fixes(result):
        click.echo(text, err=beside_patch)
    return result.fixer, result.exit_status
