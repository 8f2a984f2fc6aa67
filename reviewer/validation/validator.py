"""Takes each model through both versions of a frontend, doing no more than the verdict needs."""

from __future__ import annotations

import re
import shutil
import signal
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from reviewer.errors import ReviewerError
from reviewer.validation import toolchain
from reviewer.validation.cache import Cache, digest
from reviewer.validation.catalogue import Case
from reviewer.validation.change import Coverage, FrontendChange
from reviewer.validation.options import Options
from reviewer.validation.results import ModelResult
from reviewer.validation.steps import Bench, Exporter, Side
from reviewer.validation.supervisor import OnStage, Outcome, install_worker
from reviewer.validation.toolchain import Toolchain
from reviewer.validation.verdicts import has_same_ir, judge


@dataclass
class Comparison:
    """`base_hits` and `head_hits` hold only what ran in models that could be compared."""

    results: dict[Case, ModelResult] = field(default_factory=dict)
    base_hits: defaultdict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    head_hits: defaultdict[str, set[int]] = field(default_factory=lambda: defaultdict(set))

    def add(self, case: Case, result: ModelResult, coverage: Coverage) -> None:
        self.results[case] = result
        for total, hits in zip((self.base_hits, self.head_hits), coverage, strict=True):
            for file, places in hits.items() if result.verdict else ():
                total[file].update(places)


@contextmanager
def open_bench(options: Options) -> Iterator[Bench]:
    """Being told to end unwinds as Ctrl-C does, so that no worker or file is left."""
    heeded = (e for e in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(e) != signal.SIG_IGN)
    before = {each: signal.signal(each, signal.default_int_handler) for each in heeded}
    try:
        with tempfile.TemporaryDirectory(prefix="reviewer-") as name:
            scratch, needs_cuda = Path(name), options.target == "cuda"
            yield Bench(
                options.python, options.timeout, needs_cuda, scratch, Cache.of_user(scratch)
            )
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)


def compare(
    change: FrontendChange, cases: Sequence[Case], bench: Bench, options: Options, say: OnStage
) -> Comparison:
    routes = [each.route for each in cases]
    # All of the base is watched, so that what is remembered about it serves any later change.
    base = Side(bench, change.base, change.base.files, routes)
    head = Side(bench, change.head, change.files, routes)
    exporter = Exporter(bench)
    comparison = Comparison()
    with ExitStack() as stack:
        for each in (base, head, exporter):
            stack.callback(each.worker.stop)
        say("loading TVM")
        tools = _find_toolchain(base, head, change, options)
        trial = _ModelTrial(change, bench, options, tools, exporter, base, head)
        for number, case in enumerate(cases, 1):
            label = f"[{number}/{len(cases)}] {case.name} by {case.route}"
            comparison.add(case, *trial.of(case, _labelled(say, label)))
    return comparison


def _find_toolchain(base: Side, head: Side, change: FrontendChange, options: Options) -> Toolchain:
    for side in (head, base):  # If only the new version fails to load, that is a regression.
        described = side.worker.call("describe", lambda stage: None)
        if not described.failure:
            return Toolchain.from_description(described, options)
    assert described.failure
    raise toolchain.cannot_load(described.failure, change.head, options.python)


def _labelled(say: OnStage, label: str) -> OnStage:
    return lambda stage: say(f"{label}: {stage}")


@dataclass(frozen=True)
class _ModelTrial:
    change: FrontendChange
    bench: Bench
    options: Options
    tools: Toolchain
    exporter: Exporter
    base: Side
    head: Side

    def of(self, case: Case, say: OnStage) -> tuple[ModelResult, Coverage]:
        blank = ModelResult(case.name, self.change.head.ir, case.route, None, "")
        exported, export = self.exporter.export(case, blank.ir, self.tools.packages, say)
        if failure := exported.failure:
            detail = toolchain.why_not_exported(failure, self.options.python)
            return replace(blank, detail=detail, stage="export"), Coverage({}, {})

        before, _ = self._at_base(case, export, (), say)
        folder, earlier = self.bench.new_folder(), None
        unless_ir = None if self.options.compiles_identical_ir else before.facts.get("ir")
        after = self.head.attempt(export, self.tools.targets, folder, say, unless_ir=unless_ir)
        if "ir" in before.facts and "ir" in after.facts and not has_same_ir(before, after):
            before, earlier = self._at_base(case, export, self.tools.targets, say)
        after = self.head.run(after, folder, say, earlier if "reference" in before.facts else None)
        if failure := toolchain.shared_mismatch(before.failure, after.failure):
            raise toolchain.mismatch(failure, self.options.python)
        self._keep(case, folder, after.facts.get("compiled", ()))
        shutil.rmtree(folder)

        coverage = Coverage(before.facts.get("hits", {}), after.facts.get("hits", {}))
        ran = self.change.evidence(coverage)
        lines = dict.fromkeys(f"{e.file}:{e.place.lines[0]}" for e in ran if not e.is_deleted)
        blank = replace(blank, changed_lines_run=list(lines))
        is_covered = bool(ran) or not self.change.files_with_new_code
        return judge(blank, before, after, is_covered=is_covered), coverage

    def _at_base(
        self, case: Case, export: Path, targets: Sequence[str], say: OnStage
    ) -> tuple[Outcome, Path]:
        """The outcome, and the file of outputs. With no `targets`, it is only imported."""

        def step(folder: Path) -> Outcome:
            on_stage = _labelled(say, "base")
            outcome = self.base.run(
                self.base.attempt(export, targets, folder, on_stage), folder, on_stage
            )
            for target in targets:
                shutil.rmtree(folder / target, ignore_errors=True)
            return outcome

        key = digest(export.name, self.change.base.identity, self.tools.build, *targets)
        outcome, folder = self.bench.remembered(case, key, step)
        return outcome, folder / "outputs.npz"

    def _keep(self, case: Case, folder: Path, compiled: Sequence[str]) -> None:
        if self.options.keep is None:
            return
        stem = re.sub(r"[^\w-]+", "_", case.name).strip("_")
        try:
            install_worker(self.options.keep)
            for target in self.tools.targets:
                kept = self.options.keep / f"{stem}-{self.change.head.ir}-{case.route}-{target}"
                if kept.exists():  # An earlier run's build must not pass for this one's.
                    shutil.rmtree(kept)
                if target in compiled:
                    shutil.copytree(folder / target, kept)
        except OSError as error:
            raise ReviewerError(f"--keep cannot write to {self.options.keep}: {error}") from None
