"""The functions that print, and those that start a debugger."""

import ast

from reviewer.api import Module, last_name

PRINTERS = {"builtins.print", "pprint.pprint", "pprint.pp", "rich.print", "rich.pretty.pprint"}
DEBUGGERS = {
    "builtins.breakpoint",
    "IPython.embed",
    "IPython.core.debugger.set_trace",
    "debugpy.breakpoint",
    *(f"{name}.set_trace" for name in ("pdb", "ipdb", "pudb", "pdbpp", "pytest")),
}


def called_name(call: ast.Call, module: Module) -> str | None:
    match call.func:
        case ast.Attribute(ast.Call(ast.Name("__import__"), [ast.Constant(str(package))]), name):
            return f"{package}.{name}"
    return module.names.qualified(call.func)


def as_print(node: ast.AST) -> ast.Call | None:
    match node:
        case ast.Expr(ast.Call(callee) as call) if last_name(callee) in ("print", "pprint"):
            return call
    return None
