"""`reviewer server`"""

import click


@click.command()
def server() -> None:
    """Run a language server on standard input and output."""
    raise click.UsageError("this command is not built yet")
