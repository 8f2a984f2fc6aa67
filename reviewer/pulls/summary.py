"""The text of the summary comment."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from reviewer.pulls import markers
from reviewer.pulls.comment import headline
from reviewer.pulls.ledger import Ledger
from reviewer.pulls.model import Assessment, Remark
from reviewer.report.markdown import bullets, code, folded, prose
from reviewer.report.wording import count

# GitHub takes 65,536 bytes. The rest is for headings and the like.
COMMENT_BYTES = 60_000
_BROKEN = "**Could not be checked**"
_ALREADY_BROKEN = "**Note:** could not be checked, with or without this change"


def render(
    assessment: Assessment, inline: Sequence[Remark], ledger: Ledger, room: int = COMMENT_BYTES
) -> str:
    """`inline` are the remarks that have a comment of their own. Lists are cut to fit `room`."""
    hidden = ledger.below(markers.SUMMARY)
    room -= len(hidden)
    shown = set(map(id, inline))
    others = [remark for remark in assessment.remarks if id(remark) not in shown]
    validation = _validation(assessment, room // 3)
    lists = _Lists(room - sum(len(each.encode()) for each in validation))
    parts = [hidden, "### tvm-reviewer", _verdict(assessment)]
    for heading, is_old in ((_BROKEN, False), (_ALREADY_BROKEN, True)):
        if causes := [
            f"{code(path)}: {prose(cause)}"
            for path, cause in assessment.unchecked
            if (path in assessment.already_broken) == is_old
        ]:
            parts += [heading, lists.take(causes, at_most=room // 8)]
    if others:
        if inline:
            parts.append("**Without an inline comment**")
        parts.append(lists.take([f"{_place(r, assessment)} {headline(r)}" for r in others]))
    if inline:
        places = [f"{_place(each, assessment)} {each.diagnostic.rule}" for each in inline]
        parts.append(folded(f"{len(inline)} with an inline comment", lists.take(places)))
    if assessment.remarks:
        parts.append("**Next steps**")
        steps = _next_steps(assessment, explain_silencing=bool(others))
        parts.append("\n".join(f"- {step}" for step in steps))
    return "\n\n".join([*parts, *validation]) + "\n"


class _Lists:
    """Writes bulleted lists that together fit a limit in bytes."""

    def __init__(self, room: int) -> None:
        self._room = room

    def take(self, items: Sequence[str], at_most: int | None = None) -> str:
        text = bullets(items, min(self._room, at_most or self._room))
        self._room -= len(text.encode())
        return text


def _validation(assessment: Assessment, room: int) -> list[str]:
    if assessment.validation is None:
        return []
    from reviewer.report.validation import render_markdown

    caveat = "This is as reported by a job that ran the pull request's own code."
    return [render_markdown(assessment.validation, room).rstrip(), caveat]


def _verdict(assessment: Assessment) -> str:
    head, remarks = code(assessment.head[:12]), assessment.remarks
    if not remarks:
        where = " in the files that could be checked" if assessment.unchecked else ""
        return f"No new findings at {head}{where}."
    errors = sum(remark.is_error for remark in remarks)
    kinds = ((errors, "error"), (len(remarks) - errors, "warning"))
    return f"New at {head}: {' and '.join(count(n, kind) for n, kind in kinds if n)}."


def _place(remark: Remark, assessment: Assessment) -> str:
    line = remark.diagnostic.span.start.line
    label = code(f"{remark.path}:{line}")
    if assessment.repository_url is None:
        return label
    path = quote(os.fsencode(remark.path))
    return f"[{label}]({assessment.repository_url}/blob/{assessment.head}/{path}#L{line})"


def _next_steps(assessment: Assessment, *, explain_silencing: bool) -> Iterator[str]:
    def command(*words: str) -> str:
        since = "--since", assessment.merge_base[:12]
        return code(shlex.join(["reviewer", *words, *since, *assessment.scope]))

    yield f"{command('check')} shows the same on your machine."
    fixes = [remark.diagnostic.fix for remark in assessment.remarks if remark.diagnostic.fix]
    if safe := sum(fix.is_safe for fix in fixes):
        yield f"{command('fix')} fixes {safe}."
    if unsafe := len(fixes) - safe:
        yield f"{command('fix', '--unsafe-fixes')} fixes {unsafe}{' more' if safe else ''}."
    if explain_silencing:
        yield "`# reviewer: ignore[rule]` on a statement silences a finding."
