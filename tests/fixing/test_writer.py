import errno
import subprocess
import sys
from pathlib import Path

import pytest

from reviewer.fixing.writer import Change, exclusively, write_together


@pytest.mark.parametrize("failure", [OSError(errno.EIO, "Disk error"), KeyboardInterrupt()])
def test_a_late_failure_undoes_the_earlier_writes(workspace, monkeypatch, failure):
    before = {"edited.py": b"old", "last.py": b"old"}
    workspace.write(before)
    names = ["created.py", *before]
    changes = [Change(workspace.root / name, before.get(name), b"new") for name in names]
    replace = Path.replace

    def fail_at_last(draft, target):
        if target.name == "last.py":
            raise failure
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", fail_at_last)
    if isinstance(failure, OSError):
        assert write_together(changes) == (changes[-1].path, "it cannot be written: Disk error")
    else:
        with pytest.raises(KeyboardInterrupt):
            write_together(changes)
    assert workspace.snapshot() == before


@pytest.mark.parametrize(
    ("read", "now"), [(b"old", {"a.py": b"theirs"}), (b"old", {}), (None, {"a.py": b"theirs"})]
)
def test_a_file_edited_deleted_or_created_meanwhile_is_left_alone(workspace, read, now):
    workspace.write(now)
    error = write_together([Change(workspace.root / "a.py", read, b"new")])
    assert error.message == "it changed while it was being fixed"
    assert workspace.snapshot() == now


def test_a_file_is_not_written_twice_by_way_of_a_link(workspace):
    workspace.write({"a.py": b"old"})
    (workspace.root / "b.py").symlink_to("a.py")
    changes = [Change(workspace.root / name, b"old", name.encode()) for name in ("a.py", "b.py")]
    assert "two names" in write_together(changes).message
    assert workspace.read("a.py") == "old"


def test_ctrl_c_just_after_a_replacement_undoes_that_one_too(workspace, monkeypatch):
    before = {"helper.py": b"old", "user.py": b"old"}
    workspace.write(before)
    replace = Path.replace

    def interrupted(draft, target):
        replace(draft, target)
        if workspace.read("user.py") == "new":
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_together([Change(workspace.root / name, b"old", b"new") for name in before])
    assert workspace.snapshot() == before


def test_undoing_spares_a_file_saved_since_and_what_it_may_rely_on(workspace, monkeypatch):
    names = ["helper.py", "saved.py", "last.py"]
    workspace.write(dict.fromkeys(names, b"old"))
    replace = Path.replace

    def fail_at_last(draft, target):
        if target.name == "last.py":
            workspace.write({"saved.py": b"theirs"})
            raise OSError(errno.EIO, "Disk error")
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", fail_at_last)
    write_together([Change(workspace.root / name, b"old", b"new") for name in names])
    assert workspace.snapshot() == {"helper.py": b"new", "saved.py": b"theirs", "last.py": b"old"}


def test_the_drafts_of_a_killed_run_are_removed_by_the_next(workspace):
    files = {"a.py": b"old", ".reviewer-notes.tmp": b"mine"}
    workspace.write(files)
    dying = (
        "import os, pathlib; from reviewer.fixing.writer import *;"
        "os.fsync = os._exit; write_together([Change(pathlib.Path('a.py'), b'old', b'new')])"
    )
    subprocess.run([sys.executable, "-c", dying], cwd=workspace.root)
    workspace.run("fix", "--diff")
    assert len(workspace.snapshot()) == 3
    workspace.run("fix")
    assert workspace.snapshot() == files


def would_wait(folder):
    """Whether a `fix` of `folder` would, as the lock is not free."""
    pytest.importorskip("fcntl")
    try:
        with exclusively(folder, on_wait=sys.exit):
            return False
    except SystemExit:
        return True


def test_a_run_waits_for_one_in_above_or_below_its_folder(workspace):
    workspace.write({"a/b/x.py": b"", "c/x.py": b""})
    with exclusively(workspace.root / "a"):
        waits = [would_wait(workspace.root / name) for name in (".", "a", "a/b", "c")]
    assert waits == [True, True, True, False]


def test_a_run_says_that_it_waits_and_then_goes_on(workspace):
    pytest.importorskip("fcntl")
    workspace.write({"pyproject.toml": b"", "a.py": b"def f(x):\n    print(x)\n    return x\n"})
    before = workspace.snapshot()
    command = [sys.executable, "-m", "reviewer", "fix", "--unsafe-fixes"]
    with exclusively(workspace.root):
        run = subprocess.Popen(command, cwd=workspace.root, stderr=subprocess.PIPE, text=True)
        assert run.stderr.readline().startswith("Waiting for another `reviewer fix`")
        assert workspace.snapshot() == before
    assert (run.communicate()[1], run.returncode) == ("", 0)
    assert "print" not in (workspace.root / "a.py").read_text()


def test_a_worker_that_outlives_its_run_holds_no_lock(workspace):
    orphaning = (
        "import os, pathlib; from reviewer.fixing.writer import exclusively\n"
        "with exclusively(pathlib.Path.cwd()):\n"
        "    if not os.fork(): print(flush=True); os.read(0, 1)\n"
        "    os._exit(0)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", orphaning], cwd=workspace.root, **pipes) as run:
        assert (run.stdout.readline(), run.wait()) == (b"\n", 0)
        assert not would_wait(workspace.root)
