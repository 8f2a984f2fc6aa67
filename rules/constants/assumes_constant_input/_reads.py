"""Code that works only on a constant."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from reviewer.analysis.terms import Term
from reviewer.api import Module, per_module
from reviewer.converters.kinds import Kind
from reviewer.converters.values import may_hold, owner, some, uses

from .._computed import named

_TENSOR_FIELDS = {"dtype", "shape"}


class Read(NamedTuple):
    """`term` raises `error` unless `subject` is a constant."""

    term: Term
    subject: Term
    error: type[Exception]


@per_module
def candidates(module: Module) -> list[Term]:
    """Each `.numpy` and `.data`, and each expression that may be an operand's name."""
    fields = ("numpy", "asnumpy", "data", "name_hint", "name")
    nodes = [each for field in fields for each in module.syntax.attributes(field)]
    loads = (each for each in nodes if isinstance(each.ctx, ast.Load))
    terms = (Term(module, each) for each in (*loads, *module.names.calls("get_name", "str")))
    return list(filter(_may_read_operand, terms))


def _may_read_operand(term: Term) -> bool:
    match term.node:
        case ast.Attribute(tensor, "numpy" | "asnumpy"):
            subject = owner(term.at(tensor), "data", "value") or term.at(tensor)
        case ast.Attribute(whole, "data"):
            users = [getattr(each.user, "attr", None) for each in uses(term)]
            subject = term.at(whole) if users and {*users} <= _TENSOR_FIELDS else term
        case ast.Attribute(_, "name_hint"):
            subject = named(term) or term
        case _:
            is_key = any(_table(each.term, each.user) for each in uses(term))
            subject = (is_key and named(term)) or term
    return subject != term and may_hold(subject, Kind.OPERAND)


def reads(term: Term, is_relax: bool) -> Iterator[Read]:
    """`x.data.numpy()`, `x.data.shape`, `x.name_hint` and `params[x.name]`, guarded or not."""
    match term.node:
        case ast.Attribute(tensor, "numpy" | "asnumpy"):
            if subject := owner(term.at(tensor), "data", "value"):  # `value` from TVM 0.27.
                yield Read(term, subject, AttributeError)
        case ast.Attribute(whole, "data"):
            yield Read(term, term.at(whole), AttributeError)
        case _ if subject := named(term):
            # In Relax a computed operand is a variable, and has a name.
            if getattr(term.node, "attr", None) == "name_hint" and not is_relax:
                yield Read(term, subject, AttributeError)
            for use in uses(term):
                if (table := _table(use.term, use.user)) and some(table, Kind.WEIGHTS):
                    yield Read(use.term.at(use.user or term.node), subject, KeyError)


def _table(key: Term, user: ast.AST | None) -> Term | None:
    """What `user` looks `key` up in, if a missing key raises."""
    match user:
        case ast.Subscript(table, index, ast.Load()) | ast.Call(
            ast.Attribute(table, "pop"), [index]
        ) if index is key.node:
            return key.at(table)
    return None
