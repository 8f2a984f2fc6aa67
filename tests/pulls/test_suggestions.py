"""Whatever choice of suggestions is applied, the code works and those findings are gone."""

import ast
import json
import re
import shlex
import subprocess
import sys
from itertools import combinations

import pytest
from scenario import apply_suggestions, converter, suggestion
from workspace import Workspace

COMMON = """
    def infer_value(val, params):
        return val


    def try_infer_value(val, on_success=None, on_failure=None, parameters=None):
        try:
            ret = infer_value(val, parameters).numpy()
            return (on_success(ret) if on_success else ret), True
        except Exception:
            return (on_failure() if on_failure else val), False
    """
TOPK = """
    from tvm import relay

    from .common import {imported}


    def convert_topk(inputs, params):
        try:
            k = int(infer_value(inputs[1], params).numpy())
        except Exception:
            k = inputs[1]
        print("```", k)
        return relay.topk(inputs[0], k=k, dtype="int64")
    """
GATHER = """
    from tvm import relay


    def convert_gather(inputs, params):
        print(inputs)
        print(params)
        indices = relay.cast(inputs[1], "int32"); print(indices)
        return relay.take(inputs[0], indices)


    def convert_nothing(inputs, params):
        print(inputs)
        print(params)"""


def package(**modules):
    files = {"__init__": "", "common": COMMON, **modules}
    return {f"frontend/{name}.py": code for name, code in files.items()}


def planned(pull):
    result = pull.origin.run("pr", "--dry-run", "--base", "main")
    return json.loads(result.stdout)["review"]["comments"]


def undefined_names(folder):
    ruff = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--quiet"]
    done = subprocess.run([*ruff, "--select=F821", folder], capture_output=True)
    return done.stdout + done.stderr


def test_every_choice_of_posted_suggestions_works(pull, tmp_path):
    imported = "infer_value, try_infer_value"
    pull.open(package(), package(topk=TOPK.format(imported=imported), gather=GATHER))
    before = len(pull.origin.findings())
    pull.run()
    offered = [each for each in pull.github.comments if suggestion(each) is not None]
    assert (before, len(offered)) == (8, 6)

    choices = [chosen for size in (1, 2, len(offered)) for chosen in combinations(offered, size)]
    for number, chosen in enumerate(choices):
        applied = Workspace(tmp_path / f"applied/{number}")
        applied.write(apply_suggestions(pull.origin.snapshot(), chosen))
        assert len(applied.findings()) == before - len(chosen)
    assert undefined_names(tmp_path / "applied") == b""


BRANCH = converter("abs").replace("    return", "    if params:\n{}    return")
PRINT, OTHER_PRINT, WORK = (
    f"        {each}\n" for each in ("print(data)", "print(params)", "data = data[0]")
)


@pytest.mark.parametrize(
    ("later", "offered"),
    [(PRINT, "        pass\n"), (OTHER_PRINT + PRINT, "")],
    ids=["left-alone-in-its-block", "joined-by-another"],
)
def test_an_earlier_suggestion_never_comes_to_empty_a_block(pull, later, offered):
    pull.open({}, {"a.py": BRANCH.format(PRINT + WORK)})
    pull.run()
    pull.push({"a.py": BRANCH.format(later)})
    pull.run()
    assert [suggestion(each) for each in pull.clickable] == [offered]
    ast.parse(apply_suggestions(pull.origin.snapshot(), pull.clickable)["a.py"])
    pull.run()
    assert pull.github.writes == []


def test_an_earlier_suggestion_stays_while_it_works_and_goes_with_its_import(pull):
    topk = TOPK.replace('        print("```", k)\n', "")
    pull.open(package(), package(topk=topk.format(imported="infer_value, try_infer_value")))
    pull.run()
    pull.push(package(topk=topk.format(imported="(\n        infer_value, try_infer_value)")))
    pull.run()
    assert len(pull.clickable) == 1
    pull.push(package(topk=topk.format(imported="infer_value")))
    pull.run()
    assert pull.clickable == []
    assert "```diff" in pull.github.comments[0]["body"]


