"""The step of docs/jenkins.md as it is written, in an image and a checkout like upstream's."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from act import project_copy, tool
from junitparser import Failure, JUnitXml
from workspace import REPOSITORY, Workspace

pytestmark = pytest.mark.slow

PAGE = (REPOSITORY / "docs/jenkins.md").read_text(encoding="utf-8")
(STEP,) = re.findall(r"(?ms)^```bash\n(.*?)^```$", PAGE)
ONNX = "onnx/onnx_frontend.py"
LEAKY = "        return relax.op.nn.leakyrelu(x, alpha)\n"
REPORT = "build/pytest-results/frontend.xml"


@pytest.fixture
def image(tmp_path):
    """The variables of an environment that has this one's packages, but not the reviewer."""
    folder, uv = tmp_path / "image", tool("uv")
    subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, folder], check=True)
    (site,) = folder.glob("lib/*/site-packages")
    # uv goes by the metadata, and whatever it changes must be a copy.
    outer = Path(sysconfig.get_path("purelib"))
    (site / "outer.pth").write_text(str(outer))
    for each in outer.glob("*.dist-info"):
        if not each.name.startswith(("pip-", "apache_tvm", "tvm_reviewer-")):
            shutil.copytree(each, site / each.name)
    (folder / "bin/uv").symlink_to(uv)
    variables = {"VIRTUAL_ENV": str(folder), "PATH": f"{folder}/bin:{os.environ['PATH']}"}
    return os.environ | variables | {"UV_CACHE_DIR": str(tmp_path / "uv"), "PYTHONPATH": ""}


@pytest.fixture
def build(checkout, image, tmp_path):
    """Builds `checkout`'s uncommitted edit as a pull request. `main` edits another converter."""
    source = f"git+file://localhost{project_copy(tmp_path / 'project').root}"
    step = STEP.replace("git+https://github.com/OWNER/tvm-reviewer@COMMIT", source)
    step = step.replace(" --base", " --model changed --budget 20 --base")

    def run(*, is_shallow=False):
        checkout.git("switch", "--quiet", "--create", "topic")
        checkout.commit()
        checkout.git("switch", "--quiet", "main")
        checkout.replace(ONNX, "relax.op.nn.relu(inputs[0])", "relax.op.nn.relu(-(-inputs[0]))")
        checkout.commit()
        job = Workspace(tmp_path / "job")
        checkout.git("clone", "-q", "--single-branch", "--branch=topic", ".", str(job.root))
        job.git("fetch", "--quiet", "origin", "main")
        job.git("merge", "--quiet", "--no-edit", "FETCH_HEAD")
        checkout.git("tag", "main", "main~")  # As a release branch has.
        if is_shallow:
            job.git("push", "--quiet", "origin", "HEAD:refs/heads/merged")
            job.git("fetch", "--quiet", "--depth=1", checkout.root.as_uri(), "merged")
        (job.root / "build").mkdir()
        (job.root / "build/lib").symlink_to(checkout.root / "build/lib")
        job.write({REPORT: "An earlier build's."})
        variables = image | {"CHANGE_TARGET": "main"}
        done = subprocess.run(
            ["bash", "-c", step], cwd=job.root, env=variables, capture_output=True, text=True
        )
        return done, job.root / REPORT

    return run


def cases_in(report):
    return [case for suite in JUnitXml.fromfile(str(report)) for case in suite]


def test_a_wrong_edit_is_a_failed_test_with_its_script(checkout, build):
    checkout.replace(ONNX, LEAKY, f"        alpha *= 2\n{LEAKY}")
    done, report = build()
    assert (done.returncode, "Verdict: regressed" in done.stderr) == (1, True), done.stderr
    cases = cases_in(report)
    assert {each.name.split()[0] for each in cases} == {"LeakyRelu"}
    failure, *_ = (
        result for each in cases for result in each.result if isinstance(result, Failure)
    )
    script = failure.text.partition("FILE`:\n")[2]
    assert checkout.passes(script)
    checkout.git("switch", "--quiet", "topic")
    assert not checkout.passes(script)


def test_a_harmless_edit_passes(checkout, build):
    checkout.replace(ONNX, LEAKY, f"        alpha *= 1\n{LEAKY}")
    done, report = build()
    assert done.returncode == 0, done.stderr
    assert re.findall(r"(?m)^ [-+~] ([\w-]+)==", done.stderr) == ["tvm-reviewer"]
    assert [each.name for each in cases_in(report) if each.is_passed] == ["LeakyRelu"]


@pytest.mark.parametrize("is_shallow", [False, True])
def test_a_change_elsewhere_is_not_validated(checkout, build, is_shallow):
    checkout.write({"README": "More.\n"})
    done, report = build(is_shallow=is_shallow)
    assert (done.returncode, done.stdout, report.exists()) == (0, "No frontend changed.\n", False)
