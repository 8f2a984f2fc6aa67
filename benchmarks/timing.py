"""Times commands side by side."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NamedTuple

REVIEWER = str(Path(sys.executable).with_name("reviewer"))
# A command that has used this much CPU is not run again, as its rank is already clear.
_ENOUGH_SECONDS = 60


class Cost(NamedTuple):
    """CPU time of a process and its children, and the peak memory of the largest of them."""

    cpu_seconds: float
    wall_seconds: float
    megabytes: float


def measure(command: Sequence[str]) -> Cost:
    with TemporaryFile() as errors:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        elapsed = time.perf_counter() - started
        errors.seek(0)
        complaints = errors.read().decode(errors="replace")
    # Python exits with 1 on a crash, as a linter does on findings.
    if os.waitstatus_to_exitcode(status) not in (0, 1) or "Traceback (most" in complaints:
        sys.exit(f"{' '.join(command[:4])} failed:\n{complaints[-2000:]}")
    return Cost(usage.ru_utime + usage.ru_stime, elapsed, usage.ru_maxrss / 1024)


def _measure_cold(command: Sequence[str]) -> Cost:
    with TemporaryDirectory() as empty:
        return measure(["env", f"REVIEWER_CACHE_DIR={empty}", *command])


def compare(commands: Mapping[str, Sequence[str]], rounds: int, *, is_cold: bool = False) -> None:
    """Print the medians, with the CPU time as a multiple of the first command's."""
    costs: dict[str, list[Cost]] = {name: [] for name in commands}
    # Interleave the commands, so that other load on the machine affects all alike.
    for _ in range(rounds):
        for name, command in commands.items():
            if sum(each.cpu_seconds for each in costs[name]) < _ENOUGH_SECONDS:
                costs[name].append(_measure_cold(command) if is_cold else measure(command))
    medians = {name: Cost(*map(median, zip(*runs, strict=True))) for name, runs in costs.items()}
    baseline = next(iter(medians.values())).cpu_seconds
    print("| Command | CPU, s | Ratio | Wall, s | Peak memory, MB |\n|---|---|---|---|---|")
    for name, (cpu, wall, megabytes) in medians.items():
        print(f"| {name} | {cpu:.3f} | {cpu / baseline:.2f} | {wall:.3f} | {megabytes:.0f} |")
