"""Fixtures from outside the tree: pytest's own, and those of installed plugins."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from reviewer.analysis.module import Project
from reviewer.analysis.project_files import per_project
from reviewer.analysis.pytest_model.config import CONFIG_FILES


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


BUILT_IN = _words(
    """cache capfd capfdbinary caplog capsys capsysbinary capteesys doctest_namespace monkeypatch
    pytestconfig pytester record_property record_testsuite_property record_xml_attribute recwarn
    request subtests testdir tmp_path tmp_path_factory tmpdir tmpdir_factory
    LineMatcher linecomp _config_for_test _pytest _sys_snapshot"""
)

# By distribution, less its "pytest-". These are taken to be installed, declared or not.
_FIXTURES = {
    "aiohttp": r"aiohttp_\w+",
    "anyio": r"anyio_backend\w*|free_(tcp|udp)_port\w*",
    "asyncio": r"event_loop\w*|unused_(tcp|udp)_port\w*",
    "base-url": "base_url",
    "benchmark": "benchmark|benchmark_weave",
    "celery": r"celery_\w+",
    "check": "check",
    "codspeed": "codspeed_benchmark",
    "console-scripts": "script_runner",
    "cov": "cov|no_cover",
    "datadir": r"(\w+_)?datadir",
    "datafiles": "datafiles",
    "django": r"django_\w+|(transactional_)?db|(async_)?rf|admin_(client|user)|async_client"
    "|live_server|mailoutbox",
    "docker": r"docker_\w+",
    "faker": r"faker\w*",
    "freezegun": "freezer",
    "freezer": "freezer",
    "html": "extras",
    "httpbin": r"httpbin\w*",
    "httpserver": r"httpserver\w*",
    "httpx": "httpx_mock",
    "localserver": "httpsserver|smtpserver",
    "metadata": "metadata",
    "mock": r"(\w+_)?mocker",
    "playwright": r"playwright|browser_\w+|is_(chromium|firefox|webkit)",
    "postgresql": r"postgresql\w*",
    "pyfakefs": r"fs|fs_(class|module|session)",
    "qt": r"qtbot|qapp\w*|qtlog|qtmodeltester",
    "recording": r"vcr\w*|record_mode",
    "regressions": r"\w+_regression",
    "requests-mock": "requests_mock",
    "responses": "responses",
    "respx": "respx_mock",
    "socket": "socket_(en|dis)abled",
    "subprocess": "fp|fake_process",
    "syrupy": "snapshot",
    "time-machine": "time_machine",
    "tornado": "io_loop|http_(client|server|port)",
    "trio": "nursery|autojump_clock|mock_clock",
    "xdist": "worker_id|testrun_uid",
    "xprocess": "xprocess",
}
# Everyday words, which count only in a project that depends on the framework.
_FRAMEWORK_FIXTURES = {
    "django": "client settings",
    "flask": "client config",
    "playwright": "page context browser",
    "selenium": "selenium driver capabilities",
    "sphinx": "app make_app status warning",
}
_WITHOUT_FIXTURES = _words(
    """clarity custom-exit-code dependency env forked github-actions-annotate-failures icdiff
    instafail order ordering profiling random-order randomly repeat rerunfailures retry runner
    shard split subtests sugar timeout"""
)
_POPULAR = re.compile("|".join(_FIXTURES.values()))
_MANIFEST = re.compile(
    r"pyproject\.toml|setup\.(py|cfg)|tox\.ini|pytest\.(ini|toml)|noxfile\.py|Pipfile"
    r"|environment.*\.ya?ml|.*requirements.*\.(txt|in)"
)
_DISTRIBUTION = re.compile(r"(?<![\w./-])pytest[-_]([a-z][\w-]*)(?![\w-]*\.[a-z])", re.IGNORECASE)
_COMMENT = re.compile(r"(?m)^[ \t]*#.*\n?|[ \t]#.*")
_NOT_A_DISTRIBUTION = frozenset({"cache", "plugins", "args", "addopts", "dev"})
# In TOML, setup.cfg and setup.py alike: from the group's name to the next table or list's end.
_ENTRY_POINTS = re.compile(r"pytest11\W*?[\]=:](.*?)(?:\]|\n\s*\[|\n\s*\n|\Z)", re.DOTALL)
_ENTRY_POINT = re.compile(r"=\s*[\"']?([A-Za-z_][\w.]*)")


class Installed(NamedTuple):
    """What a project's packaging says of its plugins. `own` are its pytest11 modules."""

    own: tuple[str, ...]
    fixtures: frozenset[str]
    has_unknown: bool

    def may_supply(self, name: str) -> bool:
        return name in self.fixtures or bool(_POPULAR.fullmatch(name))


@per_project
def installed_for(project: Project, folder: Path) -> Installed:
    """From the manifests in `folder` and in each folder above it in the project."""
    text = "\n\n".join(project.text(path) or "" for path in _manifests(project, folder))
    # A comment may name a ruff rule such as "pytest-raises-...", which looks like a plugin.
    text = _COMMENT.sub("", text)
    own = tuple(
        name for group in _ENTRY_POINTS.findall(text) for name in _ENTRY_POINT.findall(group)
    )
    declared = {name.lower().replace("_", "-") for name in _DISTRIBUTION.findall(text)}
    unknown = declared - _FIXTURES.keys() - _WITHOUT_FIXTURES - _NOT_A_DISTRIBUTION
    frameworks = (names for key, names in _FRAMEWORK_FIXTURES.items() if key in text.lower())
    here = Installed(own, _words(" ".join(frameworks)), bool(unknown))
    if project.root not in folder.parents:
        return here
    above = installed_for(project, folder.parent)
    return Installed(
        here.own + above.own, here.fixtures | above.fixtures, here.has_unknown or above.has_unknown
    )


def configured_folder(path: Path) -> Path | None:
    """The folder whose tests this file gives settings or plugins to, if it is such a file."""
    if path.parent.name == "requirements":
        return path.parent.parent
    return path.parent if path.name in CONFIG_FILES or _MANIFEST.fullmatch(path.name) else None


def _manifests(project: Project, folder: Path) -> Iterator[Path]:
    for path in project.children(folder):
        if path.name == "requirements":
            yield from project.children(path)
        elif _MANIFEST.fullmatch(path.name):
            yield path
