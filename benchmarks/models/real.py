"""Probes real models with the installed TVM, and runs the script of each blocker."""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import REVIEWER
from reviewer.report.audit import render_text
from reviewer.validation.audit_report import Audit
from reviewer.validation.saved import audit_from_json

from . import zoo


def main(folder: Path, names: list[str]) -> None:
    files = [each.name for each in zoo.exported(folder, names or zoo.files_of_architectures())]
    command = [REVIEWER, "probe", "--output-format=json", *files]
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE)
    audit = Audit.of(audit_from_json(done.stdout))
    print(render_text(audit, {}))
    failing = [each for each in audit.blockers if each.reproducer and _fails(each.reproducer)]
    print(f"{len(failing)} of {len(audit.blockers)} blockers have a script that fails")


def _fails(script: str) -> bool:
    """Whether the script fails in TVM or in its check of the result, not in making the model."""
    with tempfile.NamedTemporaryFile("w", suffix=".py") as file:
        file.write(script)
        file.flush()
        done = subprocess.run([sys.executable, file.name], capture_output=True, text=True)
    signs = "/tvm/", "/tvm_ffi/", "AssertionError"
    return done.returncode < 0 or any(each in done.stderr for each in signs)
