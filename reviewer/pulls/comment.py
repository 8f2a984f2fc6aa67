"""The text of the inline comment on a finding."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator

from reviewer.findings import Fix
from reviewer.pulls import markers
from reviewer.pulls.model import Remark, Suggestion
from reviewer.report.markdown import code, fenced, folded, prose
from reviewer.report.wording import printable

# Matches a suggestion block and the text after it, up to the folded part. Only the body's first
# block can match, since a later one could be quoted code.
_SUGGESTION = re.compile(
    r"(?ms)\A(?P<above>(?:(?!```)[^\n]*\n)*)"
    r"(?P<fence>```+)suggestion\n(?P<text>.*?)^(?P=fence)$.*?(?=^<details>|\Z)"
)


def render(remark: Remark, merge_base: str) -> str:
    diagnostic = remark.diagnostic
    silence = code(f"# reviewer: ignore[{diagnostic.rule}]")
    parts = [markers.of_finding(diagnostic), headline(remark)]
    if diagnostic.fix:
        parts += _offer(diagnostic.fix, remark, merge_base)
    elif diagnostic.why_no_fix:
        parts.append(f"**No automatic fix:** {prose(diagnostic.why_no_fix)}")
    parts.append(
        folded(
            "Why it matters, and how to silence it",
            remark.why_it_matters,
            f"If the code is as you mean it, add {silence} to the statement.",
        )
    )
    return "\n\n".join(parts)


def headline(remark: Remark) -> str:
    diagnostic = remark.diagnostic
    return f"**{diagnostic.rule}** ({diagnostic.severity.value}): {prose(diagnostic.message)}"


def suggestion_in(body: str) -> str | None:
    match = _SUGGESTION.search(body)
    return match["text"] if match else None


def without_suggestion(body: str) -> str:
    notice = "This is no longer reported, so the suggestion is withdrawn.\n\n"
    return _SUGGESTION.sub(rf"\g<above>{notice}", body)


def _offer(fix: Fix, remark: Remark, merge_base: str) -> Iterator[str]:
    title = prose(f"{fix.title}.")
    if fix.risk is None:
        yield f"**Fix:** {title}"
    else:
        yield f"**Unsafe fix, check it first:** {title} {prose(fix.risk)}"
    if isinstance(remark.remedy, Suggestion):
        yield fenced(remark.remedy.text, "suggestion")
        if not remark.remedy.leaves_unused_import:
            return
        yield "That leaves an import unused. To remove it too, run:"
    else:
        here, elsewhere = remark.remedy or ("", "")
        if here:
            yield fenced(here, "diff")
        if elsewhere:  # Folded, as many comments would repeat the same helper.
            yield folded("What it changes in other files", fenced(elsewhere, "diff"))
        yield "To apply it, and this rule's other fixes in the file, run:"
    words = ["reviewer", "fix", "--since", merge_base[:12], "--select", remark.diagnostic.rule]
    if not fix.is_safe:
        words.append("--unsafe-fixes")
    words.append(f"./{remark.path}" if remark.path.startswith("-") else remark.path)
    yield fenced(printable(shlex.join(words)) + "\n", "sh")
