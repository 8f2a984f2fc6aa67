import json
import os
import random
import subprocess

import pytest

FILE = "reviewer-baseline.txt"


def converter(*statements, name="convert"):
    body = "".join(f"    {each}\n" for each in statements)
    return f"import tvm\ndef {name}(x, y):\n{body}    return tvm.relay.add(x, y)\n"


OLD = converter("print(x)")
OTHER = converter("print(y)", name="other")
IDLE = "x = 1  # reviewer: ignore[debug-print]\n"
ENTRY = "a.py debug-print 96736055bc7802b6 1"


def reported(workspace, *arguments):
    return [f"{each['path']}:{each['line']}" for each in workspace.findings(*arguments)]


def entries(workspace):
    """The path, the rule and the number of copies of each."""
    lines = workspace.read(FILE).partition("version 1\n")[2].splitlines()
    return [(path, rule, int(n)) for path, rule, _, n in map(str.split, filter(None, lines))]


def paths(workspace):
    return [path for path, _, _ in entries(workspace)]


def accept(workspace, files, *arguments):
    workspace.write(files)
    result = workspace.run("baseline", *arguments)
    assert result.exit_code == 0, result.output
    return result.stdout


def move(workspace, old, new):
    (workspace.root / new).parent.mkdir(exist_ok=True)
    (workspace.root / old).rename(workspace.root / new)


def test_accepted_findings_are_passed_over_and_counted(workspace):
    said = accept(workspace, {"b.py": converter("print(x)", "print(x)"), "a.py": OLD})
    assert said == f"{FILE} accepts 3 findings: 3 added, 0 dropped.\n"
    assert workspace.read(FILE).endswith(
        f"\nversion 1\n\n{ENTRY}\n\nb.py debug-print 96736055bc7802b6 2\n"
    )
    result = workspace.run("check")
    assert result.exit_code == 0
    assert result.stdout == "No findings in 2 files. Passed over 3 in the baseline.\n"
    assert json.loads(workspace.run("check", "--output-format", "json").stdout)["baselined"] == 3
    assert reported(workspace, "--no-baseline") == ["a.py:3", "b.py:3", "b.py:4"]


def test_a_new_finding_is_reported_as_without_a_baseline(workspace):
    accept(workspace, {"a.py": OLD})
    workspace.write({"a.py": converter("x += 1", "print( x, )", "print(y)")})
    assert workspace.findings() == workspace.findings("--no-baseline")[1:]


def test_fix_leaves_accepted_findings_alone(workspace):
    accept(workspace, {"a.py": OLD})
    workspace.write({"a.py": converter("print(y)", "print(x)")})
    result = workspace.fix()
    assert (result.exit_code, workspace.read("a.py")) == (0, OLD)
    assert result.stdout.endswith("none left. Passed over 1 in the baseline.\n")
    workspace.fix("--no-baseline")
    assert workspace.read("a.py") == converter()


@pytest.mark.parametrize("place", [0, 4])
@pytest.mark.parametrize("state", ["baseline uncommitted", "copy uncommitted", "renamed"])
def test_of_two_alike_the_added_one_is_reported_and_fixed(workspace, place, state):
    old, name = ["x += 1", "print(x)", "x += 2", "x += 3"], "a.py"
    workspace.commit({name: converter(*old)})
    accept(workspace, {})
    if state != "baseline uncommitted":
        workspace.commit()
    workspace.write({name: converter(*old[:place], "print(x)", *old[place:])})
    if state == "renamed":
        move(workspace, name, name := "b.py")
        workspace.commit()
    assert reported(workspace) == [f"{name}:{place + 3}"]
    workspace.fix()
    assert workspace.read(name) == converter(*old)


def test_without_git_the_last_copy_is_reported(workspace, monkeypatch):
    monkeypatch.setenv("PATH", str(workspace.root))
    accept(workspace, {"a.py": OLD})
    workspace.write({"a.py": converter("print(x)", "print(x)")})
    assert reported(workspace) == ["a.py:4"]


