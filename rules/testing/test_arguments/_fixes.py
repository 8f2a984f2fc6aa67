"""The two ways to mend a test whose arguments only its callers supply."""

import ast
from collections.abc import Iterator, Sequence
from itertools import product

from reviewer.analysis.calls import defaults
from reviewer.api import (
    Edit,
    Fix,
    Function,
    Module,
    NoFix,
    Position,
    Span,
    add_import,
    insert,
    insert_above,
    per_module,
    pytest_collection,
    replace,
)

from ..._code import call_of
from ..._parameters import argument_to, read_parameters
from .._callers import importers, is_script_code, may_be_found_by_name, may_use, uses
from .._intent import gives_result

_MAX_CASES = 50
_HELPER_PREFIXES = ("check", "verify", "run")

Case = dict[str, ast.expr]


def supply_arguments(function: Function, missing: Sequence[str], module: Module) -> Fix:
    if module.syntax.parent(function) is not module.tree:
        raise NoFix("It is a method or is defined conditionally, so its callers are not certain.")
    reads = uses(function, module)
    if not reads:
        raise NoFix("Nothing in this file calls it, so there are no values to give it.")
    if len(module.names.bindings(function.name)) > 1:
        raise NoFix(f"`{function.name}` is defined more than once.")
    others = importers(module)
    if others is None:
        raise NoFix("Some files that may import it cannot be searched.")
    for other in others:
        if may_use(other, function.name, module):
            raise NoFix(f"{other.path.name} may call it, or collect it with other fixtures.")
    if any(module.syntax.function(read) and not is_script_code(read, module) for read in reads):
        return _rename(function, module)
    return _parametrize(function, missing, reads, module)


def _rename(function: Function, module: Module) -> Fix:
    if may_be_found_by_name(function, module):
        raise NoFix("The file may look it up by name, and would miss it under another.")
    if pytest_collection(module).decorators(function).marks:
        raise NoFix("Its marks say that it is meant as a test, and a helper would lose them.")
    reads = module.names.reads(function.name)
    for read in reads:
        if module.syntax.function(read) is None and call_of(module, read) is None:
            raise NoFix(f"Line {read.lineno} uses it in a way that may depend on its name.")
    name = _helper_name(function, [function, *reads], module)
    column = module.source.lines[function.lineno - 1].find(f" {function.name}") + 2
    if column == 1:
        raise NoFix("Its name is not on the line of its `def`.")
    start = Position(function.lineno, column)
    end = Position(function.lineno, column + len(function.name))
    edits = [Edit(module.path, Span(start, end), name), *(replace(module, r, name) for r in reads)]
    shift = len(name) - len(function.name)
    edits += _realign([*function.args.args, *function.args.kwonlyargs], function, shift, module)
    for call in filter(None, (call_of(module, read) for read in reads)):
        edits += _realign([*call.args, *call.keywords], call, shift, module)
    return Fix.unsafe(
        f"Rename it to `{name}`",
        *edits,
        risk="pytest no longer collects it, so a command that names it as a test finds nothing.",
    )


def _helper_name(function: Function, sites: Sequence[Function | ast.Name], module: Module) -> str:
    stem = function.name.removeprefix("test").lstrip("_")
    names = [f"{prefix}_{stem}".rstrip("_") for prefix in _HELPER_PREFIXES]
    collects = pytest_collection(module).config.names_function
    # A star import may bring a name that the file does not otherwise mention; that is harmless.
    free = [name for name in names if not module.names.is_taken(name) and not collects(name)]
    if not free:
        raise NoFix(f"`{names[0]}` and the other usual names for a helper are taken.")
    longest = max(len(module.source.lines[site.lineno - 1]) for site in sites)
    room = module.project.settings.line_length - longest + len(function.name)
    return next((name for name in free if len(name) <= room), free[0])


