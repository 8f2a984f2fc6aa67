"""`fix` with rules that span files, get in each other's way, or are wrong."""

import pytest

pytestmark = pytest.mark.usefixtures("vendor_pack")

SHARE = b"share('helper = 1')\n"


def fix(workspace, files, *arguments):
    workspace.write(files)
    return workspace.spawn("fix", *arguments, timeout=120)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        pytest.param(b"older()\n", b"new()\n", id="one fix leads to another"),
        pytest.param(b"old(old())\n", b"new()\n", id="overlapping"),
        pytest.param(b"x\nwrap()\r\nwrap()", b"x\nnew(\r\n)\r\nnew(\r\n)", id="line breaks"),
        pytest.param(b"# coding: l1\naccent()", b"# coding: l1\nnew('\xe9')", id="encoding"),
        pytest.param(b"import a, b\nold(a)\n", b"import b\nnew()\n", id="import left unused"),
    ],
)
def test_fixes(workspace, before, after):
    result = fix(workspace, {"a.py": before})
    assert (result.returncode, workspace.snapshot()) == (0, {"a.py": after})


def test_an_unsafe_fix_must_be_asked_for(workspace):
    result = fix(workspace, {"a.py": "risky()\n"})
    assert (result.returncode, workspace.read("a.py")) == (1, "risky()\n")
    assert "unsafe fix: Rewrite. It may differ." in result.stdout
    assert "1 fixable with `reviewer fix --unsafe-fixes`." in result.stdout
    result = fix(workspace, {}, "--unsafe-fixes")
    assert (result.returncode, workspace.read("a.py")) == (0, "new()\n")


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("\ngarble()\n", "the `garble` fix on line 2 was not applied: syntax error"),
        ("# coding: ascii\naccent()\n", "the `accent` fix on line 2 was not applied: the edit"),
        ("fumble()\n", "the rule `fumble` crashed: ZeroDivisionError"),
        ("share('(')\n", "the `share` fix on line 1 was not applied: syntax error"),
    ],
)
def test_a_bad_fix_is_left_out_and_the_others_are_made(workspace, code, cause):
    result = fix(workspace, {"a.py": f"{code}old()\n".encode()})
    assert (result.returncode, workspace.snapshot()) == (2, {"a.py": f"{code}new()\n".encode()})
    assert result.stderr.startswith(f"error: a.py: {cause}")
    assert result.stderr.count("\n") == 1


@pytest.mark.parametrize("name", ["ping", "grow", "double"])
def test_endless_fixes_leave_their_file_alone(workspace, name):
    files = {"a.py": f"{name}()\n", "b.py": "older()\n", "c.py": SHARE}
    result = fix(workspace, files)
    assert result.returncode == 2
    assert "a.py: it was left alone: the fixes of " in result.stderr
    assert workspace.snapshot() == {
        "a.py": f"{name}()\n".encode(),
        "b.py": b"new()\n",
        "c.py": b"shared()\n",
        "common.py": b"helper = 1\n",
    }
    assert "Fixed 3 findings, changing 3 files; 1 left." in result.stdout


def test_endless_fixes_take_the_files_that_go_with_theirs(workspace):
    files = {"a.py": SHARE, "common.py": b"ping()\n"}
    result = fix(workspace, files)
    assert (result.returncode, workspace.snapshot()) == (2, files)


def test_many_fixes_that_each_need_a_pass_are_not_endless(workspace):
    result = fix(workspace, {"a.py": "".join(f"share('v{n:02} = 1')\n" for n in range(60))})
    assert (result.returncode, workspace.read("a.py")) == (0, "shared()\n" * 60)
    assert len(set(workspace.read("common.py").splitlines())) == 60


def test_a_fix_that_changes_nothing_is_not_counted(workspace):
    result = fix(workspace, {"a.py": "idle()\nold()\n"})
    assert "Fixed 1 finding, changing 1 file; 1 left." in result.stdout


def test_a_shared_edit_is_made_once_even_outside_the_named_paths(workspace):
    fix(workspace, {"a.py": SHARE, "b.py": SHARE, "common.py": "old()\n"}, "a.py", "b.py")
    assert workspace.snapshot() == {
        "a.py": b"shared()\n",
        "b.py": b"shared()\n",
        "common.py": b"helper = 1\nold()\n",
    }


def test_git_applies_a_diff_that_creates_a_file(workspace):
    workspace.commit({"a.py": SHARE})
    patch = workspace.root.parent / "fix.patch"
    patch.write_text(fix(workspace, {}, "--diff").stdout)
    workspace.git("apply", str(patch))
    assert workspace.snapshot() == {"a.py": b"shared()\n", "common.py": b"helper = 1\n"}


def test_a_file_saved_meanwhile_is_left_alone(workspace):
    result = fix(workspace, {"a.py": "old()\n", "b.py": "old()\n", "z.py": "meddle('a.py')\n"})
    assert (workspace.read("a.py"), workspace.read("b.py")) == ("saved = 1\n", "new()\n")
    assert result.returncode == 2
    assert "a.py: it changed while it was being fixed" in result.stderr
    assert "Fixed 1 finding, changing 1 file" in result.stdout


@pytest.mark.parametrize("saved", ["a.py", "common.py"])
def test_a_file_saved_meanwhile_stops_the_whole_fix(workspace, saved):
    files = {"a.py": SHARE, "common.py": b"", "z.py": f"meddle('{saved}')\n".encode()}
    result = fix(workspace, files)
    assert (result.returncode, workspace.snapshot()) == (2, {**files, saved: b"saved = 1\n"})


def test_a_read_only_file_stops_the_whole_fix(workspace):
    files = {"a.py": SHARE, "common.py": b""}
    workspace.write(files)
    (workspace.root / "common.py").chmod(0o444)
    assert (fix(workspace, {}).returncode, workspace.snapshot()) == (2, files)


@pytest.mark.parametrize(
    ("others", "reason"),
    [
        ({"common.py": b"(\n"}, "which does not parse"),
        ({"reviewer.toml": b"exclude = ['common.py']"}, "which is excluded"),
    ],
)
def test_a_fix_does_not_reach_into_a_broken_or_excluded_file(workspace, others, reason):
    files = {"a.py": SHARE, **others}
    result = fix(workspace, files, "a.py")
    assert (result.returncode, workspace.snapshot()) == (1, files)
    assert f"no fix: The fix would edit common.py, {reason}" in result.stdout


@pytest.mark.parametrize("arguments", [[], ["link.py"], ["--diff"]], ids=str)
def test_a_link_out_of_the_project_is_checked_but_not_edited(workspace, arguments):
    workspace.write({"../outside.py": "old()\n", "reviewer.toml": ""})
    (workspace.root / "link.py").symlink_to("../outside.py")
    result = fix(workspace, {}, *arguments)
    assert (result.returncode, workspace.read("link.py")) == (2, "old()\n")
    assert f"link.py: it is a link to {workspace.root.parent / 'outside.py'}," in result.stderr
    assert "+new()" not in result.stdout


@pytest.mark.parametrize("target", ["../outside.py", "vendor/x.py"])
def test_a_shared_edit_does_not_follow_a_link_to_a_foreign_file(workspace, target):
    workspace.write({target: b"", "reviewer.toml": "exclude = ['vendor']"})
    (workspace.root / "common.py").symlink_to(target)
    assert fix(workspace, {"a.py": SHARE}, "a.py").returncode == 2
    assert (workspace.read("a.py"), workspace.read(target)) == (SHARE.decode(), "")
