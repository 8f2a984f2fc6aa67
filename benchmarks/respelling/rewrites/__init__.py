"""The rewrites, by name. Each changes a draft in place, and keeps what the code does."""

from collections.abc import Callable

from ..draft import Draft
from .annotations import annotate
from .constants import name_constants
from .extraction import extract_closures, extract_helpers
from .keywords import pass_by_keyword
from .matching import use_match
from .renaming import rename
from .temporaries import hoist_temporaries
from .unpacking import join_assignments
from .walrus import use_walrus

REWRITES: dict[str, Callable[[Draft], None]] = {
    "temporaries": hoist_temporaries,
    "annotations": annotate,
    "unpacking": join_assignments,
    "walrus": use_walrus,
    "keywords": pass_by_keyword,
    "constants": name_constants,
    "helpers": extract_helpers,
    "closures": extract_closures,
    "match": use_match,
    "renaming": rename,
}
