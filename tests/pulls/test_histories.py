"""Random histories of a pull request. REVIEWER_HISTORIES=500 plays that many."""

import os

import pytest
from history import History

from reviewer.pulls.client import Client

ROUNDS = 10


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("REVIEWER_HISTORIES", "6"))))
def test_every_clean_run_leaves_the_pull_request_right(pull, seed, tmp_path, monkeypatch):
    monkeypatch.setattr(Client, "let_settle", lambda client: None)
    history, report = History(pull, seed), tmp_path / "report.json"
    oracle, chance = history.oracle, history.random.random

    def run(*faults):
        """In the origin itself, which saves making a checkout."""
        print("run", *faults)
        text, regressions = history.report()
        report.write_text(text)
        for name, value in pull.environment().items():
            monkeypatch.setenv(name, value)
        oracle.before_run(regressions)
        pull.github.faults[:] = faults
        arguments = "pr", "--select=debug-print", "--fail-on=never", f"--validation={report}"
        job = pull.origin.run(*arguments)
        assert "Traceback" not in job.stderr
        oracle.after_any_run()
        if not faults:
            assert job.exit_code == 0, job.stderr
            oracle.after_clean_run()
        return arguments

    for _ in range(ROUNDS):
        while chance() < 0.4:
            run(history.fault())
            history.act()
        arguments = run()
        if chance() < 0.2:
            pull.github.requests.clear()
            pull.origin.run(*arguments)
            assert pull.github.writes == [], "a rerun is not idle"
        if chance() < 0.2:
            history.rename_function()
            run()
        history.act()
        while chance() < 0.5:
            history.act()
