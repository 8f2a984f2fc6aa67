import copy
import gc
import importlib
import pkgutil
import re

import reviewer_rules

from reviewer.regex import _Deferred, regex


def test_it_acts_as_the_compiled_pattern():
    pattern = copy.copy(regex("a+", re.IGNORECASE))
    assert (pattern.findall("Aa b a"), pattern.pattern) == (["Aa", "a"], "a+")


def test_every_pattern_of_the_rules_compiles():
    for module in pkgutil.walk_packages(reviewer_rules.__path__, "reviewer_rules."):
        importlib.import_module(module.name)
    patterns = [each for each in gc.get_objects() if type(each) is _Deferred]
    assert len(patterns) > 20
    assert all(each.groups >= 0 for each in patterns)
