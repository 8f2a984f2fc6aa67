"""Calls between a converter and its helpers, followed inwards and outwards."""

from __future__ import annotations

import ast

from reviewer.analysis.calls import Callee, callee
from reviewer.analysis.classes import Class, class_around
from reviewer.analysis.module import Module, per_module, per_node
from reviewer.analysis.syntax import Definition, Function, last_name
from reviewer.analysis.terms import Frame, Term

# Each level multiplies the number of contexts.
MAX_FRAMES = 6
_LIBRARIES = frozenset({"numpy", "onnx", "tensorflow", "tflite", "torch", "tvm", "tvm_ffi"})


def enter(call: Term) -> Term | None:
    """The helper that `call` runs, as a term for its function in the frame of that call."""
    node, frames = call.node, call.frames
    if not isinstance(node, ast.Call) or len(frames) >= MAX_FRAMES:
        return None
    helper = helper_called(call.module, node, _receiver(call))
    if helper is None or any(each.scope is helper.node for each in frames):
        return None
    return Term(helper.module, helper.node, (*frames, Frame(call.module, node, helper)))


def enter_afresh(call: Term) -> Term | None:
    """Like `enter`, but the frames above the call are forgotten, so any depth will do."""
    if not isinstance(node := call.node, ast.Call):
        return None
    helper = helper_called(call.module, node, _receiver(call))
    return Term(helper.module, helper.node, (Frame(call.module, node, helper),)) if helper else None


def _receiver(term: Term) -> Class | None:
    for frame in reversed(term.frames):
        if frame.callee:
            return frame.callee.receiver
    return None


def helper_called(module: Module, call: ast.Call, receiver: Class | None = None) -> Callee | None:
    """Like `callee`, but libraries and TVM's core are not read: they are large, and no helpers."""
    root = call.func.value if isinstance(call.func, ast.Attribute) else call.func
    match root:
        case ast.Name("self" | "cls") | ast.Call(ast.Name("super")) if root is not call.func:
            owner = receiver or class_around(module, call)
            return callee(module, call.func, owner) if owner else None
        case ast.Name(name) if name in _helper_names(module):
            return callee(module, call.func, receiver or class_around(module, call))
        case ast.Lambda():
            return callee(module, root, receiver)
    return None


def returned(function: Term) -> list[Term] | None:
    """What a function may return. None for a generator, or if it returns nothing."""
    node, nodes_in = function.node, function.module.syntax.nodes_in
    if isinstance(node, ast.Lambda):
        return [function.moved(node.body)]
    if not isinstance(node, ast.FunctionDef) or nodes_in(node, ast.Yield, ast.YieldFrom):
        return None
    return [function.moved(each.value) for each in nodes_in(node, ast.Return) if each.value] or None


def given(parameter: Term) -> Term | None:
    """The argument or the default that a parameter has in its frame."""
    call, node = parameter.caller, parameter.node
    helper = parameter.frames[-1].callee if call else None
    if not (call and helper and isinstance(call.node, ast.Call) and isinstance(node, ast.arg)):
        return None
    if value := helper.argument_for(call.node, node):
        return call.at(value, parameter.path)
    default = helper.default_for(call.node, node)
    return Term(parameter.module, default, (), parameter.path) if default else None


@per_node
def calls_of(module: Module, function: Function | ast.Lambda) -> list[Frame]:
    """The calls in this file that run `function`, which may be another file's."""
    holder = module.syntax.parent(function)
    if isinstance(function, Function):
        calls = module.names.calls(function.name)
    elif isinstance(holder, ast.Call):
        calls = [holder]
    else:
        targets = getattr(holder, "targets", None) or [getattr(holder, "target", function)]
        calls = module.names.calls(*filter(None, map(last_name, targets)))
    frames = (Frame(module, each, helper_called(module, each)) for each in calls)
    return [each for each in frames if each.scope is function]


def is_called_closure(module: Module, function: Function | ast.Lambda) -> bool:
    """Whether it is inside another function, which does nothing with it but call it."""
    calls = calls_of(module, function) if module.syntax.function(function) else []
    name = last_name(vars(calls[0].site)["func"]) if calls else None
    return bool(calls) and not (name and len(module.names.reads(name, calls[0].site)) > len(calls))


def callers(term: Term, also_in: Module | None = None) -> list[Term]:
    """`term` in the frame of each call to the outermost function that it is known to run in."""
    module, node, *_ = term.frames[0] if term.frames else term
    function = module.syntax.enclosing(node, ast.FunctionDef, ast.Lambda)
    if not isinstance(function, ast.FunctionDef | ast.Lambda):
        return []
    if any(each.scope is function for each in term.frames):
        return []
    searched = dict.fromkeys([module, also_in or module])
    frames = (frame for each in searched for frame in calls_of(each, function))
    return [term._replace(frames=(frame, *term.frames)) for frame in frames]


@per_module
def helper_modules(module: Module) -> list[Module]:
    """The other files that hold a function which this one imports and calls."""
    imported = {each.asname or each.name for each in module.syntax.nodes(ast.alias)}
    reads = (e for name in imported & _helper_names(module) for e in module.names.reads(name))
    callees = {}
    for read in reads:
        parent = module.syntax.parent(read)
        call = module.syntax.parent(parent) if isinstance(parent, ast.Attribute) else parent
        if isinstance(call, ast.Call) and call.func in (read, parent):
            callees[read.id, last_name(call.func)] = call
    helpers = (helper_called(module, call) for _, call in sorted(callees.items()))
    return list(dict.fromkeys(e.module for e in helpers if e and e.module is not module))


def is_library(dotted: str) -> bool:
    packages = dotted.split(".")
    return packages[0] in _LIBRARIES and not (packages[0] == "tvm" and "frontend" in packages[:-1])


@per_module
def _helper_names(module: Module) -> set[str]:
    """The names that may mean a helper, or the class or module that holds one."""
    nodes = module.syntax.nodes
    names = {each.name for each in nodes(*Definition.__args__)}
    imported = (each for each in nodes(ast.alias) if not is_library(module.names.imported(each)))
    names.update(each.asname or each.name for each in imported)
    for function in [*nodes(ast.Lambda), *module.names.calls("partial")]:
        match module.syntax.parent(function):
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                names.add(name)
    return names