@pytest.mark.parametrize("named", [[], ["b.py"]])
@pytest.mark.parametrize("left_behind", [None, "from b import *\n"])
def test_an_entry_follows_its_finding_to_another_file(workspace, named, left_behind):
    accept(workspace, {"a.py": OLD})
    move(workspace, "a.py", "b.py")
    workspace.write({"a.py": left_behind} if left_behind else {})
    assert reported(workspace, *named) == []
    workspace.write({"b.py": converter("print(x)", "print(x)")})
    assert reported(workspace, *named) == ["b.py:4"]


@pytest.mark.parametrize("original", [OLD, OLD + "("], ids=["intact", "broken"])
def test_a_copy_in_another_file_is_new(workspace, original):
    accept(workspace, {"z.py": OLD})
    workspace.write({"z.py": original, "b.py": OLD})
    assert reported(workspace, "b.py") == ["b.py:3"]


@pytest.mark.parametrize("named", [[], ["b.py"], ["b.py", "z.py"]])
def test_after_a_committed_rename_a_copy_is_still_new(workspace, named):
    accept(workspace, {"a.py": OLD})
    workspace.commit()
    for old, new in [("a.py", "m.py"), ("m.py", "z.py")]:
        move(workspace, old, new)
        workspace.commit()
    workspace.write({"b.py": OLD})
    assert reported(workspace, "z.py") == []
    assert reported(workspace, *named) == ["b.py:3"]


@pytest.mark.parametrize("place", [0, 4])
def test_with_since_a_new_copy_is_not_excused_in_place_of_the_old(workspace, place):
    old = ["x += 1", "print(x)", "x += 2", "x += 3"]
    accept(workspace, {"a.py": converter(*old)})
    workspace.commit()
    workspace.write({"a.py": converter(*old[:place], "print(x)", *old[place:])})
    assert reported(workspace, "--since", "HEAD") == [f"a.py:{place + 3}"]
    accept(workspace, {})
    assert "Passed over 1 in" in workspace.run("check", "--since", "HEAD").stdout


def test_with_since_an_entry_that_moved_earlier_excuses_no_copy(workspace):
    accept(workspace, {"a.py": OLD})
    workspace.commit({"a.py": "", "z.py": OLD})
    workspace.write({"b.py": OLD})
    assert reported(workspace, "--since", "HEAD", "b.py") == ["b.py:3"]


def test_running_it_again_drops_what_was_mended(workspace):
    files = {"a.py": converter("print(x)", "print(x)"), "b.py": OTHER, "c.py": IDLE, "d.py": IDLE}
    accept(workspace, files)
    (workspace.root / "c.py").unlink()
    changes = {"a.py": OLD, "b.py": "", "reviewer.toml": "exclude = ['d.py']"}
    assert accept(workspace, changes) == f"{FILE} accepts 1 finding: 0 added, 4 dropped.\n"
    assert entries(workspace) == [("a.py", "debug-print", 1)]


def test_with_paths_other_entries_are_left_alone(workspace):
    accept(workspace, {"reviewer.toml": "", "src/a.py": OLD, "b.py": OTHER, "c.py": IDLE})
    (workspace.root / "c.py").unlink()
    accept(workspace, {"src/a.py": "", "b.py": "", "new.py": converter("print(y)")}, "src")
    assert paths(workspace) == ["b.py", "c.py"]
    workspace.write({"src/a.py": OLD})
    assert workspace.run("baseline", cwd="src").stdout.startswith(f"../{FILE} accepts 3 ")
    accept(workspace, {}, "c.py")
    assert paths(workspace) == ["b.py", "src/a.py"]


@pytest.mark.parametrize("choice", ["--select=debug-print", "--ignore=unused-suppression"])
def test_entries_of_rules_that_did_not_run_are_left_alone(workspace, choice):
    accept(workspace, {"a.py": OLD + IDLE})
    accept(workspace, {"a.py": ""}, choice)
    assert entries(workspace) == [("a.py", "unused-suppression", 1)]


def test_the_entries_of_an_ignored_file_outlive_a_search_that_skips_it(workspace):
    accept(workspace, {".gitignore": "gen.py", "gen.py": OLD}, "gen.py")
    accept(workspace, {})
    assert paths(workspace) == ["gen.py"]


