"""Code that works only on a constant, whether in place or through a helper."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from reviewer.analysis.calls import open_positions
from reviewer.api import (
    Function,
    Module,
    Symbol,
    always_exits,
    argument,
    guards,
    is_caught,
    last_line,
    last_name,
    operand,
    per_module,
    reaching,
)

from ._computed import CALL, VAR, Computed, Verdict, key_owner

_CHECKER = re.compile(r"assert|check|ensure|require|validate|verify")


class Read(NamedTuple):
    """`node` raises `error` unless `subject` is a constant. `helper` is what it calls to do so."""

    node: ast.expr
    subject: ast.expr
    error: type[Exception]
    helper: str | None = None


class _Demand(NamedTuple):
    """A function's parameter that must be a constant."""

    function: Function
    parameter: str
    error: type[Exception]


@per_module
def direct_reads(module: Module) -> list[Read]:
    """`x.name_hint`, `x.data.numpy()` and `params[x.name]`, guarded or not."""
    reads = []
    for node in module.syntax.nodes(ast.Attribute):
        if node.attr == "name_hint" and isinstance(node.ctx, ast.Load):
            reads.append(Read(node, key_owner(module, node) or node.value, AttributeError))
        elif node.attr in ("numpy", "asnumpy"):
            match node.value:
                case ast.Attribute(subject, "data" | "value"):  # It is `value` from TVM 0.27.
                    reads.append(Read(node, subject, AttributeError))
    for lookup in [*module.syntax.nodes(ast.Subscript), *module.names.calls("pop")]:
        key = _parameter_key(lookup)
        if key and (owner := key_owner(module, key)):
            reads.append(Read(lookup, owner, KeyError))
    return reads


def all_reads(module: Module) -> list[Read]:
    """The direct reads, and the calls to helpers that leave one unguarded."""
    return _propagate(module, [*direct_reads(module), *_imported_reads(module)])[0]


def is_guarded(module: Module, read: Read) -> bool:
    """Whether anything may keep a computed operand from failing at `read`."""
    if is_caught(module, read.node, read.error):
        return True
    suppositions = (Computed(module, read.subject, types) for types in (CALL, VAR))
    route = [read.node, *_aliased_at(module, read.subject)]
    is_tested = any(is_diverted(module, node, each) for each in suppositions for node in route)
    return is_tested or _callers_check(module, read)


def _aliased_at(module: Module, subject: ast.expr) -> list[ast.expr]:
    """The expressions that hand the operand on, as in `known = x if is_constant(x) else None`."""
    route = [subject]
    for step in route:  # The list grows until it reaches the node's own operands.
        sources = [step.body, step.orelse] if isinstance(step, ast.IfExp) else []
        if isinstance(step, ast.Name):
            sources = [each.value for each in reaching(module, step) if each.value]
        route.extend(each for each in sources if each not in route and operand(module, each))
    return route[1:]


def is_diverted(module: Module, node: ast.AST, computed: Computed) -> bool:
    """Whether a test may keep the computed operand from reaching `node`."""
    if not all(computed.verdict(test).allows(holds) for test, holds, _ in guards(module, node)):
        return True
    function = module.syntax.function(node)
    line = module.syntax.statement(node).lineno
    matches = module.syntax.nodes_in(function, ast.Match)
    if any(each.lineno < line and computed.is_mentioned(each.subject) for each in matches):
        return True
    checks = module.syntax.nodes_in(function, ast.Assert, ast.If, ast.Expr)
    return any(last_line(each) < line and _may_turn_away(each, computed) for each in checks)


def _may_turn_away(statement: ast.stmt, computed: Computed) -> bool:
    """Unlike `guards`, this counts a check that is nested in a loop or in another branch."""
    match statement:
        case ast.Assert(test):
            return not computed.verdict(test).allows(True)
        case ast.If(test, body, orelse):
            sides = ((True, body), (False, orelse))
            ends = [holds for holds, block in sides if _ends_it(block, computed)]
            return any(not computed.verdict(test).allows(not holds) for holds in ends)
        case ast.Expr(ast.Call(callee) as call) if _CHECKER.search(last_name(callee) or ""):
            return computed.verdict(call) is not Verdict.UNRELATED
    return False


def _ends_it(block: list[ast.stmt], computed: Computed) -> bool:
    """Whether the block leaves, or gives the operand's variable another value."""
    targets = (target for each in block if isinstance(each, ast.Assign) for target in each.targets)
    return always_exits(block) or any(map(computed.is_spelled, targets))


