"""Stores samples of what the installed release writes.

Usage, in tests/: PYTHONPATH=pulls python -m released.record RELEASE SAMPLE...
"""

import json
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from released import observing, samples
from released.snapshots import FOLDER
from scenario import Scenario
from workspace import Workspace

from reviewer.engine.registry import all_rules


def project(scratch, files):
    workspace = Workspace(Path(mkdtemp(dir=scratch)).resolve())
    workspace.write(files)
    return workspace


def settings(scratch):
    return {
        name: {"files": files, "effects": observing.effects_of_settings(project(scratch, files))}
        for name, files in samples.PROJECTS_WITH_SETTINGS.items()
    }


def fingerprints(scratch):
    examples = [
        (rule.name, {**example.files, example.path: example.code})
        for rule in all_rules().values()
        for example in rule.bad
    ]
    return [
        {
            "rule": rule,
            "files": files,
            "fingerprints": observing.fingerprints(project(scratch, files), rule),
        }
        for rule, files in [*examples, ("infer-value-try", samples.UNUSUAL_CODE)]
    ]


def check(scratch):
    arguments = ["--select", samples.CHECKED_RULES]
    result = observing.report(project(scratch, samples.CHECKED), *arguments)
    return {"files": samples.CHECKED, "arguments": arguments, **result}


def comments(scratch):
    pull = Scenario(Path(mkdtemp(dir=scratch)))
    github = pull.github
    try:
        pull.open({}, samples.PULL_REQUEST)
        pull.run(PYTHONPATH=os.environ.get("PYTHONPATH", ""))
    finally:
        github.close()
    kept = ("path", "line", "start_line", "body")
    posted = {
        "review": github.reviews[0]["body"],
        "summary": pull.summary,
        "inline": [{key: each[key] for key in kept if key in each} for each in github.comments],
    }
    without_port = json.dumps(posted).replace(github.url, "https://github.invalid")
    return {"files": samples.PULL_REQUEST, **json.loads(without_port)}


def ledger(scratch):
    return {key: value for key, value in comments(scratch).items() if key != "inline"}


def baseline(scratch):
    workspace = project(scratch, samples.ACCEPTED)
    count = len(workspace.findings())
    workspace.run("baseline")
    text = workspace.read("reviewer-baseline.txt")
    return {"files": samples.ACCEPTED, "findings": count, "text": text}


SAMPLES = {
    each.__name__: each for each in (settings, fingerprints, check, comments, ledger, baseline)
}


def record(release, *names):
    (folder := FOLDER / release).mkdir(exist_ok=True)
    for name in names:
        with TemporaryDirectory() as scratch:
            text = json.dumps(SAMPLES[name](scratch), indent=1)
        with (folder / f"{name}.json").open("x") as file:
            file.write(f"{text}\n")


if __name__ == "__main__":
    record(*sys.argv[1:])
