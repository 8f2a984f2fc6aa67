"""A rule pack whose rules misbehave on a call to the function of their name."""

import os
import sys
import time

from reviewer.api import Finding, calls_to, rule

print("Loading.")


@rule("chatter", on=calls_to("chatter"))
def chatter(node, module):
    print("Content-Length: 5\r\n\r\n", flush=True)
    os.write(1, b"Content-Length: 5\r\n\r\n")
    yield Finding(node, f"It read {sys.stdin.read()!r}.")


@rule("crash", on=calls_to("crash"))
def crash(node, module):
    raise KeyError("oops")


@rule("dawdle", on=calls_to("dawdle"))
def dawdle(node, module):
    """Creates the file `begun`, and goes on once there is a file `go`."""
    (module.project.root / "begun").touch()
    while not (module.project.root / "go").exists():
        time.sleep(0.01)
    yield Finding(node, "Too slow.")


@rule("browse", on=calls_to("browse"))
def browse(node, module):
    """Creates the file `begun`, and looks for files without end."""
    (module.project.root / "begun").touch()
    while not module.project.is_file(module.project.root / str(time.time())):
        time.sleep(0.01)
    return ()
