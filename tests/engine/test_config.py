import pytest

from reviewer.engine.config import load_settings
from reviewer.settings import ResolverNames
from reviewer.trees import DiskTree

PRINT, UNUSED = "debug-print", "unused-suppression"
CODE = """
    import tvm
    def convert(x):
        print(x)
        return tvm.relay.abs(x)  # reviewer: ignore[debug-print]
"""


@pytest.mark.parametrize(
    ("config", "arguments", "rules"),
    [
        ("", [], [PRINT, UNUSED]),
        (f"select = ['{PRINT}']", [], [PRINT]),
        (f"select = ['{PRINT}']\nextend-select = ['{UNUSED}']", [], [PRINT, UNUSED]),
        (f"ignore = ['{PRINT}']", [], [UNUSED]),
        (f"ignore = ['{PRINT}']", ["--select", PRINT], [PRINT]),
        ("", ["--select", f"{PRINT}, {UNUSED}", "--ignore", PRINT], [UNUSED]),
        (f"per-path-ignores = {{'src/' = ['{PRINT}']}}", [], [UNUSED]),
        ("per-path-ignores = {'a.py' = ['ALL']}", ["--select", PRINT], []),
        ("per-path-ignores = {'/a.py' = ['ALL']}", [], [PRINT, UNUSED]),
        ("exclude = ['src']", [], []),
        ("exclude = ['src/']", ["src"], []),
        ("exclude = ['src/']", ["src/a.py"], []),
        ("exclude = ['*.py', '!a.py']", [], [PRINT, UNUSED]),
    ],
)
def test_what_is_checked(workspace, config, arguments, rules):
    workspace.write({"reviewer.toml": config, "src/a.py": CODE})
    assert [each["rule"] for each in workspace.findings(*arguments)] == rules


@pytest.mark.parametrize(("cwd", "path"), [(".", "."), ("src", "a.py"), ("..", "project/src")])
def test_pyproject_is_found_from_anywhere(workspace, cwd, path):
    workspace.write({"pyproject.toml": "[tool.reviewer]\nexclude = ['/src']", "src/a.py": CODE})
    assert "pyproject.toml leaves nothing to check" in workspace.run("check", path, cwd=cwd).stdout


def test_reviewer_toml_wins_over_pyproject(workspace):
    workspace.write({"pyproject.toml": "[tool.reviewer]\nexclude = ['*']", "reviewer.toml": ""})
    workspace.write({"a.py": CODE})
    assert len(workspace.findings()) == 2


@pytest.mark.parametrize(
    ("config", "complaint"),
    [
        ("exclud = []", "`exclud` is not a setting; did you mean `exclude`?"),
        ("per_path_ignores = {}", "did you mean `per-path-ignores`?"),
        ("zzz = 1", "`zzz` is not a setting; choose from converters, "),
        ("resolver.helpr = 'f'", "`resolver.helpr` is not a setting; did you mean `helper`?"),
        ("select = ['debug_print']", "no rule `debug_print`; did you mean `debug-print`?"),
        ("ignore = ['debugprint']", "did you mean `debug-print`?"),
        ("per-path-ignores.absent = ['debugprint']", "did you mean `debug-print`?"),
        ("select = 'ALL'", "`select` must be a list of strings, not 'ALL'"),
        ("resolver = 1", "`resolver` must be a table"),
        ("resolver.helper = 'try'", "`resolver.helper` must name a Python function"),
        ("resolver.helper-file = 'common'", "must be the path of a .py file"),
        ("line-length = true", "`line-length` must be a whole number"),
        ("exclude = ['!']", "`exclude` holds a bad pattern"),
        ("select = [", "is not valid TOML"),
        pytest.param("a = " + "9" * 5000 + "x", "is not valid TOML", id="long number"),
        pytest.param("a = " + "[" * 5000, "is nested too deeply", id="deep list"),
        pytest.param("a.'b'." * 50 + "c = 1", "is nested too deeply", id="deep key"),
        (b"# caf\xe9", "is not saved as UTF-8"),
    ],
)
def test_a_mistake_names_the_file_and_the_cure(workspace, config, complaint):
    workspace.write({"reviewer.toml": config})
    result = workspace.run("check")
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.startswith(f"error: {workspace.root / 'reviewer.toml'}")
    assert complaint in result.stderr


@pytest.mark.parametrize(
    ("files", "length"),
    [
        ({}, 100),
        ({"pyproject.toml": "not toml ["}, 100),
        ({"pyproject.toml": "[tool.black]"}, 88),
        ({"pyproject.toml": "[tool.ruff]\nline-length = 79"}, 79),
        ({"ruff.toml": "line-length = 120"}, 120),
        ({"ruff.toml": "line-length = 120", "reviewer.toml": "line-length = 60"}, 60),
    ],
)
def test_the_line_length_follows_the_formatter(workspace, files, length):
    workspace.write(files)
    assert load_settings(workspace.root, DiskTree()).line_length == length


def test_the_resolver_can_be_renamed(workspace):
    names = "infer = 'fold'\nvariants = ['guess']\nhelper = 'try_fold'\nhelper-file = 'util.py'"
    workspace.write({"reviewer.toml": f"[resolver]\n{names}"})
    expected = ResolverNames("fold", ("guess",), "try_fold", "util.py")
    assert load_settings(workspace.root, DiskTree()).resolver == expected


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_line_endings_and_a_bom_change_nothing(workspace, encoding, ending):
    lines = ["[tool.reviewer]", "# é", "exclude = [", "\t'é 日本/',", "]"]
    workspace.write({"pyproject.toml": ending.join(lines).encode(encoding), "é 日本/a.py": CODE})
    assert workspace.run("check").stdout.startswith("No Python files to check. `exclude` in")


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
@pytest.mark.parametrize(("table", "status"), [("tool.reviewer", 2), ("project", 0)])
def test_a_pyproject_must_be_utf_8_only_if_it_has_our_settings(workspace, encoding, table, status):
    workspace.write({"pyproject.toml": f"[{table}]\n# Noë\n".encode(encoding)})
    assert workspace.run("check").exit_code == status


@pytest.mark.parametrize("target", ["reviewer.toml", "absent.toml"])
def test_a_broken_link_to_the_settings_is_not_taken_for_no_settings(workspace, target):
    (workspace.root / "reviewer.toml").symlink_to(target)
    assert "reviewer.toml cannot be read" in workspace.run("check").stderr


def test_many_dots_are_not_a_deep_key(workspace):
    names, numbers = ", ".join(["'a.b'"] * 200), ", ".join(["0.5"] * 200)
    other = f'[tool.other]\nratios = [{numbers}]\ntext = "{"." * 200}"  # {"." * 200}'
    workspace.write({"pyproject.toml": f"[tool.reviewer]\nexclude = [{names}]\n{other}"})
    assert workspace.run("check").exit_code == 0
