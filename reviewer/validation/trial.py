"""Takes one model through both versions of a frontend, doing no more than the verdict needs."""

from __future__ import annotations

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from reviewer.errors import ReviewerError
from reviewer.validation import fit
from reviewer.validation.cache import Entry, digest
from reviewer.validation.catalogue import Case
from reviewer.validation.change import Coverage, FrontendChange
from reviewer.validation.options import Options
from reviewer.validation.outcomes import Failure, Outcome
from reviewer.validation.results import ModelResult
from reviewer.validation.steps import OUTPUTS, Bench, Exporter, Side
from reviewer.validation.supervisor import OnStage, install_worker, labelled
from reviewer.validation.targets import CPU, Targets
from reviewer.validation.toolchain import Toolchain, why_not_exported
from reviewer.validation.verdicts import has_same_ir, is_cut_short, judge


class Tried(NamedTuple):
    """`is_cut_short` says that the machine kept the model from going as far as it could."""

    result: ModelResult
    coverage: Coverage
    is_cut_short: bool = False


@dataclass(frozen=True)
class Trial:
    """What all the models of one comparison share."""

    change: FrontendChange
    bench: Bench
    options: Options
    tools: Toolchain
    exporter: Exporter
    base: Side
    head: Side

    def of(self, case: Case, say: OnStage) -> Tried:
        blank = ModelResult(case.name, self.change.head.ir, case.route, None, "")
        exported, export = self.exporter.export(case, blank.ir, self.tools.packages, say)
        if failure := exported.failure:
            detail = why_not_exported(failure, self.options.python)
            result = replace(blank, detail=detail, stage="export")
            return Tried(result, Coverage({}, {}), failure.is_transient)

        targets = self.tools.targets
        before, after = _Attempt(self, case, export, targets, say).outcomes()
        self._require_fit(before, after)
        may_fall_back = targets.gpu and self.options.target == "auto"
        if on_gpu := may_fall_back and _old_gpu_failure(before, after):
            targets = Targets()
            before, after = _Attempt(self, case, export, targets, labelled(say, CPU)).outcomes()

        coverage = Coverage(before.facts.get("hits", {}), after.facts.get("hits", {}))
        result = self._judge(blank, before, after, coverage)
        if after.has_run:
            result = replace(result, device=targets.gpu or "CPU")
        if on_gpu:
            cause = f"{on_gpu.stage}: {on_gpu.message.rstrip('.')}"
            fallback = f"It fell back to llvm, as neither version runs on CUDA ({cause})."
            result = replace(result, detail=f"{result.detail} {fallback}")
        return Tried(result, coverage, is_cut_short(before, after, result.verdict))

    def _require_fit(self, before: Outcome, after: Outcome) -> None:
        head, failure = self.change.head, after.failure
        if failure and (
            fit.is_misfit(failure, head, self.tools.tvm)
            or fit.is_shared_misfit(before.failure, failure, head)
        ):
            raise fit.misfit_error(failure, self.options.python)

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
        if before.failure and fit.is_misfit(before.failure, self.change.base, self.tools.tvm):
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
    case: Case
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
            before = self._build_base(names, self.trial.bench.new_folder())
        return before, after

    def _once(self) -> tuple[Outcome, Outcome]:
        trial, names = self.trial, self.targets.names
        before, earlier = self._remembered_base(())
        folder = trial.bench.new_folder()
        unless_ir = None if trial.options.compiles_identical_ir else before.facts.get("ir")
        after = trial.head.attempt(self.export.folder, names, folder, self.say, unless_ir=unless_ir)
        # A refusal is no regression if the base was wrong, which only running it can tell.
        is_refused = after.failure and after.failure.kind == "unsupported"
        is_different = is_refused or ("ir" in after.facts and not has_same_ir(before, after))
        if "ir" in before.facts and is_different:
            before, earlier = self._remembered_base(names)
        after = trial.head.run(after, folder, self.say, earlier if before.has_run else None)
        self._keep(folder, after.facts.get("compiled", ()))
        shutil.rmtree(folder)
        return before, after

    def _remembered_base(self, names: Sequence[str]) -> tuple[Outcome, Path]:
        """The outcome, and the file of outputs. With no targets, it is only imported."""
        trial, targets = self.trial, self.targets
        machine = (*names, targets.gpu or "", targets.nvcc_version) if names else ()
        key = digest(self.export.checksum, trial.change.base.identity, trial.tools.build, *machine)
        outcome, entry = trial.bench.remembered(
            self.case, key, lambda folder: self._build_base(names, folder)
        )
        return outcome, entry.folder / OUTPUTS

    def _build_base(self, names: Sequence[str], folder: Path) -> Outcome:
        base, say = self.trial.base, labelled(self.say, "base")
        outcome = base.run(base.attempt(self.export.folder, names, folder, say), folder, say)
        for name in names:
            shutil.rmtree(folder / name, ignore_errors=True)
        return outcome

    def _keep(self, folder: Path, compiled: Sequence[str]) -> None:
        keep, ir = self.trial.options.keep, self.trial.change.head.ir
        if keep is None:
            return
        stem = re.sub(r"[^\w-]+", "_", self.case.name).strip("_")
        try:
            install_worker(keep)
            # An earlier build, for whichever target, must not pass for this one.
            for earlier in keep.glob(f"{stem}-{ir}-{self.case.route}-*/manifest.json"):
                shutil.rmtree(earlier.parent)
            for name in compiled:
                kept = keep / f"{stem}-{ir}-{self.case.route}-{name}"
                shutil.copytree(folder / name, kept, dirs_exist_ok=True)
        except OSError as error:
            raise ReviewerError(f"--keep cannot write to {keep}: {error}") from None
