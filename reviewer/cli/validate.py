"""`reviewer validate`"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import click

from reviewer.cli import options, terminal
from reviewer.errors import ReviewerError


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
@click.option("--list-models", is_flag=True, help="List the built-in models, and exit.")
@click.option(
    "--output-format",
    type=click.Choice(["full", "json", "markdown"]),
    default="full",
    show_default=True,
)
def validate(base: str, list_models: bool, output_format: str, **choices: Any) -> None:
    """Compile reference models with the frontend before and after a change, and compare them."""
    from reviewer.report.validation import render_markdown, render_text
    from reviewer.validation import catalogue
    from reviewer.validation.options import Options
    from reviewer.validation.results import Validation
    from reviewer.validation.session import validate_working_tree

    if list_models:
        click.echo(catalogue.listing(), nl=False)
        return
    try:
        with terminal.status_line() as say:
            validation = validate_working_tree(base, Options(**choices), say)
    except (ReviewerError, OSError) as error:
        if output_format == "full":
            raise
        # A job's report must say why there is no result.
        terminal.show_error(str(error))
        validation = Validation([], problems=[f"It could not run: {str(error).rstrip('.')}."])
    render = {"full": render_text, "json": Validation.to_json, "markdown": render_markdown}
    click.echo(render[output_format](validation), nl=False)
    sys.exit(validation.exit_status)
