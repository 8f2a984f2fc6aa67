"""Lets many runs clone their workers from the same loaded interpreters.

Loading TVM or PyTorch takes longer than the rest of a small run.
"""

import os
import sys

from reviewer.validation.execution.supervisor import Template, install_worker

# They differ from test to test, and no worker reads them.
_IRRELEVANT = ("PYTEST_CURRENT_TEST", "REVIEWER_CACHE_DIR")


def environment():
    return frozenset(each for each in os.environ.items() if each[0] not in _IRRELEVANT)


class WarmTemplates:
    def __init__(self, new_folder):
        self._new_folder = new_folder
        self._python_path = os.environ.get("PYTHONPATH")
        self._templates = {}

    def lend(self, profile, launcher, folder, timeout):
        """A stand-in for `Template`."""
        # A test with its own interpreter or modules may change them between two runs.
        if profile.python != sys.executable or os.environ.get("PYTHONPATH") != self._python_path:
            return Template(profile, launcher, folder, timeout)
        key = environment(), profile, timeout
        if key not in self._templates:
            launcher, folder = install_worker(self._new_folder()), self._new_folder()
            self._templates.setdefault(key, Template(profile, launcher, folder, timeout))
        return _Borrowed(self._templates[key])

    def stop(self, *, except_in=None):
        """Stop them all, but for those that were started in this `environment()`."""
        for key in [each for each in self._templates if each[0] != except_in]:
            self._templates.pop(key).stop()


class _Borrowed:
    """The end of a run stops its clones, and leaves the template."""

    def __init__(self, template):
        self.clone = template.clone

    def cancel(self):
        pass

    def stop(self):
        pass