@pytest.mark.parametrize("name", ["a.py", "renamed.py"])
def test_a_file_that_does_not_parse_keeps_its_entries(workspace, name):
    accept(workspace, {"a.py": OLD})
    move(workspace, "a.py", name)
    workspace.write({name: OLD + "(", "b.py": OTHER})
    result = workspace.run("baseline")
    assert result.exit_code == 2
    assert result.stderr.startswith(f"error: {name}: syntax error")
    assert paths(workspace) == ["a.py", "b.py"]


@pytest.mark.parametrize(("named", "in_git"), [("lib", False), ("lib", True), ("src", True)])
def test_with_paths_a_renamed_file_has_its_entries_once(workspace, named, in_git):
    accept(workspace, {"src/a.py": OLD, "src/b.py": ""})
    if in_git:
        workspace.commit()
    move(workspace, "src/a.py", "lib/a.py")
    if in_git:
        workspace.commit()
    assert accept(workspace, {}, named).endswith("0 added, 0 dropped.\n")
    assert paths(workspace) == ["lib/a.py"]


def test_any_file_name_is_stored(workspace):
    names = ["a b.py", "#.py", "é\n\t.py", "%41.py", "<<<<<<<.py", os.fsdecode(b"\xff.py")]
    accept(workspace, dict.fromkeys(names, IDLE))
    assert len(paths(workspace)) == len(names)
    assert accept(workspace, {}, "#.py").endswith("0 added, 0 dropped.\n")
    workspace.write({"!.py": IDLE})
    assert reported(workspace) == ["!.py:1"]


def test_it_is_read_as_people_save_it_and_keeps_their_header(workspace):
    saved = f"\ufeff# Licence\r\nversion 1\r\n{ENTRY}  ".encode()
    workspace.write({"a.py": OLD, FILE: saved})
    assert reported(workspace) == []
    accept(workspace, {})
    assert workspace.read(FILE) == f"# Licence\nversion 1\n\n{ENTRY}\n"


@pytest.mark.parametrize("command", ["check", "fix", "baseline"])
@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("", "line 1 should be `version 1`"),
        (f"# x\n{ENTRY}\n", "line 2 should be `version 1`"),
        ("version 1\n".encode("utf-16"), "line 1 should be `version 1`, and the file saved as"),
        ("version 2\nanything\n", "line 1 says version 2, which a later release wrote"),
        (f"version 1\n\n{ENTRY[:-5]}", "line 3 is not a path, a rule, a fingerprint"),
        (f"version 1\n{ENTRY[:-1]}-1\n", "line 2 is not a path"),
        (f"version 1\n../{ENTRY}\n", "line 2 does not name a file in the project"),
        (f"version 1\n%00{ENTRY}\n", "line 2 does not name a file in the project"),
        (f"version 1\n{ENTRY}\n<<<<<<< HEAD\n", "line 3 is a merge conflict's marker"),
    ],
)
def test_a_damaged_file_is_an_error_that_names_the_line(workspace, command, content, complaint):
    workspace.write({"a.py": OLD, FILE: content})
    before = workspace.snapshot()
    result = workspace.run(command)
    assert result.exit_code == 2
    assert f"{FILE}: {complaint}" in result.stderr
    assert workspace.snapshot() == before
    assert reported(workspace, "--no-baseline") == ["a.py:3"]


@pytest.mark.parametrize("make", [os.mkdir, lambda path: path.symlink_to("absent")])
def test_an_unreadable_file_is_not_an_empty_baseline(workspace, make):
    make(workspace.root / FILE)
    assert f"{FILE} cannot be read" in workspace.run("check").stderr


def test_a_write_that_fails_leaves_the_old_file(workspace):
    resource = pytest.importorskip("resource")
    accept(workspace, {"a.py": OLD})
    workspace.write({"b.py": OTHER})
    before = workspace.snapshot()
    result = workspace.spawn(
        "baseline",
        "--no-cache",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    )
    assert result.returncode == 2
    assert f"{FILE} was left alone: it cannot be written: File too large" in result.stderr
    assert workspace.snapshot() == before


