import ast
from collections.abc import Iterator

from reviewer.api import Example, Finding, Fix, Module, calls_to, last_name, rule

from ._calls import DEBUGGERS, PRINTERS, called_name


@rule(
    "debug-print",
    on=calls_to(*{name.rpartition(".")[2] for name in PRINTERS | DEBUGGERS}),
    bad=[
        Example(
            """
            from tvm import relay


            def convert_pad(inputs, widths):
                print("widths", widths)
                return relay.nn.pad(inputs[0], widths)
            """,
            fixed="""
            from tvm import relay


            def convert_pad(inputs, widths):
                return relay.nn.pad(inputs[0], widths)
            """,
        ),
        Example(
            """
            def test_pad():
                import pdb; pdb.set_trace()
                assert pad([], 0) == []
            """,
            fixed="""
            def test_pad():
                assert pad([], 0) == []
            """,
            path="test_pad.py",
        ),
    ],
    good=[
        Example(
            """
            from tvm import relay


            def convert_pad(inputs, widths, verbose=False):
                if verbose:
                    print("widths", widths)
                return relay.nn.pad(inputs[0], widths)
            """
        ),
        Example(
            """
            from tvm.driver import tvmc

            def main():
                print(tvmc.load("model.onnx"))

            if __name__ == "__main__":
                main()
            """
        ),
    ],
)
def debug_print(call: ast.Call, module: Module) -> Iterator[Finding]:
    """A `print`, `pprint` or debugger call left behind in library or test code.

    ## Why it matters

    A converter that prints writes into the output of every program that imports a model, and
    printing a large graph is slow. TVM runs its tests with `pytest -s`, so a print in one fills
    the CI log. A debugger call stops the program, or hangs CI.

    Output that is meant is not reported:

    - that of a script, a benchmark or a command, and of the functions that it calls
    - that of a function named or documented as printing, such as `show`, `dump` or `summary`
    - a print to a chosen file, or under a verbose or debug switch
    - a notice in words: of a skip, a warning, progress or a measurement; outside a converter,
      any sentence or captioned value
    - a report in an `except` block, or before a raise or an exit
    - a print whose output a test captures, or that is all that a test does with a value
    - the echo of a command line, and a call under `# noqa: T201` or a comment like "intentional"

    Other projects print in tests on purpose: pytest captures the output, and shows it when a test
    fails. So a print in test code is not reported if the file does not use TVM, the project holds
    no TVM, and its pytest settings have no `-s`. A file uses TVM if it imports it, even with
    `importorskip`, or if a conftest.py above it or a project file that it loads does. A loose file,
    with no package, packaging or pytest settings around it, is judged as one of TVM's.

    ## Fix

    Deletes the call. An import that only it used goes too, unless loading it may have an effect,
    as `import torchvision` has. There is no fix when nothing else reads a local variable, since
    the code that computes it may have to go too.

    The fix is judged without reading callers in other files. It is safe for a debugger call or a
    plain dump in an operator's converter, in a test function, or in a function nested in one that
    is only called there. It is unsafe anywhere else, such as in a helper that other files may call,
    and when:

    - the arguments call something, use up an iterator, or may run a property or a special method;
      what a converter is given, and the objects of TVM, NumPy and the frameworks, are plain data
    - they look up a key, divide, or read a name that may be unbound
    - an `except` or a `suppress` is around the print
    - they can raise, as an attribute can, and the file may handle the error
    - the file captures output, replaces `print` or the debugger, or has a doctest
    - the print may run under a decorator or a `with` that the rule does not know
    - a conftest.py above the test captures output
    - the test has a fixture or a set-up function that runs code which the rule does not know
    - the test has a caller or a base class other than `unittest.TestCase`, or does not import TVM
    - a comment would go with it

    Other files are taken not to read what a converter or a test prints, nor to rely on a crash in
    the print.
    """
    from ._output import is_leftover  # Most files have no print, and need not import this.

    statement = module.syntax.statement(call)
    if not is_leftover(module, statement) or call is not getattr(statement, "value", None):
        return
    name = last_name(call.func)
    if called_name(call, module) in DEBUGGERS:
        message = f"This `{name}` stops the program to wait for a debugger. Remove it."
    else:
        message = (
            f"This `{name}` looks left over from debugging, and writes to stdout on every run. "
            "Remove it, or use `logging.debug`."
        )
    yield Finding(call, message, lambda: _remove(call, module))


def _remove(call: ast.Call, module: Module) -> Fix:
    from ._removal import remove

    return remove(call, module)
