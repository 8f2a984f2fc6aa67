"""The hooks on a real push to a bare repository, and with pre-commit's --from-ref."""

import pytest
from hooked import MORE, OLD, PRE_COMMIT, Hooked, converter

CLEAN = converter()
HOOKS = ["reviewer-check-new", "reviewer-fix-new", "reviewer-check", "reviewer-fix"]
FIXTURE = "import pytest\n@pytest.fixture\ndef size():\n    return 1\n"
USER = "def test_it(size):\n    assert size\n"


class Pusher(Hooked):
    def start(self, hook="reviewer-check-new", files=None, *, published=True):
        self.commit(files or {"a.py": CLEAN})
        self.install(hook, "--hook-type", "pre-push")
        self.add_remote("origin")
        if published:
            self.publish("main")

    def add_remote(self, name):
        self.git("init", "--quiet", "--bare", f"../{name}")
        self.git("remote", "add", name, f"../{name}")

    def branch(self, name, files):
        """Commit on a new branch, and go back."""
        self.git("switch", "--quiet", "--create", name)
        self.commit(files)
        self.git("switch", "--quiet", "-")

    def publish(self, branch, remote="origin"):
        self.git("push", "--quiet", "--no-verify", remote, branch)

    def pushing(self, *arguments):
        return self.stops("git", "push", "origin", *arguments)


@pytest.fixture
def clone(repository):
    return Pusher(repository.root)


@pytest.mark.parametrize("name", ["a.py", "added/b.py"])
@pytest.mark.parametrize("hook", HOOKS)
def test_a_branch_that_is_not_checked_out_is_checked_and_not_fixed(clone, hook, name):
    clone.start(hook)
    clone.branch("topic", {name: OLD})
    before = clone.snapshot()
    assert clone.pushing("topic") == [f"{name}:3"]
    assert "print(x)" in clone.output
    assert ("not checked out" in clone.output) == ("fix" in hook)
    assert clone.snapshot() == before


@pytest.mark.parametrize("hook", HOOKS)
def test_what_only_the_disk_has_stops_no_push(clone, hook):
    clone.start(hook, {"a.py": OLD, "gone.py": OLD})
    clone.git("switch", "--quiet", "--create", "topic")
    clone.git("rm", "--quiet", "gone.py")
    clone.commit({"a.py": CLEAN})
    clone.git("switch", "--quiet", "main")
    clone.commit({"a.py": MORE})
    assert clone.pushing("topic") is None
    assert clone.read("a.py") == MORE


@pytest.mark.parametrize("hook", HOOKS[:2])
def test_a_staged_edit_is_no_part_of_a_push(clone, hook):
    clone.start(hook)
    clone.commit({"a.py": CLEAN + "# Harmless\n"})
    clone.stage({"a.py": OLD})
    assert clone.pushing("main") is None
    assert clone.read("a.py") == OLD
    clone.commit()
    clone.stage({"a.py": CLEAN})
    assert clone.pushing("main") == ["a.py:3"]


@pytest.mark.parametrize("hook", HOOKS[:2])
def test_an_untracked_file_is_no_part_of_a_push(clone, hook):
    clone.start(hook)
    clone.commit({"test_a.py": USER})
    clone.write({"conftest.py": FIXTURE, "scratch.py": OLD})
    assert clone.pushing("main") == ["test_a.py:1"]


@pytest.mark.parametrize("ending", ["lf", "crlf"])
def test_the_branch_that_is_checked_out_is_fixed(clone, ending):
    clone.start("reviewer-fix-new", {"a.py": OLD, ".gitattributes": f"*.py text eol={ending}\n"})
    clone.commit({"a.py": MORE})
    (clone.root / "a.py").unlink()
    clone.git("checkout", "a.py")
    clone.stage({"README": "Not pushed.\n"})
    clone.write({"scratch.py": OLD})
    assert clone.pushing("main") == []
    assert clone.read("a.py") == clone.read("scratch.py") == OLD


def test_a_push_of_the_root_commit_is_all_new(clone):
    clone.start(published=False)
    clone.branch("topic", {"a.py": OLD, "b.py": MORE, "c.py": OLD})
    clone.write({"c.py": CLEAN})
    assert clone.pushing("topic") == ["a.py:3", "b.py:3", "b.py:4", "c.py:3"]
    clone.write({"a.py": OLD})
    assert clone.pushing("main") is None


def test_the_settings_and_the_baseline_are_the_pushed_commit_s(clone):
    clone.start()
    clone.git("switch", "--quiet", "--create", "topic")
    clone.write({"b.py": OLD})
    clone.run("baseline")
    clone.commit({"reviewer.toml": 'exclude = ["c.py"]\n', "c.py": MORE})
    clone.git("mv", "b.py", "renamed.py")
    clone.commit({"d.py": converter("print(y)")})
    clone.git("switch", "--quiet", "main")
    clone.commit({"reviewer.toml": 'ignore = ["debug-print"]\n'})
    assert clone.pushing("topic") == ["d.py:3"]


