"""Fits a draft to the way in which a file writes its tests. Pure."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from textwrap import indent
from typing import NamedTuple

from reviewer.analysis.syntax import Function, last_name, walk_scope
from reviewer.validation.suite.outline import Outline
from reviewer.worker.protocol import Draft
from reviewer.worker.routes import ROUTES

# The best rank, for a direct comparison of IR in a file that prefers those.
ABOVE_HELPERS = -1
_MODEL = re.compile(r"mod|net|program|graph|^m$")
# Recognises what a helper's parameter is for, where its name differs from upstream's.
_ROLES = {
    "check_dtypes": re.compile(r"dtype.*check|check.*dtype|strict"),
    "expected": re.compile(r"expect|golden|want|(^|_)ir$"),
    "binding": re.compile(r"bind|weights|^params$"),
    "opset": re.compile(r"opset"),
    "dynamic_shapes": re.compile(r"dynamic"),
    "input_info": re.compile(r"info|spec"),
    "inputs": re.compile(r"input|args|feed|example|data|values|sample"),
}
_NAMED_FIRST = ("inputs", "examples", "input_info", "binding")
# Of each group of spellings, a test gets the one that its file has most often.
_SYNONYMS = (
    ("(torch.nn.Module)", "(nn.Module)", "(Module)"),
    ("@I.ir_module", "@tvm.script.ir_module"),
)
_COMPARING_IR = "assert_structural_equal"


class Helper(NamedTuple):
    """A function that imports a model and checks the result. `call` is how tests spell it."""

    call: str
    node: Function
    compares_ir: bool
    compares_values: bool

    def parameters(self) -> Iterator[tuple[str, bool]]:
        """The parameters after the model, each with whether it is required."""
        arguments = self.node.args
        positional = [*arguments.posonlyargs, *arguments.args]
        required = len(positional) - len(arguments.defaults)
        yield from ((each.arg, place < required) for place, each in enumerate(positional) if place)
        yield from ((each.arg, False) for each in arguments.kwonlyargs)

    def roles(self, values: Mapping[str, str]) -> dict[str, str] | None:
        """Map each parameter to its key in `values`. None if a required one is not recognised."""
        found: dict[str, str] = {}
        for name, is_required in self.parameters():
            guesses = [role for role, pattern in _ROLES.items() if pattern.search(name)]
            guesses = [name] if name in values or name.startswith("keep_") else guesses
            if is_required:
                guesses += ["inputs", "expected"]
            role = next((e for e in guesses if e in values and e not in found.values()), None)
            if role:
                found[name] = role
            elif is_required:
                return None
        if "examples" in values and not self.compares_values:
            shapes = "input_info" if "input_info" in values else "examples"
            return {name: shapes if role == "inputs" else role for name, role in found.items()}
        return found


class Forms:
    """The ways to test one route that a file offers."""

    def __init__(self, outline: Outline, route: str) -> None:
        self._outline = outline
        self._importer = ROUTES["relax"][route].function

    def tests(self, name: str, draft: Draft) -> Iterator[tuple[int, str]]:
        """The ways to write the draft as a test called `name`, each with a rank.

        Lower is preferred.
        """
        helpers = self._helpers
        # Without a helper that compares IR, prefer to spell it out only if it has several calls.
        is_first = self._prefers_ir and draft.calls > 1 and not any(e.compares_ir for e in helpers)
        comparing = f"{draft.expected}\n\ntvm.ir.{_COMPARING_IR}(mod, Expected)"
        bodies = {ABOVE_HELPERS if is_first else len(helpers): f"{draft.standalone}\n\n{comparing}"}
        values = {**draft.values, "expected": "Expected"}
        for rank, helper in enumerate(helpers):
            if (roles := helper.roles(values)) is not None:
                expected = f"\n\n{draft.expected}\n" if "expected" in roles.values() else ""
                bodies[rank] = f"{draft.building}{expected}\n{_calling(helper, roles, values)}"
        for rank, body in bodies.items():
            yield rank, f"def {name}():\n{indent(self._with_imports(body, draft), '    ')}\n"

    @cached_property
    def _helpers(self) -> list[Helper]:
        """The file's helpers that import a model and check it, the most used first."""
        outline = self._outline
        callers: dict[tuple[str, str], list[str]] = {}
        for test in outline.tests.values():
            for called in (each.func for each in ast.walk(test) if isinstance(each, ast.Call)):
                if (name := last_name(called) or "") in outline.helpers:
                    callers.setdefault((name, ast.unparse(called)), []).append(test.name)
        found = []
        for (name, call), tests in sorted(callers.items(), key=lambda each: -len(each[1])):
            node = outline.helpers[name][-1]
            if isinstance(node, Function) and _takes_any_model(node, tests):
                text = " ".join(outline.names_in(node))
                if self._importer in text and "assert" in text:
                    compares_values = bool(re.search("close|array_equal", text))
                    found.append(Helper(call, node, _COMPARING_IR in text, compares_values))
        return found

    @cached_property
    def _prefers_ir(self) -> bool:
        tests = self._outline.tests.values()
        return 2 * sum(_COMPARING_IR in self._outline.names_in(each) for each in tests) > len(tests)

    @cached_property
    def _globals(self) -> set[str]:
        return _bound_names(self._outline.tree)

    def _with_imports(self, body: str, draft: Draft) -> str:
        """Import inside the test what the file lacks, so that it can be pasted as it is."""
        for group in _SYNONYMS:
            body = body.replace(group[0], max(group, key=self._outline.source.text.count))
        tree = ast.parse(body)
        used = {each.id for each in ast.walk(tree) if isinstance(each, ast.Name)}
        missing = sorted((used & draft.imports.keys()) - self._globals - _bound_names(tree))
        imports = [draft.imports[each] for each in missing]
        if "torch.ops.torchvision" in body and "torchvision" not in used | self._globals:
            imports.append("import torchvision  # noqa: F401")
        return "\n".join([*imports, "", body]).strip()


def _takes_any_model(helper: Function, callers: Sequence[str]) -> bool:
    """Whether the helper is general. One named after its tests, such as `check_nms`, is not."""
    words = helper.name.split("_")
    is_theirs = 2 * sum(
        each.removeprefix("test_").split("_")[0] in words for each in callers
    ) > len(callers)
    first = [each.arg for each in helper.args.args[:1]]
    return any(map(_MODEL.search, first)) and not is_theirs


def _calling(helper: Helper, roles: Mapping[str, str], values: Mapping[str, str]) -> str:
    lines, arguments = [], [values["model"]]
    for name, is_required in helper.parameters():
        if name not in roles or (values[roles[name]] == "{}" and not is_required):
            continue
        value = values[roles[name]]
        if roles[name] in _NAMED_FIRST and value != "{}":
            lines.append(f"{name} = {value}")
            value = name
        arguments.append(value if is_required else f"{name}={value}")
    return "\n".join([*lines, f"{helper.call}({', '.join(arguments)})"])


def _bound_names(tree: ast.Module) -> set[str]:
    names = set()
    for each in walk_scope(*tree.body):
        if isinstance(each, ast.alias):
            names.add(each.asname or each.name.partition(".")[0])
        elif isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store):
            names.add(each.id)
    return names
