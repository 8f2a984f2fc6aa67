"""`reviewer probe`"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from reviewer.cli import options, scripts, terminal
from reviewer.errors import ReviewerError

if TYPE_CHECKING:
    from reviewer.validation.report import Validation


@click.command()
@click.argument("operators", nargs=-1, metavar="[OPERATOR | MODEL]...")
@options.routes("all")
@click.option(
    "--cases",
    metavar="N",
    type=click.IntRange(min=1),
    help="How many to generate for each operator.  [default: 20, or 60 to 170 for a named one]",
)
@click.option(
    "--include-optional",
    is_flag=True,
    help="Also run what a converter need not support, such as NaN and empty inputs.",
)
@click.option(
    "--tests",
    is_flag=True,
    help="Run the models of the repository's own tests: all, or those of the files, node ids and"
    " operators that are named.",
)
@options.model_inputs
@options.target
@options.python
@options.frontend
@click.option(
    "--ir",
    type=click.Choice(["relax", "relay"]),
    help="Which frontend, where there are two.  [default: relay]",
)
@options.timeout
@options.jobs
@options.shard
@options.merge
@options.reproducers("Write a script there for each failure and refusal.")
@options.report_format
def probe(
    merge: Sequence[str], reproducers: Path | None, output_format: str, **choices: Any
) -> None:
    """Find what a frontend gets wrong: in your model, or in small generated ones.

    A MODEL is an .onnx, .pt2 or .tflite file, file.py:function or a built-in detector. A .py or
    .pt2 model runs code, so probe only those that you trust.

    An OPERATOR is written as Resize, aten.div, aten.div.Tensor or STRIDED_SLICE. With neither, all
    that the frontend converts are run. Outside a checkout, it is the installed TVM's frontend.
    """
    from reviewer.report.audit import render_markdown, render_text
    from reviewer.report.junit_validation import render_audit
    from reviewer.validation.audit_report import Audit
    from reviewer.validation.saved import AUDIT, audit_to_json, load_reports

    if merge and choices["operators"]:
        raise click.UsageError(
            f"{choices['operators'][0]!r} does not go with --merge, which takes one report or"
            " folder; repeat the option for more"
        )
    if merge:
        options.forbid(choices, "does not go with --merge")
    if choices["tests"]:
        options.forbid(("cases", "include_optional", "inputs", "sizes"), "does not go with --tests")
    is_for_people = output_format == "full"
    run = load_reports(merge, AUDIT) if merge else _run(is_for_people, **choices)
    files = scripts.write(run.old_failures, reproducers, by_default=is_for_people and not merge)
    if files is None:
        run = replace(run, problems=[*run.problems, scripts.NOT_WRITTEN])
    audit = Audit.of(run)
    if is_for_people:
        text = render_text(audit, scripts.commands(files, choices, is_installed=audit.is_installed))
    elif output_format == "junit":
        terminal.show_in_log(render_text(audit, {}))
        text = render_audit(run)
    else:
        text = audit_to_json(run) if output_format == "json" else render_markdown(audit)
    click.echo(text, nl=False)
    sys.exit(run.exit_status)


def _run(is_for_people: bool, shard: tuple[int, int], **choices: Any) -> Validation:
    from reviewer.validation.audit import Scope, audit
    from reviewer.validation.options import Options
    from reviewer.validation.report import Shard, Validation

    scope = Scope(*map(choices.pop, ("operators", "ir", "cases", "tests")))
    try:
        with terminal.status_line() as say:
            return audit(scope, Options(**choices, shard=Shard(*shard)), say)
    except KeyboardInterrupt:
        click.echo("Stopped. The same command goes on from here.", err=True)
        raise
    except (ReviewerError, OSError) as error:
        if is_for_people:
            raise
        return Validation([], problems=[terminal.as_problem(error)])
