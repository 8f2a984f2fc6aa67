"""The documented review workflows, and the action's inputs, run by act."""

import json
import os
import re
import sys
import sysconfig
from pathlib import Path

import pytest
from act import Act, documented_workflows, with_plain_step
from workspace import REPOSITORY, Workspace

pytestmark = [pytest.mark.slow, pytest.mark.nightly]

BOTH = [("a.py", 6), ("b.py", 6)]
START, FOR_FORKS, FOR_BRANCHES, _ = documented_workflows("docs/action.md")
AFTER_VALIDATION = documented_workflows("docs/validation.md")[-1]
either_way = pytest.mark.parametrize("form", [str, with_plain_step], ids=["action", "plain"])


@pytest.fixture
def act(noisy_pull, tmp_path):
    """The pull request has files that Python would import from the workspace. None may run."""
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    noisy_pull.push(dict.fromkeys(["pip.py", "venv.py", "reviewer.py", "acme/setup.py"], trap))
    yield Act(noisy_pull, tmp_path / "act")
    assert not (tmp_path / "ran").exists()


def succeeds(job):
    assert job.returncode == 0, job.stdout


def given(**inputs):
    """The workflow for branches with these inputs. Its last steps see the same variables."""
    variables = 'echo "$PATH $LD_LIBRARY_PATH $PYTHONHOME $VIRTUAL_ENV"'
    steps = [
        {"run": f"{variables} > $RUNNER_TEMP/before"},
        {"id": "bot", "uses": "OWNER/tvm-reviewer@COMMIT", "with": inputs},
        {"run": f"{variables} | diff - $RUNNER_TEMP/before"},
        {"run": "echo ${{ steps.bot.outputs.outcome }}: ${{ steps.bot.outputs.findings }} new"},
    ]
    above = FOR_BRANCHES.partition("      - uses: OWNER")[0]
    return above + "".join(f"      - {json.dumps(each)}\n" for each in steps)


@either_way
def test_the_workflow_for_branches(act, noisy_pull, form):
    succeeds(act.run(form(FOR_BRANCHES)))
    assert noisy_pull.places == BOTH


@either_way
def test_the_workflows_for_forks(act, noisy_pull, form):
    noisy_pull.github.head_repository = "contributor/frontends"
    succeeds(act.run(START))
    succeeds(act.run(form(FOR_FORKS), "workflow_run"))
    assert noisy_pull.places == BOTH


@either_way
def test_the_workflow_that_follows_validation(act, noisy_pull, form):
    model = {"model": "m", "ir": "relax", "route": "onnx", "verdict": "improved", "detail": "So."}
    Workspace(act.artifacts).write({"a/1.json": json.dumps({"version": 1, "models": [model]})})
    succeeds(act.run(form(AFTER_VALIDATION), "workflow_run"))
    assert (noisy_pull.places, "Verdict: improved" in noisy_pull.summary) == (BOTH, True)


def test_a_rule_pack_on_the_runners_own_python(act, noisy_pull, tmp_path):
    page = (REPOSITORY / "docs/writing-a-rule.md").read_text(encoding="utf-8")
    source, project = re.findall(r"(?ms)^```(?:python|toml)\n(.*?)^```$", page)
    pack = Workspace(tmp_path / "a $(pack) 'of' rules")
    pack.write({"acme_rules.py": source, "pyproject.toml": project})
    noisy_pull.push({"c.py": "import os\nos.chdir('models')\n"})
    act.python = None
    inputs = {"rule-packs": f"# Ours.\r\n\r\n{pack.root}\r\n", "paths": "a.py\r\n\r\nc.py"}

    job = act.run(given(**inputs))

    succeeds(job)
    assert noisy_pull.places == [("a.py", 6), ("c.py", 2)]
    assert "| reviewed: 2 new" in job.stdout


def test_a_python_that_cannot_find_its_library(act, noisy_pull, tmp_path):
    if sys.platform != "linux" or not sysconfig.get_config_var("Py_ENABLE_SHARED"):
        pytest.skip("this Python has no libpython.so")
    name, folder = (sysconfig.get_config_var(each) for each in ("INSTSONAME", "LIBDIR"))
    other, standard = name.replace("python", "nohtyp"), Path(os.__file__).parent
    program = Path(sys.executable).read_bytes()
    if name.encode() not in program:
        pytest.skip("this Python does not load libpython.so")
    prefix = Workspace(tmp_path / "tool cache")
    prefix.write({"bin/python": program.replace(name.encode(), other.encode())})
    prefix.write({f"lib/{other}": Path(folder, name).read_bytes()})
    (prefix.root / "lib" / standard.name).symlink_to(standard)
    (prefix.root / "bin/python").chmod(0o755)

    succeeds(act.run(given(python=str(prefix.root / "bin/python"))))

    assert noisy_pull.places == BOTH


@pytest.mark.parametrize(
    ("inputs", "complaint"),
    [
        ({"python": "/missing/python"}, "No Python 3.10 or later starts here"),
        ({"rule-packs": "./acme"}, "Each line of rule-packs must be"),
        ({"rule-packs": "--requirement=a.py"}, "Each line of rule-packs must be"),
        ({"rule-packs": "acme/"}, "Invalid requirement"),
    ],
    ids=range(4),
)
def test_a_wrong_input_is_named(act, inputs, complaint):
    job = act.run(given(**inputs))
    assert job.returncode == 1 and complaint in job.stdout, job.stdout
