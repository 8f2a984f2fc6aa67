"""Takes one model through both versions of a frontend, doing no more than the verdict needs."""

from __future__ import annotations

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from reviewer.engine.caches import digest
from reviewer.errors import ReviewerError
from reviewer.validation import fit
from reviewer.validation.cache import Entry
from reviewer.validation.catalogue import Model
from reviewer.validation.change import Coverage, FrontendChange
from reviewer.validation.options import Options
from reviewer.validation.outcomes import Failure, Outcome
from reviewer.validation.results import ModelResult
from reviewer.validation.steps import OUTPUTS, Crew, remembered
from reviewer.validation.supervisor import OnStage, install_worker, labelled
from reviewer.validation.targets import CPU, Targets
from reviewer.validation.toolchain import Toolchain, why_not_exported
from reviewer.validation.verdicts import has_same_ir, is_cut_short, judge
from reviewer.validation.workspace import Workspace


class Tried(NamedTuple):
    """`problem` says what kept the model from going as far as it could, other than the change."""

    result: ModelResult
    coverage: Coverage
    problem: str | None = None


@dataclass(frozen=True)
class Trial:
    """What all the models of one comparison share."""

    change: FrontendChange
    workspace: Workspace
    options: Options
    tools: Toolchain
    crew: Crew

    def of(self, model: Model, say: OnStage) -> Tried:
        blank = ModelResult(model.name, self.change.head.ir, model.route, None, "")
        name, packages = f"`{model.name}` by {model.route}", self.tools.installation.packages
        cut_short = f"{name} was cut short, perhaps for want of time, memory or disk."
        exported, export = self.crew.exporter.export(model, blank.ir, packages, say)
        if failure := exported.failure:
            detail = why_not_exported(failure, self.options.python)
            result = replace(blank, detail=detail, stage="export")
            return Tried(result, Coverage({}, {}), cut_short if failure.is_transient else None)

        targets = self.tools.targets
        before, after = _Attempt(self, model, export, targets, say).outcomes()
        if misfit := self._misfit(before, after):
            error = fit.misfit_error(misfit, self.options.python)
            if misfit.stage == "load":  # No other model could do better.
                raise error
            result = replace(
                blank, detail="The frontend does not fit this TVM.", stage=misfit.stage
            )
            return Tried(result, Coverage({}, {}), f"Some models were not compared: {error}.")
        may_fall_back = targets.gpu and self.options.target == "auto"
        if on_gpu := may_fall_back and _old_gpu_failure(before, after):
            targets = Targets()
            before, after = _Attempt(self, model, export, targets, labelled(say, CPU)).outcomes()

        coverage = Coverage(before.facts.get("hits", {}), after.facts.get("hits", {}))
        result = self._judge(blank, before, after, coverage)
        if after.has_run:
            result = replace(result, device=targets.gpu or "CPU")
        if on_gpu:
            cause = f"{on_gpu.stage}: {on_gpu.message.rstrip('.')}"
            fallback = f"It fell back to llvm, as neither version runs on CUDA ({cause})."
            result = replace(result, detail=f"{result.detail} {fallback}")
        was_cut_short = is_cut_short(before, after, result.verdict)
        return Tried(result, coverage, cut_short if was_cut_short else None)

    def _misfit(self, before: Outcome, after: Outcome) -> Failure | None:
        head, failure = self.change.head, after.failure
        is_misfit = fit.is_misfit(failure, head, self.tools.installation.tvm)
        return failure if is_misfit or fit.is_shared_misfit(before.failure, failure, head) else None

    def _judge(
        self, blank: ModelResult, before: Outcome, after: Outcome, coverage: Coverage
    ) -> ModelResult:
        ran = self.change.evidence(coverage)
        lines = dict.fromkeys(f"{e.file}:{e.place.lines[0]}" for e in ran if not e.is_deleted)
        is_covered = bool(ran) or not self.change.files_with_new_code
        if after.failure and after.failure.frontend_line:
            is_covered |= self.change.has_written(after.failure.frontend_line)
        blank = replace(blank, changed_lines_run=list(lines))
        result = judge(blank, before, after, is_covered=is_covered)
        if before.failure and fit.is_misfit(
            before.failure, self.change.base, self.tools.installation.tvm
        ):
            detail = f"The base's frontend does not fit this TVM. {result.detail}"
            return replace(result, verdict=None, detail=detail)
        return result