def test_an_answered_comment_loses_its_suggestion_with_its_finding(pull):
    pull.open({}, {"a.py": BRANCH.format(PRINT + WORK)})
    pull.run()
    pull.github.reply(pull.github.comments[0])
    pull.push({"a.py": "# reviewer: ignore-file[debug-print]\n" + BRANCH.format(PRINT)})
    pull.run()
    assert (pull.places, pull.clickable) == ([("a.py", 7)], [])
    pull.run()
    assert pull.github.writes == []


@pytest.mark.parametrize(
    "common", [COMMON, COMMON.partition("\n\n\n")[0] + "\n"], ids=["import", "helper"]
)
def test_a_fix_that_needs_an_import_or_the_helper_is_a_diff_and_a_command(pull, common):
    pull.open(package(common=common), {"frontend/top k.py": TOPK.format(imported="infer_value")})
    comment = planned(pull)[0]
    assert suggestion(comment) is None
    patch = "".join(text for _, text in re.findall(r"(?ms)^(```+)diff\n(.*?)^\1$", comment["body"]))
    subprocess.run(["git", "apply"], input=patch, text=True, cwd=pull.origin.root, check=True)
    patched = pull.origin.snapshot()
    pull.origin.git("restore", ".")

    command = re.search(r"```sh\nreviewer (.*)\n```", comment["body"])[1]
    pull.origin.run(*shlex.split(command))

    assert pull.origin.snapshot() == patched
    assert pull.origin.findings("--select", "infer-value-try") == []


def test_an_unsafe_suggestion_and_an_orphaned_import_are_pointed_out(pull):
    imported = "infer_value, try_infer_value"
    pull.open(package(), package(topk=TOPK.format(imported=imported), gather=GATHER))
    bodies = {each["body"].split()[3]: each["body"] for each in planned(pull)}
    assert "Unsafe fix" in bodies["int32-index"]
    assert "Unsafe fix" not in bodies["infer-value-try"]
    assert "leaves an import unused" in bodies["infer-value-try"]


def test_no_suggestion_across_deleted_lines_or_the_edge_of_a_hunk(pull):
    topk = TOPK.format(imported="infer_value, try_infer_value")
    base = package(a=topk.replace("infer_value(inputs[1]", "(inputs[1]"))
    padding = "k = inputs[1]\n" + "            # More.\n" * 4 + "            k = k\n"
    long = topk.replace("k = inputs[1]\n", padding)
    base |= package(b=long.replace("infer_value(inputs[1]", "(inputs[1]"))
    pull.open(base, package(a=topk, b=long))
    pull.run()
    assert [path for path, _ in pull.places] == ["frontend/a.py", "frontend/b.py"]
    assert [suggestion(each) for each in pull.github.comments] == [None, None]


@pytest.mark.parametrize(
    "save",
    [
        lambda code: code.replace("\n", "\r\n").encode(),
        lambda code: code.encode("utf-8-sig"),
        lambda code: f"# coding: latin-1\n{code}# é\n".encode("latin-1"),
    ],
    ids=["crlf", "bom", "latin-1"],
)
def test_a_file_that_github_might_respell_gets_a_diff(pull, save):
    pull.open({}, {"a.py": save(converter("abs", noisy=["abs"]))})
    (comment,) = planned(pull)
    assert suggestion(comment) is None
    assert "\n-    print(data)\n" in comment["body"]


def test_a_file_whose_lines_git_counts_otherwise_gets_no_inline_comment(pull):
    pull.open({}, {"a.py": converter("abs", noisy=["abs"]).replace("\n", "\r", 2).encode()})
    pull.run()
    assert pull.places == []
    assert "debug-print" in pull.summary


def test_the_command_for_an_unsafe_fix_applies_it(pull):
    code = TOPK.format(imported="infer_value").replace("except Exception", "except ValueError")
    pull.open(package(), package(topk=code))
    (body,) = (each["body"] for each in planned(pull) if "Unsafe fix" in each["body"])
    (command,) = re.findall(r"```sh\nreviewer (.*)\n```", body)

    pull.origin.run(*shlex.split(command))

    assert "try_infer_value(" in pull.origin.read("frontend/topk.py")
