"""Kills `fix`, runs two at once and makes its writes fail, then inspects the files.

Usage: python -m benchmarks.mishaps [--trials 20] [--seed 0]

The project is generated, and its fixes call a helper that has to be added to a shared module.
The full disk is a small tmpfs, and is skipped for a user who may not mount one. Linux only.
"""

import argparse
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

_COMMAND = [sys.executable, "-B", "-m", "reviewer", "fix", "--no-cache"]
_PATIENCE_SECONDS = 120
_SHARED = "frontend/shared.py"  # It sorts after its users, so a naive order would be caught.
_INFER = """\
def infer_value(input_val, params, mod=None):
    return input_val.evaluate(params, mod)
"""
_CONVERTER = """\
from tvm import relay

from .shared import infer_value


def convert_topk(inputs, params):
    try:
        k = int(infer_value(inputs[1], params).numpy())
    except Exception:
        k = inputs[1]
    return relay.topk(inputs[0], k=k, dtype="int64")
"""

Files = dict[str, bytes]


def generate(dice: random.Random) -> Files:
    """Enough files for `fix` to start workers, in varied sizes so that a size limit stops some."""
    texts = {"reviewer.toml": "", "frontend/__init__.py": "", _SHARED: _INFER}
    texts |= {f"frontend/ops{n}.py": _CONVERTER + "#" * dice.randrange(9000) for n in range(20)}
    texts |= {f"frontend/table{n}.py": f"SIZE = {n}\n" for n in range(80)}
    return {name: text.encode() for name, text in texts.items()}


class Trial:
    """One copy of the project, and what may be done to a `fix` of it."""

    def __init__(self, root: Path, files: Files, dice: random.Random) -> None:
        self.root = root
        self._dice = dice
        shutil.rmtree(root, ignore_errors=True)
        for name, data in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(data)
        self.faults: list[str] = []
        self._runs: list[subprocess.Popen[bytes]] = []

    def files(self) -> Files:
        paths = (path for path in self.root.rglob("*") if path.is_file())
        return {path.relative_to(self.root).as_posix(): path.read_bytes() for path in paths}

    def start(self, prepare: Callable[[], None] | None = None) -> subprocess.Popen[bytes]:
        run = subprocess.Popen(
            _COMMAND,
            cwd=self.root,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            start_new_session=True,
            preexec_fn=prepare,
        )
        self._runs.append(run)
        return run

    def finish(self, run: subprocess.Popen[bytes], *statuses: int) -> None:
        try:
            complaints = run.communicate(timeout=_PATIENCE_SECONDS)[1].decode()
        except subprocess.TimeoutExpired:
            self.faults.append("a run never ended")
            return
        if run.returncode not in statuses or "Traceback" in complaints:
            self.faults.append(f"exit status {run.returncode}: {complaints[-300:]}")

    def end_workers(self) -> None:
        """Kill the workers that outlived a killed run. Each run has a process group of its own."""
        for run in self._runs:
            with suppress(ProcessLookupError):
                os.killpg(run.pid, signal.SIGKILL)
            run.wait()

    def stop_at_any_time(self, seconds: float) -> None:
        run = self.start()
        time.sleep(self._dice.uniform(0, seconds))
        run.kill()
        run.wait()

    def stop_while_writing(self, how: signal.Signals) -> None:
        """Stop `fix` when it writes a given temporary file, or as soon as it replaces a file."""
        shared, drafts = self.root / _SHARED, self._dice.randint(1, 40)
        inode, run = shared.stat().st_ino, self.start()
        while run.poll() is None and shared.stat().st_ino == inode:
            if drafts <= 20 and sum(map(_is_draft, os.listdir(shared.parent))) >= drafts:  # noqa: PTH208
                break
        run.send_signal(how)
        run.wait()

    def run_two(self) -> None:
        first = self.start()
        time.sleep(self._dice.uniform(0, 0.02))
        for run in (self.start(), first):
            self.finish(run, 0)

    def limit_file_size(self) -> None:
        size = self._dice.randrange(100, 6000)
        self.finish(self.start(partial(resource.setrlimit, resource.RLIMIT_FSIZE, (size, size))), 2)

    def fill_disk(self) -> None:
        filler = self.root.parent / "filler"
        filler.write_bytes(bytes(shutil.disk_usage(self.root).free - self._dice.randrange(60_000)))
        self.finish(self.start(), 2)
        filler.unlink()


def _is_draft(name: str) -> bool:
    return name.endswith(".tmp")


def inspect(trial: Trial, old: Files, new: Files) -> list[str]:
    """Classify the files that the mishap left, and check that a second run finishes the job."""
    found = trial.files()
    now = {name: data for name, data in found.items() if not _is_draft(name)}
    for name in sorted({*now, *old}):
        if now.get(name) not in (old.get(name), new.get(name)):
            trial.faults.append(f"{name} is neither its old nor its new self")
        if b"try_infer_value" in now.get(name, b"") and now.get(_SHARED) != new[_SHARED]:
            trial.faults.append(f"{name} calls a helper that was never written")
    trial.finish(trial.start(), 0)
    if trial.files() != new:
        trial.faults.append("a second run did not finish the job, or left drafts")
    state = "untouched" if now == old else "fixed" if now == new else "partly fixed"
    states = [state]
    if found != now:
        states.append("drafts left")
    if trial.faults:
        states.append("faults")
    return states


@contextmanager
def small_disk(folder: Path) -> Iterator[Path | None]:
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", str(folder)]
    if subprocess.run(mount, capture_output=True).returncode:
        yield None
        return
    try:
        yield folder
    finally:
        subprocess.run(["umount", str(folder)], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    dice = random.Random(options.seed)
    old = generate(dice)
    columns = ("untouched", "partly fixed", "fixed", "drafts left", "faults")
    faults = []
    with TemporaryDirectory() as scratch, small_disk(Path(scratch, "small")) as small:
        calm, started = Trial(Path(scratch, "calm"), old, dice), time.monotonic()
        calm.finish(calm.start(), 0)
        new, seconds = calm.files(), time.monotonic() - started
        if calm.faults or b"def try_infer_value" not in new[_SHARED]:
            sys.exit(f"an undisturbed run did not add the helper: {calm.faults}")
        mishaps: dict[str, Callable[[Trial], None]] = {
            "SIGKILL at any time": lambda trial: trial.stop_at_any_time(seconds),
            "SIGKILL while writing": lambda trial: trial.stop_while_writing(signal.SIGKILL),
            "SIGTERM while writing": lambda trial: trial.stop_while_writing(signal.SIGTERM),
            "Ctrl-C while writing": lambda trial: trial.stop_while_writing(signal.SIGINT),
            "Two at once": Trial.run_two,
            "A limit on file size": Trial.limit_file_size,
            **({"A full disk": Trial.fill_disk} if small else {}),
        }
        print("| Mishap |", *(f"{each.capitalize()} |" for each in columns))
        print("|---" * (len(columns) + 1) + "|")
        for name, mishap in mishaps.items():
            folder = small if small and mishap is Trial.fill_disk else Path(scratch)
            states: Counter[str] = Counter()
            for _ in range(options.trials):
                trial = Trial(folder / "project", old, dice)
                try:
                    mishap(trial)
                    states.update(inspect(trial, old, new))
                finally:
                    trial.end_workers()
                faults += [f"{name}: {fault}" for fault in trial.faults]
            print(f"| {name} |", *(f"{states[each]} |" for each in columns), flush=True)
    if not small:
        print("A full disk was not tried: this user cannot mount a tmpfs.")
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
