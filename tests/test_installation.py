"""The ways that people install the tool, each outside this checkout."""

import os
import shutil
import subprocess
import sys
import venv

import pytest
from workspace import REPOSITORY, Workspace

pytestmark = pytest.mark.slow


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    """A repository of the working tree, uncommitted changes included."""
    copy = Workspace(tmp_path_factory.mktemp("origin"))
    listing = Workspace(REPOSITORY).git("ls-files", "--cached", "--others", "--exclude-standard")
    paths = (REPOSITORY / name for name in listing.splitlines())
    copy.commit({p.relative_to(REPOSITORY): p.read_bytes() for p in paths if p.is_file()})
    return copy


@pytest.fixture
def project(workspace):
    shutil.copytree(REPOSITORY / "fixtures/demo/src", workspace.root / "src")
    return workspace


def assert_fixed(project):
    converter = project.read("src/frontend/pytorch.py")
    assert "k, _ = try_infer_value(inputs[1], int, parameters=params)" in converter
    assert "print" not in converter
    assert "def try_infer_value" in project.read("src/frontend/common.py")


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_fix_works_with_no_configuration_and_no_framework(origin, project, tmp_path, source):
    requirement = f"git+{origin.root.as_uri()}"
    if source == "wheel":
        built = run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", origin.root)
        assert built.returncode == 0, built.stderr
        (requirement,) = (tmp_path / "dist").glob("*.whl")
    venv.create(tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    pip = [sys.executable, "-m", "pip", "--python", python]
    installed = run(*pip, "install", "--no-compile", requirement)
    assert installed.returncode == 0, installed.stderr
    assert not {"apache-tvm", "torch", "numpy"} & set(run(*pip, "list").stdout.split())

    result = run(python.with_name("reviewer"), "fix", "src/", cwd=project.root)

    assert (result.returncode, result.stderr) == (1, "")
    assert "int32-index" in result.stdout
    assert_fixed(project)


def test_pre_commit_runs_every_hook(origin, project, tmp_path):
    configuration = f"""
        repos:
          - repo: {origin.root}
            rev: {origin.git("rev-parse", "HEAD")}
            hooks:
              - id: reviewer-check
              - id: reviewer-fix
              - id: reviewer-check-new
              - id: reviewer-fix-new
        """
    project.commit(
        {
            ".pre-commit-config.yaml": configuration,
            "reviewer.toml": 'ignore = ["int32-index"]\nexclude = ["vendored/"]\n',
            "vendored/broken.py": "def (",
        }
    )
    environment = {**os.environ, "PRE_COMMIT_HOME": str(tmp_path / "cache")}

    def hook(name, files=("--all-files",)):
        command = [sys.executable, "-m", "pre_commit", "run", name, *files]
        return run(*command, cwd=project.root, env=environment)

    project.write({"src/frontend/pytorch.py": project.read("src/frontend/pytorch.py") + "# x\n"})
    project.git("add", "--all")
    assert hook("reviewer-check", files=()).returncode == 1
    for name in ("reviewer-check-new", "reviewer-fix-new"):
        assert hook(name, files=()).stdout.endswith("Passed\n")
    project.commit()

    checked = hook("reviewer-check")
    assert checked.returncode == 1
    assert "warning[infer-value-try]" in checked.stdout
    assert project.git("status", "--porcelain") == ""

    assert "files were modified by this hook" in hook("reviewer-fix").stdout
    assert_fixed(project)
    assert hook("reviewer-check").returncode == hook("reviewer-fix").returncode == 0