def _old_gpu_failure(before: Outcome, after: Outcome) -> Failure | None:
    """What keeps both versions off the GPU, if that is not a passing want of time or memory."""
    failures = [each.failure for each in (before, after) if each.failure]
    if before.has_run or after.has_run or any(each.is_shortage for each in failures):
        return None
    return next((each for each in failures if each.stage in ("compile", "run")), None)


@dataclass(frozen=True)
class _Attempt:
    """One model, for one choice of targets."""

    trial: Trial
    model: Model
    export: Entry
    targets: Targets
    say: OnStage

    def outcomes(self) -> tuple[Outcome, Outcome]:
        """A failure that the machine may have caused must recur, and must spare the base."""
        before, after = self._once()
        if after.failure and after.failure.is_transient and after.failure.kind != "timeout":
            before, after = self._once()
        is_settled = before.failure or after.has_run or has_same_ir(before, after)
        if after.failure and after.failure.is_transient and not is_settled:
            names = self.targets.names if "ir" in after.facts else ()
            before = self._build_base(names, self.trial.workspace.new_folder())
        return before, after

    def _once(self) -> tuple[Outcome, Outcome]:
        trial, names = self.trial, self.targets.names
        before, earlier = self._remembered_base(())
        folder = trial.workspace.new_folder()
        unless_ir = None if trial.options.compiles_identical_ir else before.facts.get("ir")
        after = trial.crew.head.attempt(
            self.export.folder, names, folder, self.say, unless_ir=unless_ir
        )
        # A refusal is no regression if the base was wrong, which only running it can tell.
        is_refused = after.failure and after.failure.kind == "unsupported"
        is_different = is_refused or ("ir" in after.facts and not has_same_ir(before, after))
        if "ir" in before.facts and is_different:
            before, earlier = self._remembered_base(names)
        after = trial.crew.head.run(after, folder, self.say, earlier if before.has_run else None)
        self._keep(folder, after.facts.get("compiled", ()))
        shutil.rmtree(folder)
        return before, after

    def _remembered_base(self, names: Sequence[str]) -> tuple[Outcome, Path]:
        """The outcome, and the file of outputs. With no targets, it is only imported."""
        trial, targets = self.trial, self.targets
        machine = (*names, targets.gpu or "", targets.nvcc_version) if names else ()
        key = digest(
            self.export.checksum,
            trial.change.base.identity,
            trial.tools.installation.build,
            *machine,
        )
        outcome, entry = remembered(
            trial.workspace, self.model, key, lambda folder: self._build_base(names, folder)
        )
        return outcome, entry.folder / OUTPUTS

    def _build_base(self, names: Sequence[str], folder: Path) -> Outcome:
        base, say = self.trial.crew.base, labelled(self.say, "base")
        outcome = base.run(base.attempt(self.export.folder, names, folder, say), folder, say)
        for name in names:
            shutil.rmtree(folder / name, ignore_errors=True)
        return outcome

    def _keep(self, folder: Path, compiled: Sequence[str]) -> None:
        keep, ir = self.trial.options.keep, self.trial.change.head.ir
        if keep is None:
            return
        stem = re.sub(r"[^\w-]+", "_", self.model.name).strip("_")
        try:
            install_worker(keep)
            # An earlier build, for whichever target, must not pass for this one.
            for earlier in keep.glob(f"{stem}-{ir}-{self.model.route}-*/manifest.json"):
                shutil.rmtree(earlier.parent)
            for name in compiled:
                kept = keep / f"{stem}-{ir}-{self.model.route}-{name}"
                shutil.copytree(folder / name, kept, dirs_exist_ok=True)
        except OSError as error:
            raise ReviewerError(f"--keep cannot write to {keep}: {error}") from None
