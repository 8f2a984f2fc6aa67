"""Compares the two versions of one frontend on a list of models."""

from __future__ import annotations

import signal
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from reviewer.validation import fit
from reviewer.validation.cache import Cache
from reviewer.validation.catalogue import Case
from reviewer.validation.change import FrontendChange
from reviewer.validation.options import Options
from reviewer.validation.results import ModelResult
from reviewer.validation.steps import Bench, Exporter, Side
from reviewer.validation.supervisor import OnStage, labelled
from reviewer.validation.toolchain import find_toolchain
from reviewer.validation.trial import Trial, Tried


@dataclass
class Comparison:
    """`base_hits` and `head_hits` hold only what ran in models that could be compared."""

    results: dict[Case, ModelResult] = field(default_factory=dict)
    base_hits: defaultdict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    head_hits: defaultdict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def add(self, case: Case, tried: Tried) -> None:
        self.results[case] = tried.result
        for total, hits in zip((self.base_hits, self.head_hits), tried.coverage, strict=True):
            for file, places in hits.items() if tried.result.verdict else ():
                total[file].update(places)
        if tried.is_cut_short:
            name = f"`{case.name}` by {case.route}"
            self.problems.append(f"{name} was cut short, perhaps for want of time, memory or disk.")


@contextmanager
def open_bench(options: Options) -> Iterator[Bench]:
    """Being told to end unwinds as Ctrl-C does, so that no worker or file is left."""
    heeded = (e for e in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(e) != signal.SIG_IGN)
    before = {each: signal.signal(each, signal.default_int_handler) for each in heeded}
    try:
        with tempfile.TemporaryDirectory(prefix="reviewer-") as name:
            yield Bench(options.python, options.timeout, Path(name), Cache.of_user(Path(name)))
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
        tools = find_toolchain([head.worker, base.worker], change.head.ir, options)
        comparison.notes += filter(None, [tools.targets.note])
        trial = Trial(change, bench, options, tools, exporter, base, head)
        for number, case in enumerate(cases, 1):
            label = f"[{number}/{len(cases)}] {case.name} by {case.route}"
            comparison.add(case, trial.of(case, labelled(say, label)))
    is_fruitless = not any(each.verdict for each in comparison.results.values())
    if is_fruitless and fit.is_another_tvm(change.head, tools.tvm):
        comparison.notes.append(
            f"The installed TVM is not this tree's, and may not fit; {fit.ADVICE}."
        )
    return comparison
