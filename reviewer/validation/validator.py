"""Compares the two versions of one frontend on a list of models."""

from __future__ import annotations

from collections.abc import Sequence
from math import ceil

from reviewer.validation import fit
from reviewer.validation.catalogue import CHANGED, Model
from reviewer.validation.change import FrontendChange
from reviewer.validation.comparison import Comparison
from reviewer.validation.options import Options
from reviewer.validation.parallel import default_jobs, open_pool
from reviewer.validation.probes.probing import probe
from reviewer.validation.steps import Crew
from reviewer.validation.supervisor import OnStage, labelled
from reviewer.validation.toolchain import find_toolchain
from reviewer.validation.trial import Trial, Tried
from reviewer.validation.workspace import Workspace

# A crew takes about as long to start as this many small models take to compare.
_MODELS_PER_CREW = 4


def compare(
    change: FrontendChange,
    models: Sequence[Model],
    workspace: Workspace,
    options: Options,
    say: OnStage,
) -> Comparison:
    routes = {each.route for each in models if each.origin == CHANGED}
    comparison = probe(change, routes, workspace, options, say) if routes else Comparison()
    if fixed := [each for each in models if each.origin != CHANGED]:
        _compare_models(change, fixed, workspace, options, say, comparison)
    return comparison


def _compare_models(
    change: FrontendChange,
    models: Sequence[Model],
    workspace: Workspace,
    options: Options,
    say: OnStage,
    comparison: Comparison,
) -> None:
    jobs = min(options.jobs or default_jobs(), ceil(len(models) / _MODELS_PER_CREW))
    crews = [Crew(workspace, change, [each.route for each in models]) for _ in range(jobs)]
    with open_pool(crews, [worker for each in crews for worker in each.workers]) as pool:
        say("loading TVM")
        tools = find_toolchain(crews[0].head.worker, crews[0].base.worker, change.head.ir, options)

        def attempt(crew: Crew, model: Model) -> Tried:
            label = f"[{models.index(model) + 1}/{len(models)}] {model.name} by {model.route}"
            return Trial(change, workspace, options, tools, crew).of(model, labelled(say, label))

        results = pool.map(attempt, models)
    comparison.notes += filter(None, [tools.targets.note])
    for model, tried in zip(models, results, strict=True):
        comparison.results[model] = tried.result
        if tried.result.verdict:
            comparison.cover(tried.coverage)
        if tried.problem:
            comparison.problems.append(tried.problem)
    is_fruitless = not any(each.verdict for each in comparison.results.values())
    if is_fruitless and fit.is_another_tvm(change.head, tools.installation.tvm):
        comparison.notes.append(
            f"The installed TVM is not this tree's, and may not fit; {fit.ADVICE}."
        )
