"""The bot follows a symbolic link inside a commit, as `check` does on disk."""

import pytest
from scenario import converter

FIXTURE = "import pytest\n@pytest.fixture\ndef size():\n    return 1\n"
USER = "def test_it(size):\n    assert size\n"
QUIET, NOISY = converter("abs"), converter("abs", noisy=["abs"])


def link(pull, links):
    for name, target in links.items():
        path = pull.origin.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.symlink_to(target)


def new_findings(pull):
    """How many the bot reports, which must be as many as `check` does."""
    count = int(pull.run().outputs["findings"])
    assert count == len(pull.origin.findings("--since", "main"))
    return count


def test_a_linked_conftest_gives_its_fixtures(pull):
    link(pull, {"tests/conftest.py": "../shared/fixtures.py"})
    pull.open({"shared/fixtures.py": FIXTURE}, {"tests/test_a.py": USER})
    job = pull.run()
    assert (job.returncode, job.outputs["findings"], pull.places) == (0, "0", [])


STAR = "from lib import *\n"
CHANGES = {
    "target": ({"tests/conftest.py": "../one/f.py"}, {}, {"one/f.py": "x = 1\n"}),
    "link": ({"tests/conftest.py": "../one/f.py"}, {"tests/conftest.py": "../two/f.py"}, {}),
    "chain": ({"tests/conftest.py": "../via", "via": "one/f.py"}, {"via": "two/f.py"}, {}),
    "folder": ({"lib": "one", "tests/conftest.py": "../star.py"}, {"lib": "two"}, {}),
    "in a folder": ({"lib": "one", "tests/conftest.py": "../star.py"}, {}, {"one/f.py": "x = 1\n"}),
}


@pytest.mark.parametrize("kind", CHANGES)
def test_a_change_behind_a_link_reaches_the_tests_that_rely_on_it(pull, kind):
    links, retargeted, edits = CHANGES[kind]
    link(pull, links)
    packages = {f"{name}/__init__.py": "from .f import *\n" for name in ("one", "two")}
    files = {"one/f.py": FIXTURE, "two/f.py": "", "star.py": STAR, "tests/test_a.py": USER}
    pull.open(packages | files, {})
    assert pull.origin.findings() == []
    link(pull, retargeted)
    pull.push(edits)
    assert new_findings(pull) == 1
    assert "tests/test_a.py" in pull.summary


@pytest.mark.parametrize("target", ["real.py", ".hidden/real.py", "real.txt"])
def test_a_finding_has_one_comment_and_it_is_on_the_real_file(pull, target):
    link(pull, {"a.py": target, "b.py": "a.py"})
    pull.open({target: QUIET}, {target: NOISY})
    assert new_findings(pull) == 1
    assert pull.places == [(target, 6)]


def test_a_link_does_not_bring_an_excluded_file_back(pull):
    link(pull, {"a.py": "vendor/a.py"})
    pull.open({"reviewer.toml": 'exclude = ["vendor/"]\n'}, {"vendor/a.py": NOISY})
    assert new_findings(pull) == 0


def test_the_settings_and_a_named_folder_may_be_links(pull):
    link(pull, {"reviewer.toml": "ci/settings.toml", "src": "python"})
    change = {"python/a.py": NOISY, "python/b.py": NOISY, "c.py": NOISY}
    pull.open({"ci/settings.toml": 'exclude = ["b.py"]\n'}, change)
    assert pull.run("src").outputs["findings"] == "1"
    assert pull.places == [("python/a.py", 6)]


def test_a_file_that_moves_and_leaves_a_link_has_nothing_new(pull):
    pull.open({"a.py": NOISY}, {"b.py": NOISY})
    link(pull, {"a.py": "b.py"})
    pull.push()
    assert new_findings(pull) == 0


def test_a_deleted_link_excuses_no_copy(pull):
    link(pull, {"link.py": "a.py"})
    pull.open({"a.py": NOISY}, {"copy.py": NOISY})
    pull.origin.git("rm", "--quiet", "link.py")
    pull.push()
    assert new_findings(pull) == 1
