"""The steps of a validation, done by workers and remembered where that is sound."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

from reviewer.engine.caches import digest
from reviewer.validation.cache import Entry
from reviewer.validation.catalogue import Model
from reviewer.validation.change import FrontendChange
from reviewer.validation.frontends import FrontendPackage
from reviewer.validation.outcomes import Failure, Outcome
from reviewer.validation.supervisor import OnStage, Worker
from reviewer.validation.targets import CPU
from reviewer.validation.worker.routes import ROUTES
from reviewer.validation.worker.routes.route import TORCH_MODULES
from reviewer.validation.workspace import Workspace

OUTPUTS = "outputs.npz"


def remembered(
    workspace: Workspace, model: Model, key: str, step: Callable[[Path], Outcome]
) -> tuple[Outcome, Entry]:
    """A user's model may depend on any file, so nothing about it outlasts the run."""

    def make(folder: Path) -> bool:
        outcome = step(folder)
        (folder / "outcome.json").write_text(json.dumps(asdict(outcome)))
        return model.is_built_in and (outcome.failure is None or _will_recur(outcome.failure))

    entry = workspace.cache.entry(digest(model.origin, model.route, key), make)
    return Outcome.from_dict(json.loads((entry.folder / "outcome.json").read_text())), entry


def _will_recur(failure: Failure) -> bool:
    """Whether only a new frontend or a new TVM can mend it, rather than a change to the machine."""
    is_environment = failure.is_transient or failure.missing_module
    return failure.stage == "import" and not is_environment


class Exporter:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        setup = {"preload": TORCH_MODULES}
        self.worker = Worker(
            workspace.python, workspace.new_folder(), lambda: setup, workspace.timeout
        )

    def export(
        self, model: Model, ir: str, packages: str, on_stage: OnStage
    ) -> tuple[Outcome, Entry]:
        def step(folder: Path) -> Outcome:
            what = {"model": model.origin, "ir": ir, "route": model.route}
            return self.worker.call("export", on_stage, **what, folder=folder)

        return remembered(self._workspace, model, digest("export", ir, packages), step)


class Side:
    """One version of the frontend, in a worker of its own. It records what runs in `watched`."""

    def __init__(
        self,
        workspace: Workspace,
        frontend: FrontendPackage,
        watched: Iterable[str],
        routes: Sequence[str],
    ) -> None:
        folder = workspace.new_folder()

        def setup() -> dict[str, object]:
            preload = [name for each in routes for name in ROUTES[frontend.ir][each].preload]
            return {"frontend": frontend.copy_to(folder, watched)._asdict(), "preload": preload}

        self.worker = Worker(workspace.python, folder, setup, workspace.timeout)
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


class Crew:
    """The workers that one model needs."""

    def __init__(self, workspace: Workspace, change: FrontendChange, routes: Sequence[str]) -> None:
        self.exporter = Exporter(workspace)
        # All of the base is watched, so that what is remembered about it serves any later change.
        self.base = Side(workspace, change.base, change.base.files, routes)
        self.head = Side(workspace, change.head, change.files, routes)
        self.workers = [each.worker for each in (self.exporter, self.base, self.head)]
