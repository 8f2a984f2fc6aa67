"""`reviewer validate`"""

from __future__ import annotations

import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from reviewer.cli import options, terminal
from reviewer.errors import ReviewerError

if TYPE_CHECKING:
    from reviewer.validation.results import Validation


def _shard(ctx: click.Context, option: click.Parameter, value: str) -> tuple[int, int]:
    found = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", value)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise click.BadParameter(f"{value!r} is not I/N with I from 1 to N, such as 2/4")
    return int(found[1]), int(found[2])


@click.command()
@click.option("--base", metavar="REV", default="HEAD", show_default=True, help="The old version.")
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
@click.option("--shard", metavar="I/N", default="1/1", callback=_shard, help="Do only part I of N.")
@click.option(
    "--merge",
    metavar="PATH",
    multiple=True,
    help="Run nothing, and merge the JSON reports in this file or folder. May be repeated.",
)
@click.option(
    "--reproducers",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write a script there for each failure of a probe, old ones too.",
)
@click.option("--list-models", is_flag=True, help="List the built-in models, and exit.")
@click.option(
    "--output-format",
    type=click.Choice(["full", "json", "markdown"]),
    default="full",
    show_default=True,
)
def validate(
    merge: Sequence[str],
    reproducers: Path | None,
    list_models: bool,
    output_format: str,
    **choices: Any,
) -> None:
    """Run models through the frontend before and after a change, and compare them.

    By default these are probes generated for the converters that changed, and reference models.
    """
    from reviewer.report.validation import render_markdown, render_text
    from reviewer.validation import catalogue
    from reviewer.validation.reproducers import write_reproducers
    from reviewer.validation.saved import load_reports

    if list_models:
        click.echo(catalogue.listing(), nl=False)
        return
    if merge:
        options.forbid(choices, "does not go with --merge")
    is_for_people = output_format == "full"
    validation = load_reports(merge) if merge else _run(is_for_people, **choices)
    # A saved report may come from anybody, so its scripts are written only on request.
    is_wanted = reproducers or (is_for_people and not merge)
    try:
        files = write_reproducers(validation, reproducers) if is_wanted else {}
    except OSError as error:  # The report is worth more than its scripts.
        terminal.show_error(f"the scripts cannot be written: {error}")
        files = None
    if is_for_people:
        commands = {symptom: _command(file, choices) for symptom, file in (files or {}).items()}
        text = render_text(validation, commands)
    else:
        text = validation.to_json() if output_format == "json" else render_markdown(validation)
    click.echo(text, nl=False)
    sys.exit(validation.exit_status or 2 * (files is None))


def _run(is_for_people: bool, base: str, shard: tuple[int, int], **choices: Any) -> Validation:
    from reviewer.validation.options import Options
    from reviewer.validation.results import Shard, Validation
    from reviewer.validation.session import validate_working_tree

    try:
        with terminal.status_line() as say:
            return validate_working_tree(base, Options(**choices, shard=Shard(*shard)), say)
    except (ReviewerError, OSError) as error:
        if is_for_people:
            raise
        # A job's report must say why there is no result.
        terminal.show_error(str(error))
        return Validation([], problems=[f"It could not run: {str(error).rstrip('.')}."])


def _command(script: Path, choices: dict[str, Any]) -> str:
    words = ["reviewer", "reproduce", str(script)]
    words += ["--python", choices["python"]] * (choices["python"] != sys.executable)
    words += ["--frontend", str(choices["frontend"])] * bool(choices["frontend"])
    return shlex.join(words)