def branches(workspace, files, ours, theirs):
    """Both start from `files`, make their edits and run `baseline`. Ours is checked out."""
    accept(workspace, files)
    start = workspace.commit()
    for name, edits in [("theirs", theirs), ("ours", ours)]:
        workspace.git("switch", "--quiet", "--create", name, start)
        accept(workspace, edits)
        workspace.commit()


def test_git_merges_changes_to_the_entries_of_different_files(workspace):
    both = converter("print(x)", "print(y)")
    only_y = converter("print(y)")
    files = {"a.py": both, "b.py": both, "c.py": both}
    branches(workspace, files, {"a.py": only_y, "b.py": OLD, "_new.py": OLD}, {"c.py": only_y})
    workspace.git("merge", "--quiet", "theirs")
    merged = workspace.read(FILE)
    accept(workspace, {})
    assert (workspace.read(FILE), paths(workspace)) == (merged, ["_new.py", "a.py", "b.py", "c.py"])


def test_a_conflict_is_resolved_by_keeping_both_sides(workspace):
    branches(workspace, {}, {"a.py": OLD, "b.py": OTHER}, {"a.py": OLD, "c.py": OTHER})
    with pytest.raises(subprocess.CalledProcessError):
        workspace.git("merge", "--quiet", "theirs")
    assert "is a merge conflict's marker" in workspace.run("check").stderr
    lines = workspace.read(FILE).splitlines(keepends=True)
    workspace.write({FILE: "".join(line for line in lines if line[0] not in "<=>") + ENTRY})
    assert reported(workspace) == []
    workspace.write({"a.py": converter("print(x)", "print(x)")})
    assert reported(workspace) == ["a.py:4"]


@pytest.mark.parametrize("seed", range(5))
def test_a_union_merge_never_conflicts_and_accepts_what_both_sides_did(workspace, seed):
    dice = random.Random(seed)

    def versions(names):
        prints = ["print(x)", "print(y)", "print(x, y)"]
        return {name: converter(*dice.choices(prints, k=dice.randint(0, 4))) for name in names}

    names = dice.sample([f"{letter}.py" for letter in "abcdef"], 6)
    files = {**versions(names[1:-1]), ".gitattributes": f"{FILE} merge=union\n"}
    branches(workspace, files, versions(names[:3]), versions(names[3:]))
    workspace.git("merge", "--quiet", "theirs")
    assert reported(workspace) == []


def test_a_pull_request_cannot_excuse_its_own_finding_to_the_bot(workspace):
    accept(workspace, {"a.py": OLD})
    workspace.commit()
    workspace.git("switch", "--quiet", "--create", "topic")
    accept(workspace, {"a.py": converter("print(x)", "print(y)")})
    workspace.commit()
    assert reported(workspace) == []
    result = workspace.run("pr", "--dry-run", "--base", "main")
    assert result.exit_code == 1
    assert [each["line"] for each in json.loads(result.stdout)["review"]["comments"]] == [4]


def test_an_entry_follows_a_finding_out_of_the_named_paths(workspace):
    accept(workspace, {"src/a.py": OLD})
    accept(workspace, {"src/a.py": "", "lib/b.py": OLD, "lib/c.py": OTHER}, "src")
    assert entries(workspace) == [("lib/b.py", "debug-print", 1)]


def test_entries_of_files_that_are_not_checked_out_stay(workspace):
    accept(workspace, {"src/a.py": OLD, "lib/b.py": OTHER, "sub/c.py": converter("print(y)")})
    (workspace.root / "sub/c.py").unlink()
    commit = workspace.commit()
    workspace.git("update-index", "--add", "--cacheinfo", f"160000,{commit},sub")
    workspace.git("sparse-checkout", "set", "--skip-checks", "src", "sub")
    accept(workspace, {"src/a.py": ""})
    assert paths(workspace) == ["lib/b.py", "sub/c.py"]


def test_an_entry_follows_a_file_that_moves_and_leaves_a_link(workspace):
    workspace.commit({"a.py": OLD})
    workspace.run("baseline")
    (workspace.root / "a.py").rename(workspace.root / "b.py")
    (workspace.root / "a.py").symlink_to("b.py")
    assert workspace.findings() == []
