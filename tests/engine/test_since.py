from collections import Counter

import pytest
from workspace import Workspace

from reviewer.engine import checker


def converter(*statements, name="convert"):
    body = "".join(f"    {each}\n" for each in statements)
    return f"import tvm\ndef {name}(x, y):\n{body}    return tvm.relay.add(x, y)\n"


OLD = converter("print(x)")


def new_findings(workspace, revision="HEAD", *paths):
    return [f"{f['path']}:{f['line']}" for f in workspace.findings("--since", revision, *paths)]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        pytest.param({}, [], id="unchanged"),
        pytest.param({"a.py": converter("print(x)", "print(y)")}, ["a.py:4"], id="added"),
        pytest.param({"a.py": converter("print(y)")}, ["a.py:3"], id="changed"),
        pytest.param({"a.py": converter("x += 1", "print( x, )  # x")}, [], id="reformatted"),
        pytest.param({"a.py": converter(), "b.py": OLD}, [], id="moved to another file"),
        pytest.param({"b.py": OLD}, ["b.py:3"], id="copied to an untracked file"),
        pytest.param({"b.py": OLD, ".gitignore": "b.py"}, [], id="ignored by git"),
        pytest.param({"a.py": converter("print(x)", name="f")}, ["a.py:3"], id="another function"),
    ],
)
def test_only_new_findings_are_reported(workspace, files, expected):
    workspace.commit({"a.py": OLD})
    workspace.write(files)
    assert new_findings(workspace) == expected


@pytest.mark.parametrize("paths", [[], ["pkg"]])
def test_a_moved_file_is_not_new(workspace, paths):
    base = workspace.commit({"a.py": OLD, "pkg/__init__.py": ""})
    workspace.git("mv", "a.py", "pkg/é b.py")
    workspace.commit()
    assert new_findings(workspace, base, *paths) == []


def test_a_finding_has_not_left_a_file_that_is_merely_broken(workspace):
    workspace.commit({"a.py": OLD})
    workspace.write({"a.py": OLD + "(", "b.py": OLD})
    assert new_findings(workspace, "HEAD", "b.py") == ["b.py:3"]


@pytest.mark.parametrize("place", [0, 4])
def test_of_two_alike_the_added_one_is_reported_and_fixed(workspace, place):
    old = ["x += 1", "print(x)", "x += 2", "x += 3"]
    workspace.commit({"a.py": converter(*old)})
    workspace.write({"a.py": converter(*old[:place], "print(x)", *old[place:])})
    assert new_findings(workspace) == [f"a.py:{place + 3}"]
    assert workspace.fix("--since", "HEAD").exit_code == 0
    assert workspace.read("a.py") == converter(*old)


@pytest.mark.parametrize(
    "base",
    [converter("if verbose: print(x)"), converter("print(x)  # reviewer: ignore[debug-print]")],
)
def test_deleting_what_excused_a_finding_makes_it_new(workspace, base):
    workspace.commit({"a.py": base})
    workspace.write({"a.py": OLD})
    assert new_findings(workspace) == ["a.py:3"]


@pytest.mark.parametrize("named", ["gen/g.py", "gen"])
@pytest.mark.parametrize("tracked", [{}, {"gen/keep.py": ""}])
def test_a_named_file_that_git_ignores_is_all_new(workspace, named, tracked):
    workspace.commit(tracked)
    workspace.commit({".gitignore": "gen/\n"})
    workspace.write({"gen/g.py": converter("print(x)", "print(y)")})
    assert new_findings(workspace, "HEAD", named) == ["gen/g.py:3", "gen/g.py:4"]
    workspace.fix("--since", "HEAD", named)
    assert workspace.read("gen/g.py") == converter()


def test_a_tracked_file_that_matches_gitignore_is_compared(workspace):
    workspace.commit({"gen/g.py": OLD})
    workspace.commit({".gitignore": "gen/\n"})
    workspace.write({"gen/g.py": converter("print(x)", "print(y)")})
    assert new_findings(workspace) == ["gen/g.py:4"]


def test_a_submodule_is_no_part_of_the_change_unless_it_is_named(workspace):
    Workspace(workspace.root / "vendor").write({"v.py": OLD})
    Workspace(workspace.root / "vendor").commit()
    workspace.commit({"a.py": ""})
    assert workspace.run("check", "--since", "HEAD").stdout == "No findings in 1 file.\n"
    assert new_findings(workspace, "HEAD", "vendor/v.py") == ["vendor/v.py:3"]


def test_a_named_link_is_compared_with_what_it_leads_to(workspace):
    (workspace.root / "link.py").symlink_to("a.py")
    workspace.commit({"a.py": OLD})
    workspace.write({"a.py": converter("print(x)", "print(y)")})
    assert new_findings(workspace, "HEAD", "link.py") == ["link.py:4"]


