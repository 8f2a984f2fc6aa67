import re
import runpy
import subprocess
import sys

import pytest
from workspace import REPOSITORY

from reviewer.report.rule_page import render_manual

PAGES = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")])


def blocks(page, language):
    text = (REPOSITORY / page).read_text(encoding="utf-8")
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", text)


def test_rules_page_is_current():
    page = (REPOSITORY / "docs/rules.md").read_text(encoding="utf-8")
    assert page == render_manual(), "run `make docs`"


def test_links_lead_to_files():
    links = [
        (page, target)
        for page in PAGES
        for target in re.findall(r"\]\((?!https:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    ]
    assert len(links) > len(PAGES)
    assert [(page.name, e) for page, e in links if not (page.parent / e).exists()] == []


def test_readme_shows_a_real_finding(workspace):
    *_, shown = blocks("README.md", "text")
    assert shown in workspace.spawn("check", cwd=REPOSITORY / "fixtures/demo").stdout


def test_sample_configuration_is_accepted(workspace):
    workspace.write({"pyproject.toml": blocks("docs/configuration.md", "toml")[0], "a.py": ""})
    assert workspace.run("check").stdout == "No findings in 1 file.\n"


@pytest.mark.slow
def test_sample_rule_installs_as_a_pack_and_keeps_to_its_examples(workspace, tmp_path, monkeypatch):
    (source,), (project,) = (blocks("docs/writing-a-rule.md", each) for each in ("python", "toml"))
    pack, site = tmp_path / "pack", tmp_path / "site"
    pack.mkdir()
    (pack / "acme_rules.py").write_text(source)
    (pack / "pyproject.toml").write_text(project)
    subprocess.run([sys.executable, "-m", "pip", "install", "--target", site, pack], check=True)
    monkeypatch.setenv("PYTHONPATH", str(site))
    sample = runpy.run_path(str(pack / "acme_rules.py"))["changes_directory"]
    (bad,), (good,) = sample.bad, sample.good
    workspace.write({"bad.py": bad.code, "good.py": good.code})

    assert workspace.spawn("fix", "--unsafe-fixes").stdout.startswith("Fixed 1 finding,")

    assert (workspace.read("bad.py"), workspace.read("good.py")) == (bad.fixed, good.code)
