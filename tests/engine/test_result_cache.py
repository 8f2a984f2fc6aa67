import os
import subprocess
from pathlib import Path
from random import Random

import pytest
from entangled import BREAKAGES, FILES, apply, broken, random_change
from workspace import COMMAND

from reviewer.engine import result_store, runner

CHECK = "check", "--select=ALL", "--output-format=json"
PACK = """
import ast
from reviewer.api import Finding, rule

@rule("said", on=ast.Name)
def said(node, module):
    yield Finding(node, {message})
"""


@pytest.fixture
def check(workspace, monkeypatch):
    """Check with the cache, prove that one without agrees, and say which files were checked."""
    checked = []
    check_file = runner.check_file

    def counted(job, project, path):
        checked.append(path.name)
        return check_file(job, project, path)

    def check(*arguments):
        expected = workspace.run(*CHECK, "--no-cache", *arguments)
        checked.clear()
        result = workspace.run(*CHECK, *arguments)
        assert (result.stdout, result.exit_code) == (expected.stdout, expected.exit_code)
        return sorted(checked)

    monkeypatch.setattr(runner, "check_file", counted)
    workspace.write(FILES)
    return check


def entries():
    return [each for each in Path(os.environ["REVIEWER_CACHE_DIR"]).rglob("*") if each.is_file()]


def test_a_rerun_checks_nothing_and_leaves_the_checkout_alone(workspace, check):
    before = workspace.snapshot()
    assert len(check()) == sum(name.endswith(".py") for name in FILES)
    assert check() == []
    assert workspace.snapshot() == before


def test_no_cache_writes_none(workspace, check):
    workspace.run(*CHECK, "--no-cache")
    assert entries() == []


def test_an_edit_spares_the_files_that_did_not_read_it(workspace, check):
    check()
    workspace.write({"support/cases.py": FILES["support/cases.py"] + "# A remark.\n"})
    again = check()
    assert {"cases.py", "test_inherited.py"} <= set(again)
    assert not {"plain.py", "patterns.py", "classes.py"} & set(again)


@pytest.mark.parametrize(("name", "old", "new", "victim", "rule"), BREAKAGES)
def test_a_result_is_made_again_when_what_it_read_changes(
    workspace, check, name, old, new, victim, rule
):
    check()
    apply(broken(FILES, name, old, new), {}, workspace)
    assert victim in check()


@pytest.mark.parametrize("seed", range(3))
def test_random_edits(workspace, check, seed):
    random, files, reused = Random(seed), dict(FILES), 0
    for _ in range(30):
        apply(random_change(files, random), files, workspace)
        # Files that are checked in other company must not come out differently.
        python = sorted(name for name in files if name.endswith(".py"))
        paths = random.sample(python, 4) if random.random() < 0.3 else python
        reused += len(paths) - len(check(*paths))
    assert reused > 200


@pytest.mark.parametrize("setting", ["line-length = 60", "not-converters = ['*']"])
def test_other_settings_have_other_results(workspace, check, setting):
    workspace.write({"reviewer.toml": ""})
    everything = check()
    workspace.write({"reviewer.toml": setting})
    assert check() == everything


def test_a_changed_pack_or_a_new_version_of_a_package(workspace, install_pack, tmp_path):
    workspace.write({"a.py": "x\n"})
    install_pack(PACK.format(message="'First.' + __import__('wording').MORE"))
    site = tmp_path / "site"
    (site / "wording").mkdir()
    (site / "wording/__init__.py").write_text("MORE = ''")
    assert "First." in workspace.spawn("check").stdout
    (site / "wording/__init__.py").write_text("MORE = ' Upgraded.'")
    (site / "wording-2.dist-info").mkdir()
    assert "Upgraded." in workspace.spawn("check").stdout
    (site / "vendor_rules.py").write_text(PACK.format(message="'Second.'"))
    assert "Second." in workspace.spawn("check").stdout


def test_a_changed_helper_beside_a_pack(workspace, install_pack, tmp_path):
    workspace.write({"a.py": "x\n"})
    install_pack(PACK.format(message="__import__('wording').TEXT"))
    for text in ("First.", "The second."):
        (tmp_path / "site/wording.py").write_text(f"TEXT = {text!r}")
        assert text in workspace.spawn("check").stdout


def test_the_installed_tvm_is_an_input(workspace, tmp_path, monkeypatch):
    def unknown():
        return [each["rule"] for each in workspace.findings()].count("unknown-api")

    workspace.write({"plain.py": FILES["python/tvm/relax/frontend/aliased.py"]})
    for name in ("one", "two"):
        for path in (each for each in FILES if each.startswith("python/")):
            workspace.write({f"../{name}/{path}": FILES[path]})
    workspace.write({"../two/python/tvm/relax/op/unary.py": ""})
    monkeypatch.syspath_prepend(tmp_path / "one/python")
    assert unknown() == 0
    monkeypatch.syspath_prepend(tmp_path / "two/python")
    assert unknown() == 1
    workspace.write({"../two/python/tvm/relax/op/unary.py": "def sign(x): ...\n"})
    assert unknown() == 0


@pytest.mark.parametrize("damage", ["cut", "flipped", "empty", "swapped", "folder"])
def test_a_damaged_cache_changes_no_result(check, damage):
    everything = check()
    files = entries()
    contents = [each.read_bytes() for each in files]
    for file, data, other in zip(files, contents, contents[1:] + contents[:1], strict=True):
        flipped = data[:50] + bytes([data[50] ^ 4]) + data[51:]
        file.write_bytes({"cut": data[:-9], "flipped": flipped, "swapped": other}.get(damage, b""))
        if damage == "folder":
            file.unlink()
            file.mkdir()
    assert check() == everything


def test_a_cache_that_cannot_be_written_changes_no_result(check, tmp_path, monkeypatch):
    (tmp_path / "file").touch()  # Permissions would not stop root.
    monkeypatch.setenv("REVIEWER_CACHE_DIR", str(tmp_path / "file/cache"))
    assert check() == check() != []


def test_a_read_only_cache_is_still_used(check, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    check()
    monkeypatch.setattr(os, "utime", refuse)
    assert check() == []


def test_the_entries_used_longest_ago_make_room(tmp_path, monkeypatch):
    monkeypatch.setattr(result_store, "MAX_BYTES", 16 * 3 * 4096)
    store = result_store.Store(tmp_path)
    for age, key in enumerate(["a1", "a2", "a3", "a4", "a5"]):
        store.put(key, key)
        os.utime(tmp_path / "a" / key, (age, age))
    assert store.get("a1") == "a1"
    store.trim()
    assert sorted(each.name for each in (tmp_path / "a").iterdir()) == ["a1", "a4", "a5"]


def test_a_check_keeps_the_cache_within_its_bound(check, monkeypatch):
    monkeypatch.setattr(result_store, "MAX_BYTES", 16 * 4096)
    check()
    assert 0 < len(entries()) <= 16


def test_runs_share_a_cache(workspace, check):
    options = {"cwd": workspace.root, "stdout": subprocess.PIPE, "text": True}
    runs = [subprocess.Popen([*COMMAND, *CHECK], **options) for _ in range(3)]
    outputs = {each.communicate()[0] for each in runs}
    assert outputs == {workspace.spawn(*CHECK).stdout, workspace.run(*CHECK, "--no-cache").stdout}
    assert len(entries()) == sum(name.endswith(".py") for name in FILES)
