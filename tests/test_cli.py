"""The command as a process: terminals, pipes, exit statuses and workers."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from workspace import COMMAND

from reviewer.engine import runner

CODE = "import tvm\ndef convert(x):\n    print(x)\n    return tvm.relay.abs(x)\n"
COLOUR = "\x1b["


def on_terminal(workspace, command, stream="stdout"):
    """What `command` writes to `stream`, when only that is a terminal."""
    ours, theirs = pytest.importorskip("pty").openpty()
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, stream: theirs}
    environment = {**os.environ, "TERM": "xterm"}
    output = b""
    with subprocess.Popen(command, cwd=workspace.root, env=environment, **streams):
        os.close(theirs)
        with suppress(OSError):  # Linux ends a terminal's output with EIO.
            while chunk := os.read(ours, 4096):
                output += chunk
    os.close(ours)
    return output.decode()


@pytest.mark.parametrize("arguments", [["check"], ["fix", "--diff"], ["rule", "debug-print"]])
def test_colour_is_only_for_a_terminal_that_wants_it(workspace, monkeypatch, arguments):
    workspace.write({"a.py": CODE})
    plain = workspace.spawn(*arguments).stdout
    assert "print" in plain
    assert COLOUR not in plain
    assert COLOUR in on_terminal(workspace, [*COMMAND, *arguments])
    monkeypatch.setenv("NO_COLOR", "1")
    assert on_terminal(workspace, [*COMMAND, *arguments]).replace("\r\n", "\n") == plain


def test_a_saved_patch_never_has_colour(workspace, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    workspace.write({"a.py": CODE})
    assert workspace.spawn("fix", "--diff").stdout.startswith("--- a/a.py\n+++ b/a.py\n")


def test_a_long_run_shows_progress_only_on_a_terminal(workspace):
    workspace.write({"a.py": CODE})
    impatient = "from reviewer.cli import main, terminal; terminal._QUIET_SECONDS = -1; main()"
    command = [sys.executable, "-c", impatient, "check"]
    assert "Checking" in on_terminal(workspace, command, "stderr")
    assert subprocess.run(command, cwd=workspace.root, capture_output=True).stderr == b""


@pytest.mark.parametrize("force_colour", ["", "1"])
@pytest.mark.parametrize("arguments", [["check"], ["fix", "--diff"]])
def test_a_closed_pipe_ends_the_run_quietly(workspace, monkeypatch, arguments, force_colour):
    monkeypatch.setenv("FORCE_COLOR", force_colour)
    workspace.write({"a.py": CODE})
    reader, writer = os.pipe()
    os.close(reader)
    result = workspace.spawn(
        *arguments, capture_output=False, stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert result.returncode == 2
    assert result.stderr == ""


def test_output_survives_a_narrow_encoding(workspace, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    workspace.write({"a.py": CODE.replace("print(x)", "print(x)  # 日")})
    result = workspace.spawn("check", errors="replace")
    assert (result.returncode, result.stderr) == (1, "")
    assert "# \\u65e5" in result.stdout


@pytest.mark.parametrize("command", ["check", "fix"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"x = 1\ndef (\n", "syntax error on line 2"),
        (b"x = 1\n<<<<<<< HEAD\n", "line 2 starts an unresolved merge conflict"),
        (b"x = 1\n# caf\xe9\n", "line 2 is not valid utf-8"),
        (b"# coding: absent\n", "its encoding declaration is wrong"),
        (b"# coding: rot13\n", "its encoding declaration is wrong"),
        ("x = 1".encode("utf-16"), "it is saved as UTF-16"),
        (b"\0", "it is a binary file"),
        pytest.param(b"x = " + b"-" * 100_000 + b"1", "it is nested too deeply", id="deep"),
        (lambda path: path.symlink_to("absent.py"), "it cannot be read: No such file"),
        (lambda path: path.symlink_to(path.name), "it cannot be read: Too many levels"),
        (lambda path: os.mkfifo(path), "it cannot be read: Not a regular file"),
    ],
)
def test_a_bad_file_is_reported_and_the_others_still_run(workspace, command, content, cause):
    workspace.write({"b.py": CODE})
    if callable(content):
        content(workspace.root / "a.py")
    else:
        workspace.write({"a.py": content})
    result = workspace.run(command)
    assert result.exit_code == 2
    assert result.stderr.startswith(f"error: a.py: {cause}")
    assert {"check": "b.py:3:5", "fix": "Fixed 1 finding"}[command] in result.stdout


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("check absent", "absent: it cannot be read: No such file"),
        ("check --select debug", "--select: there is no rule `debug`; did you mean `debug-print`?"),
        ("fix --ignore debugprint", "--ignore: there is no rule `debugprint`"),
        ("check --ignore ALL", "no rule is selected"),
        ("check --statistics --output-format json", "--statistics does not go with"),
        ("check -", "give `--stdin-filename PATH -`"),
        ("check --stdin-filename a.py b.py", "and no other path"),
        ("check --stdin-filename . -", "is a directory"),
        ("check --pre-commit --since HEAD", "--since does not go with --pre-commit"),
        ("fix --pre-commit --since HEAD", "--since does not go with --pre-commit"),
        ("rule debugprint", "did you mean `debug-print`?"),
    ],
)
def test_a_mistaken_command_is_explained(workspace, arguments, complaint):
    result = workspace.run(*arguments.split())
    assert result.exit_code == 2
    assert complaint in result.stderr


@pytest.mark.parametrize(
    "command", ["check --output-format json", "check --since HEAD", "fix --diff"]
)
def test_several_processes_give_what_one_does(workspace, monkeypatch, command):
    workspace.commit({f"m{n}.py": CODE for n in range(20)})
    workspace.write({"broken.py": b"\0", "new.py": CODE})
    alone = workspace.run(*command.split())
    monkeypatch.setattr(runner, "_FILES_PER_PROCESS", 5)
    monkeypatch.setattr(runner, "_usable_cores", lambda: 2)
    together = workspace.run(*command.split())
    assert "new.py" in alone.stdout
    assert (together.exit_code, together.stdout, together.stderr) == (2, alone.stdout, alone.stderr)


def test_checking_runs_nothing_and_imports_nothing_heavy(workspace):
    workspace.write({"a.py": f"open('ran', 'w')\n{CODE}"})
    probe = (
        "import atexit, json, sys; from reviewer.cli import main;"
        "atexit.register(lambda: print(json.dumps(list(sys.modules)))); main()"
    )
    command = [sys.executable, "-c", probe, "check"]
    result = subprocess.run(command, cwd=workspace.root, capture_output=True, text=True)
    *findings, modules = result.stdout.splitlines()
    assert "debug-print" in findings[0]
    heavy = {"github", "libcst", "rich", "tvm"}
    assert not heavy & set(json.loads(modules))
    assert list(workspace.snapshot()) == ["a.py"]


@pytest.mark.parametrize(
    ("fail_on", "statuses"), [("warning", [1, 1, 2]), ("error", [0, 1, 2]), ("never", [0, 0, 2])]
)
def test_fail_on_sets_the_status_and_hides_nothing(workspace, fail_on, statuses):
    files = {"warns.py": CODE, "test_errs.py": "def test_a(absent): ...\n", "broken.py": "("}
    workspace.write(files)
    results = [workspace.run("check", "--fail-on", fail_on, name) for name in files]
    assert [each.exit_code for each in results] == statuses
    assert [each.output for each in results] == [workspace.run("check", n).output for n in files]


def from_stdin(workspace, name, content, *arguments):
    return workspace.spawn("check", *arguments, "--stdin-filename", name, "-", input=content)


@pytest.mark.parametrize("name", ["a.py", "new/folder/b.py"])
def test_standard_input_is_checked_as_the_file_would_be(workspace, name):
    workspace.write({"a.py": "", "reviewer.toml": ""})
    before = workspace.snapshot()
    content = "\ufeff" + CODE.replace("\n", "\r\n")
    piped = from_stdin(workspace, name, content)
    assert workspace.snapshot() == before
    workspace.write({name: content.encode()})
    assert (piped.returncode, piped.stdout) == (1, workspace.run("check", name).stdout)


def test_settings_the_baseline_and_since_apply_to_standard_input(workspace):
    workspace.commit({"a.py": CODE, "reviewer.toml": "exclude = ['gen']"})
    workspace.run("baseline")
    more = CODE.replace("print(x)", "print(x)\n    print(x, x)")
    assert "1 finding in 1 file" in from_stdin(workspace, "a.py", more).stdout
    assert "2 findings" in from_stdin(workspace, "b.py", more, "--since", "HEAD").stdout
    assert "`exclude` in reviewer.toml" in from_stdin(workspace, "gen/a.py", more).stdout


@pytest.mark.parametrize(
    ("content", "complaint"),
    [("def (", "a.py: syntax error on line 1"), ("#" * 6_000_001, "larger than the limit of 6 MB")],
    ids=["broken", "huge"],
)
def test_bad_standard_input_is_an_error(workspace, content, complaint):
    result = from_stdin(workspace, "a.py", content)
    assert result.returncode == 2
    assert complaint in result.stderr


@pytest.mark.parametrize("command", ["check", "fix", "baseline"])
@pytest.mark.parametrize("flags", [[], ["--no-cache"]])
def test_the_cache_is_used_unless_it_is_refused(workspace, command, flags):
    workspace.write({"a.py": CODE})
    workspace.run(command, *flags)
    assert any(Path(os.environ["REVIEWER_CACHE_DIR"]).iterdir()) == (not flags)
