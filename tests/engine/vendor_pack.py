"""A rule pack whose rules each behave, or misbehave, on a call to the function of their name."""

import sys

from reviewer.api import Edit, Finding, Fix, NoFix, Span, calls_to, replace, rule


def rewriting(name, text, **options):
    @rule(name, on=calls_to(name), **options)
    def check(node, module):
        """A vendor's rule."""
        edit = replace(module, node, text)
        yield Finding(node, "Call something else.", lambda: Fix.safe("Rewrite", edit))

    return check


older = rewriting("older", "old()")
old = rewriting("old", "new()")
optional = rewriting("optional", "new()", default=False)
wrap = rewriting("wrap", "new(\n)")
accent = rewriting("accent", "new('é')")
garble = rewriting("garble", "new(")
idle = rewriting("idle", "idle()")
ping = rewriting("ping", "pong()")
pong = rewriting("pong", "ping()")
grow = rewriting("grow", "grow(1)[0]")
double = rewriting("double", "double() + double()")


@rule("risky", on=calls_to("risky"))
def risky(node, module):
    edit = replace(module, node, "new()")
    yield Finding(node, "Call new.", lambda: Fix.unsafe("Rewrite", edit, risk="It may differ."))


@rule("crash", on=calls_to("crash"))
def crash(node, module):
    raise KeyError("oops")


@rule("leave", on=calls_to("leave"))
def leave(node, module):
    sys.exit(0)


@rule("fumble", on=calls_to("fumble"))
def fumble(node, module):
    yield Finding(node, "Call new.", lambda: 1 / 0)


@rule("refuse", on=calls_to("refuse"))
def refuse(node, module):
    def fix():
        raise NoFix("It is too hard.")

    yield Finding(node, "Call new.", fix)


@rule("share", on=calls_to("share"))
def share(node, module):
    """Needs the line in its argument to be at the top of common.py."""

    def fix():
        path, line = module.project.root / "common.py", node.args[0].value + "\n"
        edits = [replace(module, node, "shared()")]
        if line not in (module.project.text(path) or ""):
            edits.append(Edit(path, Span.of_lines(1, 0), line))
        return Fix.safe("Share", *edits)

    yield Finding(node, "Share it.", fix)


@rule("meddle", on=calls_to("meddle"))
def meddle(node, module):
    """Stands in for an editor that saves a file during the run."""
    (module.project.root / node.args[0].value).write_text("saved = 1\n")
    return ()
