"""`reviewer server`"""

import click


@click.command()
# Some editors add this flag by themselves.
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)
def server() -> None:
    """Run a language server on standard input and output."""
    from reviewer.editor.server import serve

    serve()
