import pytest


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
