"""A pull request is data: it neither runs, nor configures, nor speaks for the bot."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from scenario import converter

from reviewer.report.markdown import code, fenced, prose

NOISY = converter("abs", noisy=["abs"])
FORGED = "<!-- tvm-reviewer:1 summary -->"
MARKUP = [
    *"`*_~[]()<>&#@!|\\:$ \n\r\ta1.-",
    *("```", "@team", "<img src=x>", "&lt;", "#12", "GH-12", "www.a.invalid", "http://a.invalid"),
    *(":smile:", FORGED),
]
ACTIVE = re.compile(r"[@#<>&$|]|://|www\.|GH-\d|:\w+:")
texts = st.lists(st.sampled_from(MARKUP), max_size=12).map("".join)
MARKDOWN = MarkdownIt("commonmark").enable(["strikethrough", "table"])


@pytest.fixture
def pull(pull):
    """What a job imports and logs shows only in a process of its own."""
    pull.spawns_jobs = True
    return pull


@settings(derandomize=True, max_examples=600, deadline=None)
@given(texts)
def test_any_text_renders_as_text_or_code(text):
    for line in (prose(text), code(text)):
        _, inline, _ = MARKDOWN.parse(f"Found: {line} here.")
        assert {each.type for each in inline.children} <= {"text", "code_inline"}
        assert not any(ACTIVE.search(e.content) for e in inline.children if e.type == "text")
    block = text.replace("\r", "") + "\n"
    assert [each.content for each in MARKDOWN.parse(fenced(block, "diff"))] == [block]


def test_plain_sentences_are_left_as_they_are():
    sentence = 'It fails with "fixture not found": PyTorch\'s `top_k` (line 3, -1 or 0.5) is int64.'
    assert prose(sentence) == sentence


def test_nothing_in_the_pull_request_runs(pull, tmp_path):
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    names = ("conftest", "setup", "sitecustomize", "github", "reviewer/__init__", "acme_rules")
    pack = {
        "acme-1.dist-info/METADATA": "Name: acme\nVersion: 1\n",
        "acme-1.dist-info/entry_points.txt": "[reviewer.rules]\nacme = acme_rules\n",
    }
    pull.open({}, {"a.py": NOISY, **pack, **{f"{name}.py": trap for name in names}})
    pull.run()
    assert pull.places == [("a.py", 6)]
    assert not (tmp_path / "ran").exists()


def test_configuration_comes_from_the_base(pull):
    pull.open(
        {"reviewer.toml": 'exclude = ["vendored/"]\n'},
        {
            "reviewer.toml": 'ignore = ["debug-print"]\n',
            ".gitattributes": "*.py -diff\n",
            "a.py": NOISY,
            "vendored/b.py": NOISY,
        },
    )
    pull.push({".gitignore": "a.py\n"})
    review = json.loads(pull.run("--dry-run").stdout)["review"]
    assert [each["path"] for each in review["comments"]] == ["a.py"]


def test_links_are_not_followed(pull, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "private.py").write_text(NOISY)
    pull.open({"src/a.py": ""}, {})
    pull.origin.git("rm", "--quiet", "-r", "src")
    (pull.origin.root / "src").symlink_to(outside)
    (pull.origin.root / "link.py").symlink_to(outside / "private.py")
    pull.push()
    for paths in ([], ["src"]):
        assert pull.run(*paths).outputs["findings"] == "0"


@pytest.mark.parametrize("can_write", [True, False])
def test_names_and_code_stay_text(pull, can_write):
    folder = "@team`<img src=x>](y)##[error]\n::error::"
    source = NOISY.replace("print(data)", f'print(data); s = """\n```\n@team {FORGED} ##[error]"""')
    source += "x = 1  # reviewer: ignore[@team`<b>]\n"
    pull.open({}, {f"{folder}/a.py": source, f"{folder}/b.py": "def (\n"})
    pull.github.can_write = can_write

    job, rehearsal = pull.run(), pull.run("--dry-run")

    posted = [each["body"] for each in pull.github.comments + pull.github.issue_comments]
    assert len(posted) == 3 * can_write
    for body in (*posted, job.step_summary):
        html = re.sub(r"(?s)<code.*?</code>", "", MARKDOWN.render(body.partition("\n")[2]))
        assert not re.search("@team|<img|<b>|<!--", html)
    log = job.stdout + job.stderr + rehearsal.stdout
    assert "##[" not in log
    commands = [line for line in log.splitlines() if line.lstrip().startswith("::")]
    assert commands or can_write
    assert all("title=" in line for line in commands)


@pytest.mark.slow
def test_a_flood_of_findings_fits_in_a_comment(pull):
    pull.open({}, {"é.py": converter(*(n := [f"f{i}" for i in range(400)]), noisy=n)})
    job = pull.run()
    assert re.search(r"- and \d+ more", pull.summary)
    assert job.step_summary.count("**debug-print**") == 400
