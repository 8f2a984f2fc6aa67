"""Measures how much more ten times the input costs, for `check` and for `fix`.

Usage: python -m benchmarks.scaling [RULE... | FILE.py]

Each rule's first bad example is grown five ways, and all rules run on it. `check` builds the
fixes too, as it does in its default format. A file is repeated as it stands. The times are CPU
seconds without start-up, which would flatter the ratio.
"""

import ast
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import indent

from reviewer.api import Definition, Example, walk_scope
from reviewer.engine.fixer import Fixer
from reviewer.engine.registry import all_rules
from reviewer.engine.review import Review

Files = dict[str, str]
COPIES = 15
ROUNDS = 3


def many_files(example: Example, copies: int) -> Files:
    path = Path(example.path)
    return {str(path.with_stem(f"{path.stem}_{n}")): example.code for n in range(copies)}


def long_file(example: Example, copies: int) -> Files:
    """Each copy has its own functions and classes."""
    body = ast.parse(example.code).body
    if "#" in example.code:  # `ast.unparse` would drop the comments.
        return {example.path: example.code * copies}
    imports = [each for each in body if isinstance(each, ast.Import | ast.ImportFrom)]
    rest = "\n".join(ast.unparse(each) for each in body if each not in imports)
    names = "|".join(each.name for each in body if isinstance(each, Definition)) or "$^"
    parts = (re.sub(rf"(?<![.\w'])({names})\b", rf"\1_{n}", rest) for n in range(copies))
    return {example.path: "\n".join([*map(ast.unparse, imports), *parts, ""])}


def long_function(example: Example, copies: int) -> Files:
    """The longest function repeats its body, with the same variables, and returns only once."""
    return _lengthened(example, lambda steps: steps * (copies - 1))


def many_branches(example: Example, copies: int) -> Files:
    """Each repeated statement is under an `if` of its own, so a read sees every assignment."""

    def branches(steps: list[str]) -> list[str]:
        numbered = enumerate(steps * (copies - 1))
        return steps + [f"if MODE > {n}:\n{indent(step, ' ')}" for n, step in numbered]

    return _lengthened(example, branches, keeps_start=False)


def elif_chain(example: Example, copies: int) -> Files:
    def chain(steps: list[str]) -> list[str]:
        body = indent("\n".join(steps), " ")
        return [f"{'elif' if n else 'if'} MODE == {n}:\n{body}" for n in range(copies - 1)]

    return _lengthened(example, chain)


def _lengthened(
    example: Example, grow: Callable[[list[str]], list[str]], keeps_start: bool = True
) -> Files:
    """Put what `grow` makes of its statements before the longest function's body, or its end."""
    tree = ast.parse(example.code)
    functions = (each for each in ast.walk(tree) if isinstance(each, ast.FunctionDef))
    if function := max(functions, key=lambda each: len([*walk_scope(*each.body)]), default=None):
        steps = [re.sub(r"\breturn ", "result = ", ast.unparse(each)) for each in function.body]
        end = function.body if keeps_start else function.body[-1:]
        function.body = ast.parse("\n".join(grow(steps))).body + end
    return {example.path: ast.unparse(tree) + "\n"}


def check(review: Review) -> None:
    review.check()


def fix(review: Review) -> None:
    Fixer(review, unsafe=True, dry_run=True).run()


def seconds(command: Callable[[Review], None], files: Files) -> float:
    with TemporaryDirectory() as folder:
        for name, text in {"reviewer.toml": 'select = ["ALL"]', **files}.items():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        review = Review.of_working_tree([folder], with_fixes=True)
        times = []
        for _ in range(ROUNDS):
            started = time.process_time()
            command(review)
            times.append(time.process_time() - started)
    return min(times)


def inputs(names: list[str]) -> Iterator[tuple[str, Files, Files]]:
    """A label, and the small and the large project."""
    if names and names[0].endswith(".py"):
        whole = Example(Path(names[0]).read_text(encoding="utf-8"))
        yield "many_files", many_files(whole, 1), many_files(whole, 10)
        yield "repeated", {whole.path: whole.code}, {whole.path: whole.code * 10}
        return
    for name in names or [name for name, rule in all_rules().items() if rule.bad]:
        example = all_rules()[name].bad[0]
        for grow in (many_files, long_file, long_function, many_branches, elif_chain):
            small, large = (example.files | grow(example, n) for n in (COPIES, 10 * COPIES))
            yield f"{name}, {grow.__name__}", small, large


def main(names: list[str]) -> None:
    # With one core no work is left to other processes, where this clock would miss it.
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    print("| Input | Check, s | Ratio | Fix, s | Ratio |\n|---|---|---|---|---|")
    for label, *projects in inputs(names):
        pairs = ([seconds(command, files) for files in projects] for command in (check, fix))
        cells = " | ".join(f"{large:.2f} | {large / small:.1f}" for small, large in pairs)
        print(f"| {label} | {cells} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
