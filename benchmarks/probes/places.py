"""The code that a convert map reaches, and an even draw from the places where it can be edited."""

import ast
import random
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from reviewer.findings import Edit
from reviewer.source import Source

from .mutations import Mutation, Replacements, outside_messages

IMPORTERS = ("onnx", "torch", "tflite")
_OPERATOR = re.compile(r"(relax\.op|_op)(\.\w+)*\.(?P<name>\w+)")


class Use(NamedTuple):
    """A call of a Relax operator, or a reference to one that is passed on, as in a convert map."""

    name: str
    node: ast.expr

    @property
    def arguments(self) -> Sequence[ast.expr]:
        return self.node.args if isinstance(self.node, ast.Call) else ()

    def through(self, helper: str, *options: str) -> tuple[ast.AST, str]:
        """Wrap the use in a call of `helper(*options, operator, *arguments)`."""
        if isinstance(self.node, ast.Call):
            parts = map(ast.unparse, [self.node.func, *self.node.args, *self.node.keywords])
            return self.node, f"{helper}({', '.join([*map(repr, options), *parts])})"
        first = ", ".join([*map(repr, options), ast.unparse(self.node)])
        return self.node, f"(lambda *xs, **named: {helper}({first}, *xs, **named))"


class Scope:
    """A method, or the assignments in the body of a class."""

    def __init__(self, source: Source, name: str, owner: ast.FunctionDef | ast.ClassDef) -> None:
        self.source, self.name, self.owner = source, name, owner
        self.importer = source.path.parent.name
        is_class = isinstance(owner, ast.ClassDef)
        statements = [e for e in owner.body if isinstance(e, ast.Assign) or not is_class]
        self.nodes = [node for each in statements for node in outside_messages(each)]

    @cached_property
    def words(self) -> set[str]:
        """The names and attributes in it, and those in a class's bases."""
        nodes = [*self.nodes, *getattr(self.owner, "bases", ())]
        names = {each.id for each in nodes if isinstance(each, ast.Name)}
        return names | {each.attr for each in nodes if isinstance(each, ast.Attribute)}

    @cached_property
    def uses(self) -> list[Use]:
        calls = {each.func: each for each in self.nodes if isinstance(each, ast.Call)}
        attributes = [each for each in self.nodes if isinstance(each, ast.Attribute)]
        packages = {each.value for each in attributes}
        return [
            Use(each.attr, calls.get(each, each))
            for each in attributes
            if each not in packages and _OPERATOR.fullmatch(ast.unparse(each))
        ]

    def uses_of(self, *names: str) -> list[Use]:
        return [each for each in self.uses if each.name in names]

    def values_of(self, node: ast.expr) -> list[ast.expr]:
        """`node`, and the values that this scope assigns to it, alone or in a tuple."""
        found = [node]
        for each in self.nodes if isinstance(node, ast.Name) else ():
            if isinstance(each, ast.Assign):
                targets = getattr(each.targets[0], "elts", each.targets)
                if ast.unparse(node) in map(ast.unparse, targets):
                    found.append(each.value)
        return found


Form = Callable[[Scope], Replacements]


class Place(NamedTuple):
    name: str
    kind: str
    scope: Scope
    node: ast.AST
    text: str
    weight: float

    def mutation(self) -> Mutation:
        """The helpers that the new text calls are added at the end of the file."""
        source = self.scope.source
        span = source.span(self.node)
        edited = source.edited([Edit(source.path, span, self.text)])
        added = "".join(f"\n\n{each}\n" for each in _helpers_for(self.text))
        # A convert map's line runs for every model, so only its helper shows that it was used.
        first = len(edited.lines) if added else span.start.line
        return Mutation(
            self.name,
            f"{self.scope.importer}/{source.path.name}",
            edited.data + added.encode(),
            f"{span.start.line}: {' '.join(source.read(span).split())}",
            self.text,
            self.kind,
            range(first, first + added.count("\n") + 1),
        )


def places(scopes: Sequence[Scope], kind: str, form: Form) -> Iterator[Place]:
    for scope in scopes:
        found = list(form(scope))
        for number, (node, text) in enumerate(found):
            name = f"{scope.source.path.stem} {scope.name} {form.__name__} {number}"
            # Weights make each converter, however long, as likely as one entry of a convert map.
            entries = {each for each, _ in found} if _makes_convert_map(scope.owner) else {node}
            yield Place(name, kind, scope, node, text, len(entries) / len(found))


def draw_evenly(
    frontend: Path, kinds: Mapping[str, Sequence[Form]], seed: int, importers: Sequence[str]
) -> Iterator[Place]:
    """Yield places round-robin over the kinds and importers. No form edits a node twice."""
    generator = random.Random(seed)
    piles = [
        [found for form in forms if (found := list(places(scopes, kind, form)))]
        for scopes in (mapped_scopes(frontend / each) for each in importers)
        for kind, forms in kinds.items()
    ]
    while piles := [each for each in piles if each]:
        for pile in generator.sample(piles, len(piles)):
            found = generator.choice(pile)
            [chosen] = generator.choices(found, [each.weight for each in found])
            yield chosen
            found[:] = [each for each in found if each.node is not chosen.node]
            pile[:] = filter(None, pile)


def mapped_scopes(folder: Path) -> list[Scope]:
    """The convert maps, the classes and methods that they name, and those that these name."""
    maps, named = [], []
    for path in sorted(folder.glob("*.py")):
        source = Source(path, path.read_bytes())
        for top in source.parse().body:
            if isinstance(top, ast.FunctionDef) and _makes_convert_map(top):
                maps.append(Scope(source, top.name, top))
            if isinstance(top, ast.ClassDef):
                named.append((top.name, Scope(source, top.name, top)))
                for method in (each for each in top.body if isinstance(each, ast.FunctionDef)):
                    scope = Scope(source, f"{top.name}.{method.name}", method)
                    if _makes_convert_map(method):
                        maps.append(scope)
                    else:
                        # ONNX's map names classes, and the others name methods.
                        named.append((top.name if folder.name == "onnx" else method.name, scope))
    reached = list(maps)
    for scope in reached:
        reached += [each for name, each in named if name in scope.words]
        named = [(name, each) for name, each in named if name not in scope.words]
    return reached


def _makes_convert_map(method: ast.FunctionDef | ast.ClassDef) -> bool:
    targets = [ast.unparse(e.targets[0]) for e in method.body if isinstance(e, ast.Assign)]
    return any(each.endswith("convert_map") for each in (method.name, *targets))


def _helpers_for(text: str) -> list[str]:
    helpers, texts = _helpers(), [text]
    for each in texts:
        called = dict.fromkeys(helpers[e] for e in re.findall(r"\w+", each) if e in helpers)
        texts += [helper for helper in called if helper not in texts]
    return texts[1:]


@cache
def _helpers() -> dict[str, str]:
    """The helpers' source by name, without annotations, whose names a frontend may lack."""
    found = {}
    for path in sorted(Path(__file__).with_name("inserted").glob("*.py")):
        for function in ast.parse(path.read_text()).body:
            if isinstance(function, ast.FunctionDef):
                for node in ast.walk(function):
                    if isinstance(node, ast.arg):
                        node.annotation = None
                    elif isinstance(node, ast.FunctionDef):
                        node.returns = None
                found[function.name] = ast.unparse(function)
    return found
