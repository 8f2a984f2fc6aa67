"""Finds the term that a test asks about: the argument of `here(...)` in a few lines of code."""

from pathlib import Path
from textwrap import indent

from reviewer.analysis.terms import Term
from reviewer.api import Module, Project, Settings
from reviewer.source import Source
from reviewer.trees import DiskTree


def marked(body, head="def convert(inputs, attr, params, flag=None):"):
    code = f"{head}\n{indent(body, '    ')}\n"
    module = Module(Source(Path("a.py"), code.encode()), Project(Settings(Path.cwd()), DiskTree()))
    module.package = ""
    [call] = module.names.calls("here")
    return Term(module, call.args[0])
