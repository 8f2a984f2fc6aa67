"""A rule's documentation, as Markdown."""

from __future__ import annotations

import re
from collections.abc import Iterable

from reviewer.engine.registry import all_rules
from reviewer.rule import Rule


def render(rule: Rule) -> str:
    state = "on" if rule.default else "off"
    parts = [f"# {rule.name}", f"Severity: {rule.severity.value}; {state} by default.", rule.docs]
    if rule.bad:
        example = rule.bad[0]
        parts += ["## Example", "Reported:", _code(example.code)]
        if example.fixed is not None:
            parts += ["Fixed:", _code(example.fixed)]
    if rule.good:
        parts += ["Not reported:", _code(rule.good[0].code)]
    return "\n\n".join(parts) + "\n"


def render_list(rules: Iterable[Rule]) -> str:
    rows = [
        (rule.name, rule.summary if rule.default else f"{rule.summary} (off by default)")
        for rule in rules
    ]
    width = max(len(name) for name, _ in rows)
    return "".join(f"{name:<{width}}  {summary}\n" for name, summary in rows)


def render_manual() -> str:
    """The whole of docs/rules.md."""
    rules = all_rules().values()
    rows = (
        f"| [{rule.name}](#{rule.name}) | {rule.summary} | {'on' if rule.default else 'off'} |\n"
        for rule in rules
    )
    head = (
        "# Rules\n\n`make docs` writes this page from the rules' source."
        " `reviewer rule NAME` shows one rule.\n\n| Rule | Finds | Default |\n|---|---|---|\n"
    )
    return "\n".join([head + "".join(rows), *(_one_level_down(render(rule)) for rule in rules)])


def _one_level_down(page: str) -> str:
    return re.sub(r"(?ms)(^```.*?^```$)|^#", lambda match: match[1] or "##", page)


def _code(text: str) -> str:
    return f"```python\n{text.rstrip()}\n```"


if __name__ == "__main__":
    print(render_manual(), end="")
