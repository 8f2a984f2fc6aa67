"""All that a rule pack may import. The names that docs/writing-a-rule.md shows are kept stable."""

from reviewer.analysis.bound import is_bound
from reviewer.analysis.flow import only_value, reaching, uses
from reviewer.analysis.guards import (
    Guard,
    always_raises,
    caught_names,
    guards,
    handlers,
    is_caught,
)
from reviewer.analysis.module import Module, Project, Symbol, per_module, per_node
from reviewer.analysis.names import Binding, Names
from reviewer.analysis.project_files import per_project
from reviewer.analysis.pytest_model.arguments import unsupplied_arguments
from reviewer.analysis.pytest_model.collection import pytest_collection
from reviewer.analysis.syntax import (
    Definition,
    Function,
    SyntaxIndex,
    argument,
    first_line,
    last_line,
    last_name,
    unpacks_arguments,
    walk_scope,
)
from reviewer.converters.frontends import (
    IR,
    Framework,
    Frontend,
    Operator,
    converter_parameters,
    frontend,
    is_converter,
    operator,
)
from reviewer.converters.served import served_operators
from reviewer.converters.values import Operand, operand
from reviewer.findings import Edit, Finding, Fix, NoFix, Position, Severity, Span
from reviewer.fixing.edits import delete_statement, insert, insert_above, replace
from reviewer.fixing.fragments import rewrite_statement
from reviewer.fixing.imports import add_import, extend_import, import_below
from reviewer.rule import Example, Rule, calls_to, rule
from reviewer.settings import Settings
from reviewer.source import Source

__all__ = [
    "IR",
    "Binding",
    "Definition",
    "Edit",
    "Example",
    "Finding",
    "Fix",
    "Framework",
    "Frontend",
    "Function",
    "Guard",
    "Module",
    "Names",
    "NoFix",
    "Operand",
    "Operator",
    "Position",
    "Project",
    "Rule",
    "Settings",
    "Severity",
    "Source",
    "Span",
    "Symbol",
    "SyntaxIndex",
    "add_import",
    "always_raises",
    "argument",
    "calls_to",
    "caught_names",
    "converter_parameters",
    "delete_statement",
    "extend_import",
    "first_line",
    "frontend",
    "guards",
    "handlers",
    "import_below",
    "insert",
    "insert_above",
    "is_bound",
    "is_caught",
    "is_converter",
    "last_line",
    "last_name",
    "only_value",
    "operand",
    "operator",
    "per_module",
    "per_node",
    "per_project",
    "pytest_collection",
    "reaching",
    "replace",
    "rewrite_statement",
    "rule",
    "served_operators",
    "unpacks_arguments",
    "unsupplied_arguments",
    "uses",
    "walk_scope",
]
