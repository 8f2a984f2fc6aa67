"""What the steps of one run share: the workers, a cache and a scratch folder."""

from __future__ import annotations

import signal
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from reviewer.validation.execution.cache import Cache
from reviewer.validation.execution.pool import Pool, default_jobs
from reviewer.validation.execution.supervisor import Profile, Say, Template, install_worker
from reviewer.validation.options import Options

_PROGRESS_STEPS = 50


class Workspace:
    """`say` shows progress."""

    def __init__(self, options: Options, say: Say, scratch: Path) -> None:
        self.options = options
        self.say = say
        self.cache = Cache(scratch)
        self.pool = Pool(options.jobs or default_jobs(), self._new_template, self.new_folder)
        self._scratch = scratch
        self.launcher = install_worker(self.new_folder())

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def progress(self, what: str, total: int) -> Callable[[int], None]:
        """A callback that reports progress in a few steps, to keep a log short."""

        def show(done: int) -> None:
            if (
                total > 1
                and done * _PROGRESS_STEPS // total > (done - 1) * _PROGRESS_STEPS // total
            ):
                self.say(f"{done} of {total} {what}")

        return show

    def _new_template(self, profile: Profile) -> Template:
        return Template(profile, self.launcher, self.new_folder(), self.options.timeout)


@contextmanager
def open_workspace(options: Options, say: Say) -> Iterator[Workspace]:
    """SIGTERM and SIGHUP unwind as Ctrl-C does, so that no worker or file is left."""
    with ExitStack() as stack:
        for each in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(each) != signal.SIG_IGN:
                stack.callback(signal.signal, each, signal.signal(each, signal.default_int_handler))
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="reviewer-"))
        workspace = Workspace(options, say, Path(scratch))
        stack.callback(workspace.cache.trim)
        stack.callback(workspace.pool.close)
        yield workspace
        workspace.cache.finish()
