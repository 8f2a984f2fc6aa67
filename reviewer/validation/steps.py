"""The steps of a validation, done by workers and remembered where that is sound."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from reviewer.validation.cache import Cache, Entry, digest
from reviewer.validation.catalogue import Case
from reviewer.validation.frontends import FrontendPackage
from reviewer.validation.outcomes import Failure, Outcome
from reviewer.validation.supervisor import OnStage, Worker
from reviewer.validation.targets import CPU

OUTPUTS = "outputs.npz"
_TORCH = ["torch", "torchvision", "torch._dynamo"]


@dataclass(frozen=True)
class Bench:
    """What the steps share. `scratch` lasts for the run."""

    python: str
    timeout: float
    scratch: Path
    cache: Cache

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def remembered(
        self, case: Case, key: str, step: Callable[[Path], Outcome]
    ) -> tuple[Outcome, Entry]:
        """A user's model may depend on any file, so nothing about it outlasts the run."""

        def make(folder: Path) -> bool:
            outcome = step(folder)
            (folder / "outcome.json").write_text(json.dumps(asdict(outcome)))
            return case.is_built_in and (outcome.failure is None or _will_recur(outcome.failure))

        entry = self.cache.entry(digest(case.model, case.route, key), make)
        return Outcome.from_dict(json.loads((entry.folder / "outcome.json").read_text())), entry


def _will_recur(failure: Failure) -> bool:
    """Whether only a new frontend or a new TVM can mend it, rather than a change to the machine."""
    is_environment = failure.is_transient or failure.missing_module
    return failure.stage == "import" and not is_environment


class Exporter:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        setup = {"preload": _TORCH}
        self.worker = Worker(bench.python, bench.new_folder(), lambda: setup, bench.timeout)

    def export(
        self, case: Case, ir: str, packages: str, on_stage: OnStage
    ) -> tuple[Outcome, Entry]:
        def step(folder: Path) -> Outcome:
            what = {"model": case.model, "ir": ir, "route": case.route}
            return self.worker.call("export", on_stage, **what, folder=folder)

        return self._bench.remembered(case, digest("export", ir, packages), step)


class Side:
    """One version of the frontend, in a worker of its own. It records what runs in `watched`."""

    def __init__(
        self, bench: Bench, frontend: FrontendPackage, watched: Iterable[str], routes: Sequence[str]
    ) -> None:
        folder = bench.new_folder()

        def setup() -> dict[str, object]:
            copies = {name: folder / name for name in ("frontend", "instrumented")}
            frontend.write_to(copies["frontend"], copies["instrumented"], watched)
            preload = [*(_TORCH * ("torch" in routes)), *(["onnx"] * ("onnx" in routes))]
            return {"package": frontend.package, "preload": preload, **copies}

        self.worker = Worker(bench.python, folder, setup, bench.timeout)
        self._is_relay = frontend.ir == "relay"

    def attempt(
        self,
        export: Path,
        targets: Sequence[str],
        folder: Path,
        on_stage: OnStage,
        *,
        unless_ir: str | None = None,
    ) -> Outcome:
        """Import the model, and compile it into a folder in `folder` for each target."""
        artifacts = {target: folder / target for target in targets}
        # Relay's schedules ask the device for its architecture.
        on_gpu = self._is_relay and bool(targets) and targets[0] != CPU
        what = {"export": export, "artifacts": artifacts, "unless_ir": unless_ir}
        return self.worker.call("build", on_stage, on_gpu=on_gpu, **what)

    def run(
        self, built: Outcome, folder: Path, on_stage: OnStage, earlier: Path | None = None
    ) -> Outcome:
        """`built`, with what came of running its first artifact. The outputs stay in `folder`."""
        if not built.facts.get("compiled"):
            return built
        target = built.facts["compiled"][0]
        files = {"artifact": folder / target, "save_to": folder / OUTPUTS, "earlier": earlier}
        ran = self.worker.call("run", on_stage, on_gpu=target != CPU, **files)
        return Outcome(
            built.facts | ran.facts,
            ran.failure or built.failure,
            built.seconds | ran.seconds,
            max(built.megabytes, ran.megabytes),
        )
