"""The fix for one `try`: its new code, the helper and the import."""

import ast
import re
from collections.abc import Callable, Iterator
from functools import partial

from reviewer.api import Edit, Fix, Module, NoFix, Position, Span, last_line

from .._inference import Inferrer
from ._block import Block, endings, read_block, sink_of
from ._comprehension import by_elements
from ._helper import provide_helper
from ._raising import is_harmless
from ._reference import refer_to_helper
from ._rewrite import Rewrite, Rewriter

_PRAGMA = re.compile(r"#\s*(noqa|nosec|(type|pylint|pyright|pragma|fmt|reviewer):)")


def rewrite_block(module: Module, node: ast.Try, call: ast.Call) -> Fix:
    inferrer = Inferrer.behind(module, call)
    block = read_block(module, node, call, inferrer)
    helper = provide_helper(block, inferrer)
    reference = refer_to_helper(module, call, helper.path)
    lines, risks = _best_rewrite(
        block, partial(Rewriter, block, reference.spelling, helper.signature)
    )

    end = last_line(node)
    span = Span(Position(node.lineno, 1), Position(end, len(module.source.lines[end - 1]) + 1))
    edits = [Edit(module.path, span, "\n".join(lines)), *helper.edits]
    edits += filter(None, [reference.edit])
    title = f"Call `{module.project.settings.resolver.helper}`"
    if risk := " ".join(filter(None, [*block.risks(), *risks, *helper.risks, reference.risk])):
        return Fix.unsafe(title, *edits, risk=risk)
    return Fix.safe(title, *edits)


def _best_rewrite(block: Block, start: Callable[[], Rewriter]) -> Rewrite:
    """The first form that is exact and fits the line length, or else the first with a risk."""
    refusals, rewrites = [], []
    for form in _forms(block):
        rewriter = start()
        try:
            rewrite = form(rewriter)
        except NoFix as refusal:
            refusals.append(str(refusal))
            continue
        old = set(block.module.source.lines[block.node.lineno - 1 : last_line(block.node)])
        new_code = (line for line in rewrite.lines if line not in old and "#" not in line)
        rewrite.risks.extend(_detached_pragmas(block, rewrite))
        if not rewriter.text.fits(*new_code):
            refusals.append("The result would not fit the line length.")
        elif not rewrite.risks:
            return rewrite
        else:
            rewrites.append(rewrite)
    if not rewrites:
        raise NoFix(refusals[-1])
    return rewrites[0]


def _detached_pragmas(block: Block, rewrite: Rewrite) -> Iterator[str]:
    """A risk for each pragma that leaves its code's line, unless that line was the `except`."""
    source, alone = block.module.source, {line.strip() for line in rewrite.lines}
    lines = range(block.node.lineno, last_line(block.node) + 1)
    for at, comment in source.comments_in(lines).items():
        is_trailing = source.lines[at.line - 1].strip() != comment.strip()
        has_moved = is_trailing and comment.strip() in alone and at.line != block.handler.lineno
        if has_moved and _PRAGMA.search(comment):
            yield f"The pragma on line {at.line} moves off the code that it is for."


def _forms(block: Block) -> Iterator[Callable[[Rewriter], Rewrite]]:
    if block.module.names.scope(block.call) is not block.module.names.scope(block.node):
        yield by_elements
        return
    yield Rewriter.by_value
    risky = [n for n, each in enumerate(block.body, 1) if not is_harmless(block.module, each)]
    for moved in range(risky[-1], 0, -1):
        yield partial(Rewriter.by_flag, moved=moved)
    if (sink := sink_of(next(endings(block.body[: risky[-1]])))) and sink.is_in_object:
        yield partial(Rewriter.by_effect, moved=risky[-1])
