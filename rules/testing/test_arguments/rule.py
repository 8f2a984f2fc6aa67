import ast
from collections.abc import Iterator
from functools import partial

from reviewer.api import (
    Example,
    Finding,
    Fix,
    Function,
    Module,
    Severity,
    pytest_collection,
    rule,
    unsupplied_arguments,
)


@rule(
    "test-arguments",
    on=ast.Module,
    only_in=lambda module: pytest_collection(module).is_collected,
    severity=Severity.ERROR,
    bad=[
        Example(
            """
            from zoo import detect


            def test_detector(model_index, score_threshold):
                assert detect(model_index, score_threshold)


            if __name__ == "__main__":
                test_detector(0, 0.9)
                test_detector(1, score_threshold=0.5)
            """,
            fixed="""
            import pytest
            from zoo import detect


            @pytest.mark.parametrize("model_index, score_threshold", [(0, 0.9), (1, 0.5)])
            def test_detector(model_index, score_threshold):
                assert detect(model_index, score_threshold)


            if __name__ == "__main__":
                test_detector(0, 0.9)
                test_detector(1, score_threshold=0.5)
            """,
            path="test_detection.py",
        ),
        Example(
            """
            def test_unary(operator, value):
                assert operator(value) >= 0


            def test_abs():
                test_unary(abs, -1)
            """,
            fixed="""
            def check_unary(operator, value):
                assert operator(value) >= 0


            def test_abs():
                check_unary(abs, -1)
            """,
            path="test_operators.py",
        ),
    ],
    good=[
        Example(
            """
            import tvm.testing

            dtype = tvm.testing.parameter("float16", "float32")


            @tvm.testing.parametrize_targets("llvm")
            def test_relu(target, dev, dtype, tmp_path, weights):
                assert weights.astype(dtype).any()
            """,
            path="test_relu.py",
            files={
                "conftest.py": """
                import numpy
                import pytest


                @pytest.fixture
                def weights():
                    return numpy.ones(4)
                """
            },
        ),
    ],
)
def arguments_of_tests(_: ast.Module, module: Module) -> Iterator[Finding]:
    """A test has a required argument that nothing supplies.

    ## Why it matters

    pytest takes each required argument of a test for the name of a fixture. If there is none, it
    stops with "fixture not found" and the body never runs. The file still works as a script, and
    under `xfail` the error is hidden altogether.

    An argument is supplied by a built-in fixture; a fixture in the class, the file, a conftest.py
    or a plugin that the project loads; `parametrize` on the function, class or module;
    `pytest_generate_tests`; `mock.patch`; hypothesis; and TVM's `parameter`, `parameters`,
    `fixture`, `parametrize_targets`, `target` and `dev`.

    Not reported:

    - What pytest does not collect under the project's configuration, or always skips.
    - A test under a decorator, base class, plugin or hook that cannot be seen into.
    - A name that an installed plugin may supply, unless a caller passes a literal for it: a
      popular plugin's fixture, or any name if the project depends on an unfamiliar plugin.
    - In a file that does not import TVM, an argument that the test calls or calls methods of, or
      that a fixture asks for too, when nothing calls the test.

    A name that occurs once and is one letter off a fixture in reach is taken for a misspelling,
    not for a plugin's fixture.

    ## Fix

    Both fixes are unsafe. If other functions call the test, it is a helper, and is renamed along
    with its calls. If only the script part calls it, with literals, it is parametrized with those.
    There is no fix for a method, or when another file may import the function.
    """
    reported = set()
    for test in pytest_collection(module).tests:
        function = test.function
        if function in reported or not (missing := unsupplied_arguments(test, module)):
            continue
        reported.add(function)  # Several classes may inherit one method.
        listed = ", ".join(f"`{name}`" for name in missing)
        if test.is_unittest:
            message = (
                f"`{function.name}` fails with TypeError: a TestCase method gets no fixtures, so "
                f"nothing supplies {listed}. Loop over the values with `self.subTest`"
            )
        else:
            message = (
                f'`{function.name}` fails with "fixture not found": nothing supplies {listed}. '
                "Add `@pytest.mark.parametrize` or a fixture"
            )
        yield Finding(
            function,
            f"{message}, or rename it if it is a helper.",
            partial(_fix, function, missing, module),
        )


def _fix(function: Function, missing: list[str], module: Module) -> Fix:
    from ._fixes import supply_arguments

    return supply_arguments(function, missing, module)
