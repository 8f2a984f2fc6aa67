"""The rewrite of a list that is inferred all or nothing."""

import ast

from reviewer.api import NoFix

from ..._code import names_in
from ._block import Block
from ._effects import needs_its_frame, runs_first
from ._rewrite import Rewrite, Rewriter
from ._variables import fresh_name, is_observed

_RISK = (
    "Every element is now inferred, even after one has failed, and an error in the iteration "
    "itself no longer leads to the fallback."
)


def by_elements(rewriter: Rewriter) -> Rewrite:
    """Each element goes through the helper, and the fallback runs unless all of them succeed."""
    block, text = rewriter.block, rewriter.text
    target, element, loop = _read_comprehension(block.body[0])
    array: ast.expr = block.call
    used = 1
    if element is block.call and len(block.body) > 1:
        target, element, array = _second_pass(block, target)
        used = 2
    if not runs_first(array, element) or needs_its_frame(element):
        raise NoFix("Its body would not work inside a callback.")

    parameter = fresh_name(["ret", "value"], (each.id for each in names_in(element)))
    code = text.one_line(element, {block.numpy_call(array): parameter})
    arguments = rewriter.arguments("" if code == parameter else f"lambda {parameter}: {code}", None)
    call = text.call(rewriter.function, arguments, "", text.inner)
    clause = f"for {text.code(loop.target)} in {text.one_line(loop.iter)}"
    results = fresh_name(["inferred", "attempts"], rewriter.taken)
    listing = [f"{text.outer}{results} = [{call[0].strip()} {clause}]"]
    if len(call) > 1 or not text.fits(*listing):
        listing = [f"{text.outer}{results} = [", *call, text.inner + clause, f"{text.outer}]"]

    rest = block.body[used:]
    on_success = [f"{text.inner}{target.id} = [value for value, _ in {results}]"]
    on_success += text.copy([*rest, *block.node.orelse])
    branches = rewriter.branches(f"all(success for _, success in {results})", on_success)
    return Rewrite(rewriter.assemble([], listing, branches), [_RISK, *rewriter.unprotected(rest)])


def _read_comprehension(statement: ast.stmt) -> tuple[ast.Name, ast.expr, ast.comprehension]:
    match statement:
        case ast.Assign([ast.Name() as target], ast.ListComp(element, [loop])):
            if not (loop.ifs or loop.is_async or isinstance(loop.iter, ast.IfExp | ast.Lambda)):
                return target, element, loop
    raise NoFix("Only a plain list comprehension can be rewritten.")


def _second_pass(block: Block, arrays: ast.Name) -> tuple[ast.Name, ast.expr, ast.expr]:
    """A second comprehension over the first one's arrays: its target, element and array."""
    target, element, loop = _read_comprehension(block.body[1])
    first_variables = {each.id for each in names_in(_read_comprehension(block.body[0])[2].target)}
    match loop:
        case ast.comprehension(ast.Name(variable), ast.Name(arrays.id)):
            uses = [each for each in names_in(element) if each.id == variable]
            others = {each.id for each in names_in(element)} - {variable}
            is_kept = arrays.id != target.id and is_observed(
                block.module, arrays.id, block.node, [loop.iter]
            )
            if len(uses) == 1 and not is_kept and not others & {arrays.id, *first_variables}:
                return target, element, uses[0]
    raise NoFix("It keeps the NDArrays themselves, and the helper hands over NumPy arrays.")