def _realign(
    items: Sequence[ast.AST], owner: Function | ast.Call, shift: int, module: Module
) -> Iterator[Edit]:
    """Keep arguments that were lined up under the first one lined up."""
    starts = sorted(module.source.span(item).start for item in items)
    if starts and starts[0].line == owner.lineno:
        aligned = " " * (starts[0].column - 1)
        for start in starts[1:]:
            if (
                start.column == starts[0].column
                and module.source.indentation(start.line) == aligned
            ):
                margin = Span(Position(start.line, 1), start)
                yield Edit(module.path, margin, " " * (len(aligned) + shift))


def _parametrize(
    function: Function, missing: Sequence[str], reads: Sequence[ast.Name], module: Module
) -> Fix:
    _require_plain_test(function, module)
    cases = [case for read in reads for case in _cases(read, function, module)]
    if not 0 < len(cases) <= _MAX_CASES:
        raise NoFix(f"Its callers make {len(cases)} cases.")
    # pytest refuses to parametrize an argument that has a default.
    overridden = [name for name in defaults(function.args) if any(name in case for case in cases)]
    edits = _drop_defaults(function, overridden, cases, module)
    names = [*missing, *overridden]
    rows = dict.fromkeys(_row(case, names, module) for case in cases)
    for name in {name for case in cases for name in case} - {*names}:
        if any(_is_literal(case[name]) for case in cases if name in case):
            raise NoFix(f"pytest supplies `{name}`, so the callers' values for it would be lost.")
    if not _has_pytest(function, module):
        edits.append(add_import(module, "import pytest"))
    lines = _decorator(names, list(rows), module)
    if edits and edits[-1].span.start == Position(function.lineno, 1):  # It opens the file.
        edits[-1] = edits[-1]._replace(text=edits[-1].text + "\n".join([*lines, ""]))
    elif function.decorator_list:
        edits.append(insert(module, Position(function.lineno, 1), "\n".join([*lines, ""])))
    else:
        edits.append(insert_above(module, function, lines))
    return Fix.unsafe(
        "Parametrize it with its callers' arguments",
        *edits,
        risk="pytest starts to run these cases, without any set-up that the script did first.",
    )


def _require_plain_test(function: Function, module: Module) -> None:
    effect = pytest_collection(module).decorators(function)
    signature = function.args
    if effect.leading or effect.trailing or signature.posonlyargs:
        raise NoFix("Some of its arguments are filled by position.")
    if gives_result(function):
        raise NoFix("It gives a result, which a test may not.")
    if name := _set_only_by_script(module):
        raise NoFix(f"`{name}` is set only when the file runs as a script.")
    if isinstance(function, ast.AsyncFunctionDef) or pytest_collection(module).under_main(function):
        raise NoFix("pytest cannot run it as it is.")


@per_module
def _set_only_by_script(module: Module) -> str | None:
    """A variable that a function reads, and that has no value under pytest."""
    for name in module.syntax.nodes(ast.Name):
        if module.syntax.function(name) and not is_script_code(name, module):
            bindings = module.names.bindings(name.id, name)
            if bindings and all(is_script_code(each.node, module) for each in bindings):
                return name.id
    return None


def _cases(read: ast.Name, function: Function, module: Module) -> Iterator[Case]:
    """The arguments of one call, once for each turn of the loops around it."""
    call = call_of(module, read)
    statement = module.syntax.statement(read)
    if call is None or not isinstance(statement, ast.Expr) or statement.value is not call:
        raise NoFix(f"Line {read.lineno} does more with it than call it.")
    names = read_parameters(function.args).by_keyword
    given = {name: value for name in names if (value := argument_to(function, call, name))}
    if len(given) != len(call.args) + len(call.keywords):
        raise NoFix(f"The call on line {read.lineno} does not match its parameters one for one.")
    for turns in product(*map(_turns, reversed(_loops_around(statement, module)))):
        values = {name: value for turn in turns for name, value in turn.items()}
        yield {
            name: values.get(value.id, value) if isinstance(value, ast.Name) else value
            for name, value in given.items()
        }


