"""`reviewer reproduce`"""

from __future__ import annotations

import sys
from pathlib import Path

import click

from reviewer.cli import options


@click.command()
@click.argument("script", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@options.python
@options.frontend
def reproduce(script: Path, python: str, frontend: Path | None) -> None:
    """Run a script with the working tree's frontend in place of the installed TVM's.

    With a build of the working tree, `python SCRIPT` does the same. The exit status is 1 if the
    script fails.
    """
    from reviewer.validation.reproducers import run_reproducer

    has_passed = run_reproducer(script, python, frontend)
    click.echo("The script passes." if has_passed else "The script fails.")
    sys.exit(0 if has_passed else 1)