def _callers_check(module: Module, read: Read) -> bool:
    """Whether the read is one step of a converter, which tests its operands before taking it."""
    function = module.syntax.function(read.node)
    if module.syntax.enclosing(read.node, ast.Lambda):
        return True  # It runs later, under guards that are out of sight.
    if function is None or _parameter(module, read.subject):
        return False
    computed = Computed(module, read.subject, CALL)
    calls = list(_calls(module, function))
    return bool(calls) and all(
        is_caught(module, call, read.error)
        or is_diverted(module, call, computed)
        or any("isinstance" in ast.unparse(guard.test) for guard in guards(module, call))
        for call in calls
    )


def _parameter_key(lookup: ast.AST) -> ast.expr | None:
    match lookup:
        case ast.Subscript(table, key, ast.Load()) | ast.Call(ast.Attribute(table), [key]):
            # Relax's ONNX importer passes a pair, whose second item holds the parameters.
            named = table.value if isinstance(table, ast.Subscript) else table
            if last_name(named) in ("params", "_params", "graph_params", "param_dict"):
                return key
    return None


def _propagate(module: Module, reads: list[Read]) -> tuple[list[Read], list[_Demand]]:
    """Add the calls to each function that passes its parameter to a read, however indirectly."""
    demands: list[_Demand] = []
    for read in reads:  # The list grows as helpers are found.
        function, parameter = module.syntax.function(read.node), _parameter(module, read.subject)
        if (
            function is None
            or parameter is None
            or module.syntax.function(parameter) is not function
        ):
            continue
        demand = _Demand(function, parameter.arg, read.error)
        if demand in demands or is_guarded(module, read) or _is_optional(module, read):
            continue
        demands.append(demand)
        for call in _calls(module, function):
            reads.extend(_passed(call, demand))
    return reads, demands


@per_module
def _demands(module: Module) -> list[_Demand]:
    return _propagate(module, list(direct_reads(module)))[1]


def _is_optional(module: Module, read: Read) -> bool:
    """Whether the helper's other arguments may decide that the read does not happen."""
    computed = Computed(module, read.subject, CALL)
    return any(
        computed.verdict(guard.test) is Verdict.UNRELATED
        for guard in guards(module, read.node)
        if not isinstance(guard.owner, ast.Assert)
    )


def _parameter(module: Module, subject: ast.expr) -> ast.arg | None:
    bindings = reaching(module, subject) if isinstance(subject, ast.Name) else []
    return (
        bindings[0].node if len(bindings) == 1 and isinstance(bindings[0].node, ast.arg) else None
    )


def _calls(module: Module, function: Function) -> Iterator[ast.Call]:
    owner = module.syntax.parent(function)
    for call in module.names.calls(function.name):
        match call.func:
            case ast.Name() as name if [each.node for each in reaching(module, name)] == [function]:
                yield call
            case ast.Attribute(ast.Name(receiver)) if isinstance(owner, ast.ClassDef):
                is_own = module.syntax.enclosing(call, ast.ClassDef) is owner
                if receiver == owner.name or (is_own and receiver in ("self", "cls")):
                    yield call


def _passed(call: ast.Call, demand: _Demand) -> Iterator[Read]:
    names = [each.arg for each in open_positions(demand.function, call)]
    position = names.index(demand.parameter) if demand.parameter in names else None
    if subject := argument(call, position, demand.parameter):
        yield Read(call, subject, demand.error, demand.function.name)


def _imported_reads(module: Module) -> Iterator[Read]:
    # The rest of TVM is costly to read, and is no converter's helper.
    imported = {
        alias.asname or alias.name
        for alias in module.syntax.nodes(ast.alias)
        if not re.match(r"tvm\b(?!.*\.frontend\.)|(numpy|torch)\b", module.names.imported(alias))
    }
    by_callee: dict[str | None, list[_Demand]] = {None: []}
    for call in module.syntax.nodes(ast.Call):
        root = call.func.value if isinstance(call.func, ast.Attribute) else call.func
        if not (call.args and isinstance(root, ast.Name) and root.id in imported):
            continue
        if (callee := module.names.qualified(call.func)) not in by_callee:
            by_callee[callee] = _demands_of(module.project.definition(call.func, module))
        for demand in by_callee[callee]:
            yield from _passed(call, demand)


def _demands_of(symbol: Symbol | None) -> list[_Demand]:
    if symbol is None:
        return []
    return [each for each in _demands(symbol.module) if each.function is symbol.binding.node]
