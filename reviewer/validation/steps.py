"""The steps of a validation, done by workers and remembered where that is sound."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from reviewer.validation.cache import Cache, digest
from reviewer.validation.catalogue import Case
from reviewer.validation.frontends import FrontendPackage
from reviewer.validation.supervisor import Failure, OnStage, Outcome, Worker

_TORCH = ["torch", "torchvision", "torch._dynamo"]


@dataclass(frozen=True)
class Bench:
    """What the steps share. `scratch` lasts for the run."""

    python: str
    timeout: float
    needs_cuda: bool
    scratch: Path
    cache: Cache

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def remembered(
        self, case: Case, key: str, step: Callable[[Path], Outcome]
    ) -> tuple[Outcome, Path]:
        """A user's model may depend on any file, so nothing about it outlasts the run."""

        def make(folder: Path) -> bool:
            outcome = step(folder)
            (folder / "outcome.json").write_text(json.dumps(asdict(outcome)))
            return case.is_built_in and (outcome.failure is None or _will_recur(outcome.failure))

        folder = self.cache.entry(digest(case.model, case.route, key), make)
        saved = json.loads((folder / "outcome.json").read_text())
        failure = saved["failure"] and Failure(**saved["failure"])
        return Outcome(**{**saved, "failure": failure}), folder


def _will_recur(failure: Failure) -> bool:
    """Whether only a new frontend or a new TVM can mend it, rather than a change to the machine."""
    is_environment = failure.is_accident or failure.missing_module
    return failure.stage == "import" and not is_environment


class Exporter:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        setup = {"preload": _TORCH}
        self.worker = Worker(bench.python, bench.new_folder(), lambda: setup, bench.timeout)

    def export(self, case: Case, ir: str, packages: str, on_stage: OnStage) -> tuple[Outcome, Path]:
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
            options = {"needs_cuda": bench.needs_cuda, "preload": preload}
            return {"package": frontend.package, **copies, **options}

        self.worker = Worker(bench.python, folder, setup, bench.timeout)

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
        return self.worker.call(
            "build", on_stage, export=export, artifacts=artifacts, unless_ir=unless_ir
        )

    def run(
        self, built: Outcome, folder: Path, on_stage: OnStage, earlier: Path | None = None
    ) -> Outcome:
        """`built`, with what came of running its first artifact. The outputs stay in `folder`."""
        if not built.facts.get("compiled"):
            return built
        artifact, outputs = folder / built.facts["compiled"][0], folder / "outputs.npz"
        ran = self.worker.call("run", on_stage, artifact=artifact, save_to=outputs, earlier=earlier)
        return Outcome(
            built.facts | ran.facts,
            ran.failure or built.failure,
            built.seconds | ran.seconds,
            max(built.megabytes, ran.megabytes),
        )
