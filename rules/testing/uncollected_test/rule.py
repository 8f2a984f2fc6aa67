import ast
from collections.abc import Iterator

from reviewer.api import Example, Finding, Module, Severity, pytest_collection, rule


@rule(
    "uncollected-test",
    on=ast.Module,
    severity=Severity.ERROR,
    bad=[
        Example(
            """
            def test_pad():
                assert pad([1], 1) == [0, 1, 0]


            def test_pad():
                assert pad([1], 0) == [1]
            """,
            path="test_pad.py",
        ),
        Example(
            """
            def fold_padding():
                assert fold(pad([1], 0)) == [1]


            if __name__ == "__main__":
                fold_padding()
            """,
            path="test_fold.py",
        ),
    ],
    good=[
        Example(
            """
            def check_on_board():
                \"""Run by hand: it needs a board attached.\"""
                assert board().ping()


            if __name__ == "__main__":
                check_on_board()
            """,
            path="test_board.py",
        ),
    ],
)
def uncollected_test(_: ast.Module, module: Module) -> Iterator[Finding]:
    """A test that pytest never runs.

    ## Why it matters

    Nothing fails when a test is not collected, so the suite stays green while the code that the
    test guards breaks. This rule follows the project's pytest configuration, and reports:

    - A test or test class that a later definition of the same name replaces.
    - A test, class or file whose name just misses pytest's pattern, as `tset_pad` or `pad_test`.
    - A function that checks something, and that only the `__main__` block calls, or nothing does.
    - A test that is indented into another test, or into the `__main__` block.
    - A test class with an `__init__`, which pytest passes over.

    Not reported: what other code uses, and what is left out on purpose. Say so with a leading
    underscore, `__test__ = False`, a name such as `benchmark_conv` or `manual_check`, or a
    docstring or comment such as "run by hand".
    """
    collection = pytest_collection(module)
    if collection.is_collected or (not collection.is_named and "def test" in module.source.text):
        from ._reasons import in_collected_file, in_misnamed_file

        yield from (in_collected_file if collection.is_named else in_misnamed_file)(module)
