"""`reviewer baseline`"""

import click


@click.command()
def baseline() -> None:
    """Accept today's findings."""
    raise click.UsageError("this command is not built yet")