def _loops_around(statement: ast.stmt, module: Module) -> list[ast.For]:
    """The loops around a call, innermost first. Raises NoFix under any other condition."""
    loops = []
    for above in module.syntax.ancestors(statement):
        if isinstance(above, ast.For):
            if not _only_runs_tests(above, module):
                raise NoFix(f"The loop on line {above.lineno} does more than call tests.")
            loops.append(above)
        elif not isinstance(above, ast.Module | ast.FunctionDef) and not (
            isinstance(above, ast.If)
            and pytest_collection(module).under_main(above.body[0])
            and not pytest_collection(module).under_main(above)
            and module.syntax.function(above) is None
            and is_script_code(statement, module)
        ):
            raise NoFix(f"The call on line {statement.lineno} runs under a condition or context.")
    return loops


def _only_runs_tests(statement: ast.stmt, module: Module) -> bool:
    """Whether it only calls tests and prints. Other code may change the loop's values."""
    match statement:
        case ast.For(body=body, orelse=[]):
            return all(_only_runs_tests(each, module) for each in body)
        case ast.Expr(ast.Call(ast.Name(name))):
            return name == "print" or pytest_collection(module).config.names_function(name)
    return False


def _turns(loop: ast.For) -> Iterator[Case]:
    if not isinstance(loop.iter, ast.List | ast.Tuple):
        raise NoFix(f"The loop on line {loop.lineno} is not over a literal list.")
    for item in loop.iter.elts:
        match loop.target, item:
            case ast.Name(name), _:
                yield {name: item}
            case ast.Tuple(targets), ast.Tuple(parts) | ast.List(parts) if len(targets) == len(
                parts
            ):
                yield dict(zip(map(ast.unparse, targets), parts, strict=True))
            case _:
                raise NoFix(f"The loop on line {loop.lineno} unpacks values that are not literal.")


def _drop_defaults(
    function: Function, names: Sequence[str], cases: Sequence[Case], module: Module
) -> list[Edit]:
    optional, edits = defaults(function.args), []
    parameters = {each.arg: each for each in (*function.args.args, *function.args.kwonlyargs)}
    for name, first in zip(names, optional, strict=False):
        parameter, default = parameters[name], optional[name]
        span = Span(module.source.span(parameter).end, module.source.span(default).end)
        is_plain = module.source.read(span).removesuffix(module.code(default)).strip() == "="
        is_recursive = len(module.names.reads(function.name)) > len(uses(function, module))
        if name != first or is_recursive or not is_plain or any(name not in c for c in cases):
            raise NoFix(f"pytest cannot parametrize `{name}` while it has a default.")
        edits.append(Edit(module.path, span, ""))
    return edits


def _row(case: Case, names: Sequence[str], module: Module) -> str:
    texts = []
    for name in names:
        if name not in case or not _is_literal(case[name]):
            raise NoFix(f"A caller's value for `{name}` is not a literal, and no test calls it.")
        text = module.code(case[name])
        texts.append(ast.unparse(case[name]) if "\n" in text else text)
    return texts[0] if len(texts) == 1 else f"({', '.join(texts)})"


def _decorator(names: Sequence[str], rows: Sequence[str], module: Module) -> list[str]:
    """The shortest of black's layouts that fits."""
    head, listed, values = "@pytest.mark.parametrize(", f'"{", ".join(names)}"', ", ".join(rows)
    layouts = [
        [f"{head}{listed}, [{values}])"],
        [head, f"    {listed}, [{values}]", ")"],
        [head, f"    {listed},", "    [", *(f"        {row}," for row in rows), "    ],", ")"],
    ]
    limit = module.project.settings.line_length
    return next((each for each in layouts if max(map(len, each)) <= limit), layouts[-1])


def _has_pytest(function: Function, module: Module) -> bool:
    """Whether `pytest` is imported by the time that the function is defined."""
    imports = []
    for binding in module.names.bindings("pytest"):
        if not isinstance(binding.node, ast.alias) or binding.node.name != "pytest":
            raise NoFix("The name `pytest` means something else in this file.")
        imports.append(module.syntax.statement(binding.node))
    if any(each in module.tree.body and each.lineno < function.lineno for each in imports):
        return True
    if imports:
        raise NoFix("pytest is imported only later or conditionally, perhaps on purpose.")
    return False


def _is_literal(value: ast.expr) -> bool:
    try:
        ast.literal_eval(value)
    except (ValueError, TypeError):
        return False
    return True
