"""Options that several commands share."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import click

Command = Callable[..., None]


def _split(ctx: click.Context, option: click.Parameter, values: Sequence[str]) -> list[str] | None:
    return [name for value in values for name in value.replace(",", " ").split()] or None


def _shard(ctx: click.Context, option: click.Parameter, value: str) -> tuple[int, int]:
    found = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", value)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise click.BadParameter(f"{value!r} is not I/N with I from 1 to N, such as 2/4")
    return int(found[1]), int(found[2])


def _sizes(
    ctx: click.Context, option: click.Parameter, values: Sequence[str]
) -> tuple[tuple[str, int], ...]:
    found = {each: re.fullmatch(r"(.+)=([0-9]{1,9})", each) for each in values}
    for text in (text for text, each in found.items() if not each):
        raise click.BadParameter(f"{text!r} is not NAME=SIZE, such as batch=4")
    return tuple((each[1], int(each[2])) for each in found.values() if each)


paths = click.argument("paths", nargs=-1, metavar="[PATH]...")
select = click.option(
    "--select",
    metavar="RULES",
    multiple=True,
    callback=_split,
    help="Run only these rules, separated by commas. ALL includes those that are off by default.",
)
ignore = click.option(
    "--ignore", metavar="RULES", multiple=True, callback=_split, help="Leave out these rules."
)
since = click.option(
    "--since", metavar="REV", help="Only findings that are new since the merge base with REV."
)
pre_commit = click.option(
    "--pre-commit",
    "only_new",
    is_flag=True,
    help="For a hook: only findings that the commit, or pre-commit's --from-ref range, adds.",
)
# Only the entries of .pre-commit-hooks.yaml pass this, and that file says why.
hook = click.option("--hook", "is_hook", is_flag=True, hidden=True)
no_baseline = click.option(
    "--no-baseline", is_flag=True, help="Include the findings that the baseline accepts."
)
no_cache = click.option("--no-cache", is_flag=True, help="Neither read nor write cached results.")
fail_on = click.option(
    "--fail-on",
    type=click.Choice(["warning", "error", "never"]),
    default="warning",
    show_default=True,
    help="The lowest severity that makes the exit status 1.",
)
python = click.option(
    "--python",
    metavar="EXE",
    default=sys.executable,
    help="The interpreter that has TVM and PyTorch.  [default: this one]",
)
frontend = click.option(
    "--frontend",
    metavar="DIR",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="The frontend package, if it is not where TVM keeps it.",
)
jobs = click.option(
    "--jobs",
    metavar="N",
    type=click.IntRange(min=1),
    help="How many to work on at once.  [default: one a core, within memory]",
)
timeout = click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.FloatRange(min=0, min_open=True),
    default=1800,
    show_default=True,
    help="The longest that one stage of one model may take.",
)
shard = click.option(
    "--shard", metavar="I/N", default="1/1", callback=_shard, help="Do only part I of N."
)
merge = click.option(
    "--merge",
    metavar="PATH",
    multiple=True,
    help="Run nothing, and merge the JSON reports in this file or folder. May be repeated.",
)
report_format = click.option(
    "--output-format",
    type=click.Choice(["full", "json", "markdown", "junit"]),
    default="full",
    show_default=True,
)


def routes(default: str) -> Callable[[Command], Command]:
    return click.option(
        "--route",
        "routes",
        type=click.Choice(["torch", "onnx", "fx", "tflite"]),
        multiple=True,
        help=f"The importer to use.  [default: {default}]",
    )


def reproducers(help_text: str) -> Callable[[Command], Command]:
    folder = click.Path(file_okay=False, path_type=Path)
    return click.option("--reproducers", metavar="DIR", type=folder, help=help_text)


_TARGET = [
    click.option(
        "--target",
        type=click.Choice(["auto", "cuda", "llvm"]),
        default="auto",
        show_default=True,
        help="auto is cuda if there is a GPU. Without one, cuda compiles and checks on the CPU.",
    ),
    click.option(
        "--arch",
        "architecture",
        metavar="SM",
        help="What to compile CUDA for.  [default: the GPU that is there, or else sm_90]",
    ),
    click.option("--require-gpu", is_flag=True, help="Fail unless cases run on a GPU."),
]
_MODEL_INPUTS = [
    click.option(
        "--inputs",
        metavar="FILE.npz",
        type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
        help="Arrays for your own model's inputs, by name.  [default: random, or its examples]",
    ),
    click.option(
        "--dim",
        "sizes",
        metavar="NAME=SIZE",
        multiple=True,
        callback=_sizes,
        help="The size to run an unknown dimension of your own model at. May be repeated.",
    ),
]
_VALIDATION = [
    click.option(
        "--model",
        "models",
        metavar="NAME",
        multiple=True,
        help="changed, tests, a built-in model or group, an .onnx, .pt2 or .tflite file, or"
        " file.py:function. May be repeated.",
    ),
    *_MODEL_INPUTS,
    *_TARGET,
    python,
    routes("those that changed"),
    frontend,
    timeout,
    click.option(
        "--budget",
        metavar="CASES",
        type=click.IntRange(min=1),
        default=200,
        show_default=True,
        help="How many generated cases to compile for each importer.",
    ),
    jobs,
]


def validation(command: Command) -> Command:
    """Add the validation options, named as the fields of `validation.options.Options`."""
    return _with_options(command, _VALIDATION)


def target(command: Command) -> Command:
    return _with_options(command, _TARGET)


def model_inputs(command: Command) -> Command:
    return _with_options(command, _MODEL_INPUTS)


def _with_options(command: Command, listed: Sequence[Callable[[Command], Command]]) -> Command:
    for option in reversed(listed):
        command = option(command)
    return command


def forbid(names: Collection[str], reason: str) -> None:
    """Raise a usage error if any of these parameters was given, rather than ignore it."""
    context = click.get_current_context()
    for each in context.command.params:
        source = context.get_parameter_source(each.name or "")
        if each.name in names and source is click.core.ParameterSource.COMMANDLINE:
            raise click.UsageError(f"{each.opts[0]} {reason}")
