"""`reviewer rule`"""

from __future__ import annotations

import click

from reviewer.cli import terminal


@click.command()
@click.argument("name", required=False)
def rule(name: str | None) -> None:
    """Explain one rule, or list them all."""
    from reviewer.engine.registry import all_rules, find_rule
    from reviewer.report import rule_page

    if name is None:
        click.echo(rule_page.render_list(all_rules().values()), nl=False)
    else:
        terminal.show_markdown(rule_page.render(find_rule(name)))
