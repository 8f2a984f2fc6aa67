"""Runs generated code before and after a rule's fixes, to show what they change.

A test writes its files, then gives `compare` a function that calls into them:

    def probe(run):
        converters = run.load("converters")
        return {name: run.observe(getattr(converters, name), inputs) for name in names}

    result = compare(workspace, "some-rule", probe, modules=lambda run: {"tvm": fake_tvm()})
    result.assert_same()
    assert len(result.rewritten()) > len(names) / 2
"""

import ast
import contextlib
import difflib
import importlib
import io
import re
import sys
import types
from dataclasses import dataclass
from typing import NamedTuple


class Outcome(NamedTuple):
    """What a call did. `result` is None if it raised, and `error` is None if it returned."""

    result: object
    error: type | str | None
    stdout: str
    stderr: str
    effects: tuple


class Run:
    """One execution of the project. Its code finds `record` in the module `effects`."""

    def __init__(self):
        self.effects = []

    def record(self, effect, result=None):
        self.effects.append(repr(effect))
        return result

    def load(self, name):
        return importlib.import_module(name)

    def observe(self, function, *arguments, describe=repr, **keywords):
        """Call `function`. `describe` turns its result into something that can be compared."""
        self.effects.clear()
        result = error = None
        stdout, stderr = io.StringIO(), io.StringIO()
        with contextlib.redirect_stdout(stdout), contextlib.redirect_stderr(stderr):
            try:
                returned = function(*arguments, **keywords)
            except (Exception, SystemExit) as raised:
                # The project's own classes are made anew for each run, so they go by name.
                kind = type(raised)
                error = kind if kind.__module__ == "builtins" else kind.__qualname__
            else:
                result = describe(returned)
        return Outcome(result, error, stdout.getvalue(), stderr.getvalue(), tuple(self.effects))


@dataclass
class Comparison:
    """`before` and `after` are what the probe returned; `old` and `new` are the files' texts."""

    before: dict
    after: dict
    old: dict
    new: dict

    def changed_files(self):
        return [name for name in self.old if self.old[name] != self.new[name]]

    def rewritten(self):
        """The names of the top-level functions and classes that a fix changed."""
        return {name for _, name, _, _ in self._rewritten_definitions()}

    def differences(self):
        assert self.before.keys() == self.after.keys()
        return [key for key in self.before if self.before[key] != self.after[key]]

    def assert_same(self, allowed=lambda key, before, after: False):
        """`allowed` accepts the difference that the fix is there to make."""
        wrong = [k for k in self.differences() if not allowed(k, self.before[k], self.after[k])]
        assert not wrong, f"{len(wrong)} of {len(self.before)} differ.\n{self.explain(wrong[0])}"

    def explain(self, key):
        """Both outcomes, and the change to each definition or file that the key names."""
        words = set(re.findall(r"\w+", str(key)))
        changes = [
            (old, new) for _, name, old, new in self._rewritten_definitions() if name in words
        ] or [
            (self.old[name], self.new[name])
            for name in self.changed_files()
            if words & set(re.findall(r"\w+", name.removesuffix(".py")))
        ]
        lines = [str(key), f"before: {self.before[key]}", f"after:  {self.after[key]}"]
        for old, new in changes[:3]:
            lines += difflib.unified_diff(old.splitlines(), new.splitlines(), n=30, lineterm="")
        return "\n".join(lines)

    def _rewritten_definitions(self):
        for file in self.changed_files():
            old, new = _definitions(self.old[file]), _definitions(self.new[file])
            for name, text in old.items():
                if text != new.get(name):
                    yield file, name, text, new.get(name, "")


def compare(workspace, rules, probe, *flags, modules=lambda run: {}):
    """Probe the workspace, run `fix` with `rules` and `flags`, and probe it again.

    `probe(run)` returns a dictionary of outcomes. `modules(run)` gives stand-ins by import name.
    """
    old, before = _texts(workspace), execute(workspace, probe, modules)
    workspace.fix("--select", rules, *flags)
    return Comparison(before, execute(workspace, probe, modules), old, _texts(workspace))


def execute(workspace, probe, modules=lambda run: {}):
    """Call `probe` with the workspace on the import path, and then forget its modules."""
    run = Run()
    stand_ins = {"effects": stand_in("effects", record=run.record), **modules(run)}
    hidden = {name: sys.modules[name] for name in stand_ins if name in sys.modules}
    root, wrote_no_bytecode = str(workspace.root), sys.dont_write_bytecode
    known = set(sys.modules)
    sys.modules.update(stand_ins)
    sys.path.insert(0, root)
    # A fix within the same second could otherwise be hidden by the bytecode of the first run.
    sys.dont_write_bytecode = True
    importlib.invalidate_caches()
    try:
        return probe(run)
    finally:
        own = [name for name in set(sys.modules) - known if _is_under(sys.modules[name], root)]
        for name in {*own, *stand_ins}:
            sys.modules.pop(name, None)
        sys.modules.update(hidden)
        sys.path.remove(root)
        sys.dont_write_bytecode = wrote_no_bytecode


def stand_in(name, /, **members):
    module = types.ModuleType(name)
    vars(module).update(members)
    return module


def _is_under(module, root):
    spec = getattr(module, "__dict__", {}).get("__spec__")
    places = [spec.origin, *(spec.submodule_search_locations or [])] if spec else []
    return any(str(each).startswith(root) for each in places)


def _texts(workspace):
    files = workspace.snapshot().items()
    return {name: content.decode() for name, content in files if name.endswith(".py")}


def _definitions(text):
    lines = text.splitlines()
    return {
        node.name: "\n".join(lines[node.lineno - 1 : node.end_lineno])
        for node in ast.parse(text).body
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
    }
