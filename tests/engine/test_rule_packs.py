import json
import os

import pytest


def check(workspace, *arguments):
    result = workspace.spawn("check", "--output-format", "json", *arguments)
    return result.returncode, json.loads(result.stdout)


@pytest.mark.parametrize(
    ("config", "arguments", "rules"),
    [
        ("", [], ["old"]),
        ("", ["--select", "ALL"], ["old", "optional"]),
        ("extend-select = ['optional']", [], ["old", "optional"]),
    ],
)
def test_a_pack_adds_rules(workspace, vendor_pack, config, arguments, rules):
    workspace.write({"a.py": "old()\noptional()\n", "reviewer.toml": config})
    status, report = check(workspace, *arguments)
    assert (status, [each["rule"] for each in report["findings"]]) == (1, rules)


@pytest.mark.parametrize(
    ("name", "cause"), [("crash", "KeyError: 'oops'"), ("leave", "SystemExit")]
)
def test_a_crash_names_the_rule_and_the_file_and_the_rest_runs(workspace, vendor_pack, name, cause):
    workspace.write({"a.py": f"{name}()  # reviewer: ignore[{name}]\nold()\n", "b.py": "old()\n"})
    status, report = check(workspace)
    assert (status, [each["path"] for each in report["findings"]]) == (2, ["a.py", "b.py"])
    [error] = report["errors"]
    assert error["path"] == "a.py"
    assert error["message"].startswith(f"the rule `{name}` crashed: {cause}")
    assert "(at vendor_rules.py:" in error["message"]


def test_a_refused_fix_says_why(workspace, vendor_pack):
    workspace.write({"a.py": "refuse()\n"})
    [finding] = check(workspace)[1]["findings"]
    assert (finding["fix"], finding["why_no_fix"]) == (None, "It is too hard.")


def test_an_entry_point_may_name_one_rule(workspace, install_pack):
    install_pack(
        "from reviewer.api import rule\n"
        "one, two = (rule(name, on=())(print) for name in ['vendor-one', 'vendor-two'])",
        target="vendor_rules:one",
    )
    listed = workspace.spawn("rule").stdout
    assert "vendor-one" in listed
    assert "vendor-two" not in listed


@pytest.mark.parametrize(
    ("code", "complaint"),
    [
        ("import absent", "`vendor_rules` cannot be loaded: ModuleNotFoundError"),
        ("mine = rule('Bad_Name', on=())", "lower-case words joined by hyphens"),
        ("mine = rule('debug-print', on=())(print)", "a second rule named `debug-print`"),
    ],
)
def test_a_broken_pack_stops_the_run(workspace, install_pack, code, complaint):
    install_pack(f"from reviewer.api import rule\n{code}")
    result = workspace.spawn("check")
    assert result.returncode == 2
    assert complaint in result.stderr
    assert "Traceback" not in result.stderr


def test_the_first_copy_of_a_pack_on_the_path_hides_the_others(
    workspace, install_pack, tmp_path, monkeypatch
):
    older = tmp_path / "older/Vendor_Rules-0.dist-info"
    older.mkdir(parents=True)
    (older / "METADATA").write_text("Name: Vendor_Rules\nVersion: 0\n")
    (older / "entry_points.txt").write_text("[reviewer.rules]\nvendor = removed_module\n")
    monkeypatch.setenv("PYTHONPATH", str(older.parent), prepend=os.pathsep)
    install_pack("from reviewer.api import rule\none = rule('vendor-one', on=())(print)")
    assert "vendor-one" in workspace.spawn("rule").stdout


def test_a_rule_in_a_new_folder_needs_no_other_file(workspace, install_pack, tmp_path):
    install_pack("", target="acme")
    folder = tmp_path / "site/acme/fresh"
    folder.mkdir(parents=True)
    (folder / "notes.txt").write_text("not a module")
    (folder / "one.py").write_text(
        "from reviewer.api import rule\none = rule('vendor-one', on=())(print)"
    )
    assert "vendor-one" in workspace.spawn("rule").stdout
