"""Every rule's examples, saved as people save files, give the findings and fixes of clean ones."""

import ast
import codecs
import io
import random
import re
import tokenize

import pytest
from workspace import Workspace

from reviewer.engine.registry import all_rules


def tokens(text):
    return tokenize.generate_tokens(io.StringIO(text).readline)


def indented(text, unit):
    """Strings, and lines that continue a statement, are left as they are."""
    lines, depth, is_first = text.split("\n"), 0, True
    for token in tokens(text):
        depth += (token.type == tokenize.INDENT) - (token.type == tokenize.DEDENT)
        if token.type == tokenize.NEWLINE:
            is_first = True
        elif is_first and token.string.strip() and token.type != tokenize.COMMENT:
            row, is_first = token.start[0] - 1, False
            lines[row] = unit * depth + lines[row].lstrip(" ")
    return "\n".join(lines)


def untidy(text):
    """With tabs, form feeds, trailing spaces and mixed line endings."""
    lines, dice = indented(text, "\t").split("\n"), random.Random(0)
    for token in tokens(text):
        if token.type == tokenize.NEWLINE:
            lines[token.start[0] - 1] += " \t"
    paged = re.sub(r"\n\n(?=def |class )", "\n\f\n", "\n".join(lines))
    return re.sub("\n", lambda _: dice.choice(["\n", "\r\n"]), paged).encode()


# These must also come through a fix byte for byte.
EXACT_FORMS = {
    "notepad": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    "cr": lambda text: f"#\n{text}".replace("\n", "\r").encode(),
    "gbk, no final newline": lambda text: f"# coding: gbk 转换\n{text}".rstrip().encode("gbk"),
}
FORMS = {**EXACT_FORMS, "untidy": untidy, "two spaces": lambda text: indented(text, "  ").encode()}
EXAMPLES = [
    pytest.param(rule, example, id=f"{rule.name}-{kind}-{number}")
    for rule in all_rules().values()
    for kind in ("bad", "good")
    for number, example in enumerate(getattr(rule, kind), 1)
]


def outcome(root, rule, example, form):
    """What is said, and the Python files once they are fixed."""
    workspace, files = Workspace(root), {**example.files, example.path: example.code}
    workspace.write({n: form(text) if n.endswith(".py") else text for n, text in files.items()})
    arguments = "--select", rule.name, example.path
    findings = workspace.findings(*arguments)
    if any(each["fix"] for each in findings):
        assert workspace.run("fix", "--unsafe-fixes", *arguments).stderr == ""
    said = [(f["message"], f["why_no_fix"], f["fix"] and f["fix"]["safety"]) for f in findings]
    fixed = {name: data for name, data in workspace.snapshot().items() if name.endswith(".py")}
    return re.sub(r"(?i)line \d+", "", str(said)), fixed


def meaning(files):
    """A docstring that a fix adds is indented as its file is."""
    code = {name: ast.unparse(ast.parse(data)) for name, data in files.items()}
    return {name: re.sub(r'(?s)""".*?"""', "", text) for name, text in code.items()}


@pytest.mark.parametrize(("rule", "example"), EXAMPLES)
def test_the_form_of_a_file_changes_nothing(workspace, rule, example):
    said, fixed = outcome(workspace.root / "clean", rule, example, str.encode)
    for name, form in FORMS.items():
        also_said, also_fixed = outcome(workspace.root / f"é 日本 {name}", rule, example, form)
        assert (also_said, meaning(also_fixed)) == (said, meaning(fixed)), name
        if name in EXACT_FORMS:
            assert also_fixed == {path: form(data.decode()) for path, data in fixed.items()}, name