def test_pre_commit_s_own_exclude_holds_for_the_files_on_disk(clone):
    clone.start()
    configuration = clone.read(".pre-commit-config.yaml") + "exclude: a.py\n"
    clone.commit({".pre-commit-config.yaml": configuration})
    clone.branch("topic", {"a.py": OLD, "b.py": OLD})
    assert clone.pushing("topic") == ["b.py:3"]


@pytest.mark.parametrize("hook", HOOKS)
def test_with_no_python_file_a_hook_does_nothing(clone, hook):
    clone.start(hook, {"a.py": OLD, "reviewer.toml": "broken"})
    stages = "pre-commit", "commit-msg", "post-checkout"
    clone.stops(*PRE_COMMIT, "install", *(f"--hook-type={each}" for each in stages))
    clone.stage({"README": "Words.\n"})
    assert clone.committing() is None
    assert clone.stops("git", "switch", "--create", "topic") is None
    assert clone.read("a.py") == OLD


@pytest.mark.parametrize("is_first_push", [False, True])
@pytest.mark.parametrize("update", [["merge", "--no-edit"], ["rebase"]], ids=lambda each: each[0])
def test_what_came_from_main_stops_no_push(clone, update, is_first_push):
    clone.start()
    clone.branch("topic", {"b.py": CLEAN})
    if not is_first_push:
        clone.publish("topic")
    clone.commit({"a.py": OLD})
    clone.publish("main")
    clone.git("switch", "--quiet", "topic")
    clone.git(*update, "--quiet", "main")
    clone.commit({"a.py": MORE})
    assert clone.pushing("--force", "topic") == ["a.py:4"]
    assert clone.pushing("--force", "HEAD~:refs/heads/topic") is None


def test_what_came_from_upstream_stops_no_push_to_a_fork(clone):
    clone.start()
    clone.add_remote("upstream")
    clone.commit({"a.py": OLD})
    clone.publish("main", "upstream")
    assert clone.pushing("main") is None
    assert "Passed" in clone.output


@pytest.mark.parametrize("name", ["main", "fresh"])
def test_a_merged_branch_that_was_never_pushed_is_new(clone, name):
    clone.start(files={"a.py": OLD})
    clone.branch("side", {"b.py": converter("print(y)")})
    clone.commit({"a.py": CLEAN})
    clone.publish("main")
    clone.git("merge", "--quiet", "--no-edit", "side")
    clone.commit({"a.py": OLD})  # The side branch forked from a commit that had it.
    assert clone.pushing(f"main:refs/heads/{name}") == ["a.py:3", "b.py:3"]


def test_what_a_rewritten_branch_had_on_the_remote_is_not_new(clone):
    clone.start()
    clone.commit({"a.py": OLD})
    clone.publish("main")
    clone.stage({"a.py": MORE})
    clone.committing("--amend")
    assert clone.pushing("--force", "main") == ["a.py:4"]


def test_a_push_that_mends_a_syntax_error_passes(clone):
    clone.commit({"a.py": OLD})
    clone.start(files={"a.py": OLD + "def (\n"})
    clone.branch("topic", {"a.py": OLD})
    assert clone.pushing("topic") is None
    assert "Passed" in clone.output


def test_a_pushed_commit_is_read_beside_its_submodules(clone):
    user = "from tvm import relax\ndef convert(inputs, attrs):\n    relax.op.{}(inputs)\n".format
    vendored = Hooked(clone.root / "3rdparty/tvm")
    packages = {"__init__": "from . import relax\n", "relax/__init__": "from . import op\n"}
    vendored.write({f"tvm/{name}.py": text for name, text in packages.items()})
    vendored.commit({"tvm/relax/op.py": "def relu(x): ...\n"})
    (clone.root / "tvm").symlink_to("3rdparty/tvm/tvm")
    clone.start(files={"a.py": user("sign")})
    clone.branch("topic", {"a.py": user("sign") + "# More.\n", "b.py": user("tanh")})
    assert clone.pushing("topic") == ["b.py:3"]


def test_to_ref_is_checked_though_the_remote_has_it(clone):
    clone.start()
    clone.branch("topic", {"b.py": OLD})
    clone.publish("topic")
    assert clone.stops(*PRE_COMMIT, "run", "--from-ref=main", "--to-ref=topic") == ["b.py:3"]


def test_with_no_merge_base_from_ref_itself_is_compared(clone):
    clone.start(files={"a.py": OLD})
    clone.branch("topic", {"a.py": MORE})
    options = "--quiet", "--depth=1", "--no-single-branch", "--branch=topic"
    clone.git("clone", *options, clone.root.as_uri(), "../shallow")
    shallow = Hooked(clone.root.with_name("shallow"))
    span = "--from-ref=origin/main", "--to-ref=HEAD"
    assert shallow.stops(*PRE_COMMIT, "run", *span) == ["a.py:4"]