def test_before_the_first_commit_everything_is_new(workspace):
    workspace.git("init", "--quiet")
    workspace.write({"a.py": OLD})
    assert new_findings(workspace) == ["a.py:3"]


def test_a_copy_added_to_a_renamed_file_is_told_from_the_one_that_moved(workspace):
    workspace.commit({"a.py": converter("x += 1", "x += 2", "print(x)")})
    workspace.git("mv", "a.py", "b.py")
    workspace.write({"b.py": converter("print(x)", "x += 1", "x += 2", "print(x)")})
    assert new_findings(workspace) == ["b.py:3"]


def test_an_unused_suppression_is_compared_like_any_finding(workspace):
    idle = "x += {}  # reviewer: ignore[debug-print]".format
    used = "print(x)  # reviewer: ignore[debug-print]"
    workspace.commit({"a.py": converter(used, idle(1))})
    workspace.write({"a.py": converter(used, idle(1), idle(2), "print(y)")})
    new = workspace.findings("--since", "HEAD")
    assert [each["rule"] for each in new] == ["unused-suppression", "debug-print"]
    assert new == workspace.findings()[1:]


def test_only_the_rules_with_findings_run_again(workspace, monkeypatch):
    workspace.commit({"a.py": converter("print(x)", "x += 1"), "b.py": converter()})
    workspace.write({"a.py": converter("print(y)"), "b.py": converter("x += 1")})
    runs, run_rule = Counter(), checker._run_rule

    def counting(rule, module, *rest):
        runs[rule.name, module.path.name] += 1
        return run_rule(rule, module, *rest)

    monkeypatch.setattr(checker, "_run_rule", counting)
    assert new_findings(workspace, "HEAD", "--no-cache") == ["a.py:3"]
    # The head, the base, and the head's fixes; b.py's base is where a finding may have come from.
    again = {("debug-print", "a.py"): 3, ("debug-print", "b.py"): 2}
    assert {key: count for key, count in runs.items() if count > 1} == again


def test_what_git_tells_a_hook_does_not_mislead_it_in_a_subfolder(workspace, monkeypatch):
    workspace.commit({"sub/reviewer.toml": "", "sub/a.py": OLD})
    workspace.write({"sub/a.py": converter("print(x)", "print(y)")})
    monkeypatch.setenv("GIT_DIR", str(workspace.root / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/index")
    result = workspace.run("check", "--since", "HEAD", "--output-format", "concise", cwd="sub")
    assert [line.split()[0] for line in result.stdout.splitlines()] == ["a.py:4:5:"]


def test_the_comparison_is_with_the_merge_base(workspace):
    fork = workspace.commit({"a.py": OLD})
    workspace.commit({"a.py": converter("print(y)")})
    workspace.git("switch", "--quiet", "--create", "topic", fork)
    workspace.commit({"a.py": converter("print(x)", "print(y)")})
    assert new_findings(workspace, "main") == ["a.py:4"]


def test_a_project_below_the_top_of_its_repository(workspace):
    workspace.commit({"sub/reviewer.toml": "", "sub/a.py": OLD})
    workspace.write({"sub/a.py": converter("print(x)", "print(y)")})
    result = workspace.run("check", "--since", "HEAD", "--output-format", "concise", cwd="sub")
    assert [line.split()[0] for line in result.stdout.splitlines()] == ["a.py:4:5:"]


@pytest.mark.parametrize("revision", ["absent", "--all", "", "HEAD:a.py"])
def test_a_bad_revision_is_an_error(workspace, revision):
    workspace.commit({"a.py": OLD})
    result = workspace.run("check", f"--since={revision}")
    assert (result.exit_code, result.stderr) == (2, f"error: `{revision}` is not a commit here\n")


def test_it_needs_a_repository(workspace):
    result = workspace.run("check", "--since", "HEAD")
    assert result.exit_code == 2
    assert "git rev-parse failed" in result.stderr


def test_the_fingerprint_recipe_never_changes(workspace):
    """Posted comments hold fingerprints, so a new recipe would post them all again."""
    workspace.write({"a.py": OLD})
    assert [each["fingerprint"] for each in workspace.findings()] == ["96736055bc7802b6"]


def test_what_a_linked_folder_gains_was_not_there_before(workspace):
    (workspace.root / "tests").mkdir()
    (workspace.root / "lib").symlink_to("one")
    user = "from lib.extra import *\ndef test_it(size):\n    assert size\n"
    workspace.commit({"one/__init__.py": "", "two/extra.py": "", "tests/test_a.py": user})
    assert workspace.findings() == []
    workspace.write({"one/extra.py": ""})
    assert new_findings(workspace) == ["tests/test_a.py:2"]
    (workspace.root / "one/extra.py").unlink()
    (workspace.root / "lib").unlink()
    (workspace.root / "lib").symlink_to("two")
    assert new_findings(workspace) == ["tests/test_a.py:2"]
