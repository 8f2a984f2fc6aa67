"""Files that a release read or wrote mean the same today."""

import json
import re

import pytest
from released import observing
from released.snapshots import FOLDER, each_release, load, losses, releases_with
from workspace import Workspace

PROSE = ("message", "title", "risk", "why_no_fix", "text")
SETTINGS = {
    f"{release.name}-{name}": sample
    for release in releases_with("settings")
    for name, sample in load(release, "settings").items()
}


def each_report(*commands):
    paths = sorted(path for each in commands for path in FOLDER.glob(f"*/{each}-*.json"))
    return pytest.mark.parametrize("path", paths, ids=lambda p: f"{p.parent.name}-{p.stem}")


@pytest.mark.parametrize("name", SETTINGS)
def test_settings_and_suppressions_have_the_same_effect(workspace, name):
    workspace.write(SETTINGS[name]["files"])
    assert observing.effects_of_settings(workspace) == SETTINGS[name]["effects"]


@each_release("settings")
def test_no_stored_setting_can_be_left_out(workspace, release):
    sample = load(release, "settings")["reviewer.toml"]
    text = sample["files"]["reviewer.toml"]
    idle = []
    for line in re.findall(r"(?m)^.* = .*\n", text):
        workspace.write({**sample["files"], "reviewer.toml": text.replace(line, "")})
        if observing.effects_of_settings(workspace) == sample["effects"]:
            idle.append(line)
    assert idle == []


@each_release("fingerprints")
def test_the_same_code_has_the_same_fingerprint(tmp_path, release):
    lost = []
    for number, sample in enumerate(load(release, "fingerprints")):
        workspace = Workspace(tmp_path / str(number))
        workspace.write(sample["files"])
        today = observing.fingerprints(workspace, sample["rule"])
        lost += [(sample["rule"], each) for each in sample["fingerprints"] if each not in today]
    assert lost == []


@each_release("check")
def test_the_report_of_check_keeps_its_keys_and_their_values(workspace, release):
    sample = load(release, "check")
    workspace.write(sample["files"])
    today = observing.report(workspace, *sample["arguments"])
    stored = {key: sample[key] for key in today}
    assert list(losses(stored, today, reworded=PROSE)) == []


@each_release("check")
def test_an_edit_in_the_report_is_what_fix_writes(workspace, release):
    sample = load(release, "check")
    workspace.write(sample["files"])
    findings = observing.report(workspace, *sample["arguments"])["report"]["findings"]
    (fix,) = (f["fix"] for f in findings if f["fix"] and f["fix"]["safety"] == "safe")
    (edit,) = fix["edits"]
    lines = sample["files"][edit["path"]].splitlines(keepends=True)
    above = "".join(lines[: edit["line"] - 1]) + lines[edit["line"] - 1][: edit["column"] - 1]
    below = "".join(lines[edit["end_line"] - 1 :])[edit["end_column"] - 1 :]

    workspace.run("fix", *sample["arguments"])

    assert workspace.read(edit["path"]) == above + edit["text"] + below


@each_release("baseline")
def test_a_baseline_excuses_what_it_did_and_is_left_as_it_is(workspace, release):
    sample = load(release, "baseline")
    workspace.write({**sample["files"], "reviewer-baseline.txt": sample["text"]})
    assert len(workspace.findings("--no-baseline")) == sample["findings"]
    assert workspace.findings() == []
    assert workspace.run("baseline").exit_code == 0
    assert workspace.read("reviewer-baseline.txt") == sample["text"]


@each_report("validate", "probe")
def test_a_report_opens_whole_and_is_written_with_the_same_keys(workspace, path):
    command = path.stem.partition("-")[0]
    result = workspace.run(command, "--merge", str(path), "--output-format", "json")
    assert list(losses(json.loads(path.read_bytes()), json.loads(result.stdout))) == []


@each_report("validate")
def test_a_report_of_validate_reaches_the_summary(workspace, path):
    stored = json.loads(path.read_bytes())
    head = workspace.commit({"a.py": ""})
    if stored.get("commits"):  # A report for other commits is left out as stale.
        stored["commits"] |= {"base": head, "head": head, "is_dirty": False}
    report = workspace.root.with_name("report.json")
    report.write_text(json.dumps(stored))
    result = workspace.run("pr", "--dry-run", "--base", "main", "--validation", str(report))
    summary = json.loads(result.stdout)["summary"]
    assert "cannot be read" not in summary
    for word in [stored["verdict"], *(each["model"] for each in stored["models"])]:
        assert word in summary
