"""A case as the host knows it, and what the versions of a frontend made of it."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from reviewer.worker.protocol import CPU, CaseInfo, Failure, Inputs, Outcome, Target

ROUTE_OF_SUFFIX = {".onnx": "onnx", ".pt2": "torch", ".tflite": "tflite"}


class Subject(NamedTuple):
    """What cases stand for: an operator, by its key in the convert map of `route`, or a model."""

    route: str
    name: str
    # The opsets that reach the changed code. Empty means all.
    opsets: tuple[int, ...] = ()
    # The base has no converter for it.
    is_new: bool = False
    # False if it is tried only because shared code has changed.
    is_directly_changed: bool = True
    # For a model, the class under `worker/cases` that makes its case, and its name there.
    source: str | None = None
    origin: str | None = None
    # Its cases are run even if the change leaves their IR as it was.
    always_runs: bool = False
    # The user asked for this very model, and so wants to know whether it works.
    is_named: bool = False
    # A user's model may depend on any file, so nothing about it is cached beyond the run.
    is_users_own: bool = False
    # What the user asked it to be run on.
    inputs: Inputs = Inputs()
    # It stands for some of the model's nodes.
    is_part: bool = False
    # Gives a part a shorter time limit, because a similar one has hung.
    is_hurried: bool = False
    # Its cases are the models of the tests in the file `name`.
    is_suite: bool = False

    @property
    def is_model(self) -> bool:
        return self.source is not None

    @property
    def is_file(self) -> bool:
        """Whether it is a model that is exported already."""
        return Path(self.origin or "").suffix in ROUTE_OF_SUFFIX


class Slot(NamedTuple):
    """Identifies a case before it is generated: its subject and its number."""

    subject: Subject
    number: int


class SavedCase(NamedTuple):
    """The worker's `Case` is in `file`."""

    subject: Subject
    file: str
    info: CaseInfo

    @property
    def weakness(self) -> int:
        """In how many ways a test of it would let a wrong fix pass."""
        return self.info.is_trivial + self.info.has_uniform_outputs + self.info.has_empty_input

    @property
    def operator(self) -> str:
        return self.info.provenance.operator if self.info.provenance else self.subject.name


class Missing(NamedTuple):
    """A slot for which no case was made. `reason` is given if its subject has no cases at all.

    `has_raised` says that `failure` is an error in the generator, and not the lack of an oracle.
    """

    subject: Subject
    reason: str | None = None
    failure: Failure | None = None
    has_raised: bool = False


class Trial(NamedTuple):
    """One case, for one target. An audit has no `base`.

    `has_same_outputs` is found out only where the head disagrees with the reference.
    """

    case: SavedCase
    base: Outcome | None
    head: Outcome
    target: Target = CPU
    has_same_outputs: bool = False

    @property
    def has_same_ir(self) -> bool:
        return self.base is not None and self.head.ir is not None and self.head.ir == self.base.ir

    @property
    def before(self) -> Outcome:
        """The base's outcome. With the same IR, or with no base, that is the head's."""
        return self.head if self.base is None or self.has_same_ir else self.base

    @property
    def is_finished(self) -> bool:
        return self.head.is_finished and self.before.is_finished

    @property
    def has_weak_script(self) -> bool:
        """Whether the head fails other than by wrong values, on a case that a no-op would pass."""
        is_wrong = any(each.kind == "wrong-values" for each in self.head.clear_mismatches)
        return self.case.info.is_trivial and not is_wrong

    @property
    def is_approved(self) -> bool:
        """Whether the change writes a test which says that the head's IR is right."""
        origin = self.case.info.provenance
        return bool(origin and origin.edited_line and (origin.is_added or not self.has_same_ir))

    @property
    def ran_on_gpu(self) -> bool:
        return self.target.is_gpu and self.head.results is not None
