"""The command line: one module for each command, which parses options and prints results.

Each command imports what it needs when it runs, to keep `--help` fast.
"""

from __future__ import annotations

import io
import os
import sys
from typing import Any

import click

from reviewer import __version__
from reviewer.cli import terminal
from reviewer.cli.baseline import baseline
from reviewer.cli.check import check
from reviewer.cli.fix import fix
from reviewer.cli.pr import pr
from reviewer.cli.probe import probe
from reviewer.cli.reproduce import reproduce
from reviewer.cli.rule import rule
from reviewer.cli.server import server
from reviewer.cli.validate import validate
from reviewer.errors import ReviewerError


class _Commands(click.Group):
    """Exit status 1 means findings, so every failure must exit with a different status."""

    def main(self, *args: Any, **options: Any) -> Any:
        if sys.stdout is None:  # It was closed, as by `>&-`.
            sys.stdout = open(os.devnull, "w")  # noqa: PTH123, SIM115
        try:
            return super().main(*args, **options)
        except OSError:  # Writing `--version` or an error message failed.
            os._exit(2)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ReviewerError as error:
            terminal.show_error(str(error))
            ctx.exit(2)
        except MemoryError:
            terminal.show_error("memory ran out")
            ctx.exit(2)
        except KeyboardInterrupt:
            ctx.exit(130)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except OSError as error:
            _discard_unwritable_output()
            if not isinstance(
                error, BrokenPipeError
            ):  # A closed pipe, as with `| head`, is normal.
                terminal.show_error(str(error))
            ctx.exit(2)
        except Exception:
            sys.excepthook(*sys.exc_info())
            click.echo("error: this is a bug in reviewer; please report it", err=True)
            ctx.exit(2)


def _discard_unwritable_output() -> None:
    """Python flushes stdout again as it exits, and would complain and change the exit status."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.group(
    cls=_Commands,
    commands=[baseline, check, fix, pr, probe, reproduce, rule, server, validate],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="reviewer", message="%(prog)s %(version)s")
def main() -> None:
    """Find and fix defects in Apache TVM's model frontends.

    The exit status is 0 when there is nothing to report, 1 when findings remain, and 2 when the
    command could not do its job.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
