"""Files that a release read or wrote mean the same today."""

import json
import re

import pytest
from released import observing
from released.snapshots import FOLDER, RELEASES, each_release, load, losses
from workspace import Workspace

from reviewer.validation.saved import load_reports

PROSE = ("message", "title", "risk", "why_no_fix", "text")
SETTINGS = {f"{r.name}-{name}": c for r in RELEASES for name, c in load(r, "settings").items()}
VALIDATIONS = {f"{p.parent.name}-{p.stem}": p for p in sorted(FOLDER.glob("*/validate-*.json"))}


@pytest.mark.parametrize("name", SETTINGS)
def test_settings_and_suppressions_have_the_same_effect(workspace, name):
    workspace.write(SETTINGS[name]["files"])
    assert observing.effects_of_settings(workspace) == SETTINGS[name]["effects"]


@each_release
def test_no_stored_setting_can_be_left_out(workspace, release):
    sample = load(release, "settings")["reviewer.toml"]
    text = sample["files"]["reviewer.toml"]
    idle = []
    for line in re.findall(r"(?m)^.* = .*\n", text):
        workspace.write({**sample["files"], "reviewer.toml": text.replace(line, "")})
        if observing.effects_of_settings(workspace) == sample["effects"]:
            idle.append(line)
    assert idle == []


@each_release
def test_the_same_code_has_the_same_fingerprint(tmp_path, release):
    lost = []
    for number, sample in enumerate(load(release, "fingerprints")):
        workspace = Workspace(tmp_path / str(number))
        workspace.write(sample["files"])
        today = observing.fingerprints(workspace, sample["rule"])
        lost += [(sample["rule"], each) for each in sample["fingerprints"] if each not in today]
    assert lost == []


@each_release
def test_the_report_of_check_keeps_its_keys_and_their_values(workspace, release):
    sample = load(release, "check")
    workspace.write(sample["files"])
    today = observing.report(workspace, *sample["arguments"])
    stored = {key: sample[key] for key in today}
    assert list(losses(stored, today, reworded=PROSE)) == []


@each_release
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


@pytest.mark.parametrize("name", VALIDATIONS)
def test_a_report_of_validate_opens_whole_and_is_written_with_the_same_keys(name):
    path = VALIDATIONS[name]
    written = json.loads(load_reports([str(path)]).to_json())
    assert list(losses(json.loads(path.read_bytes()), written)) == []


@pytest.mark.parametrize("name", VALIDATIONS)
def test_a_report_of_validate_reaches_the_summary(workspace, name):
    workspace.commit({"a.py": ""})
    path = VALIDATIONS[name]
    result = workspace.run("pr", "--dry-run", "--base", "main", "--validation", str(path))
    summary, stored = json.loads(result.stdout)["summary"], json.loads(path.read_bytes())
    assert "cannot be read" not in summary
    for word in [stored["verdict"], *(each["model"] for each in stored["models"])]:
        assert word in summary
