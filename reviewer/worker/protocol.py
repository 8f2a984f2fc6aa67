"""The messages between the host and a worker. Both sides import this, and it imports no library."""

from __future__ import annotations

import io
import pickle
from dataclasses import dataclass, field
from importlib import import_module
from typing import (
    Any,
    ClassVar,
    Generic,
    List,
    Mapping,
    NamedTuple,
    Optional,
    Sequence,
    Tuple,
    TypeVar,
    Union,
)

from .graph import Graph, Part

Item = TypeVar("Item")
Answer = TypeVar("Answer")

# An output's number, and "dtype" or "values".
Aspect = Tuple[int, str]
# The newest that Python 3.7 reads.
PICKLE_PROTOCOL = 4
# The name of a script's test function, until the host renames it after its failure.
TEST_NAME = "test_failure"
# How much an IR knows of a shape: its sizes in terms of the inputs', new symbols for some sizes,
# only that it is computed at run time, or nothing.
KNOWN_SHAPE, NEW_SIZES, RUNTIME_SHAPE, NO_SHAPE = range(4)


class Target(NamedTuple):
    """What a case is compiled for: a CUDA `architecture` such as "sm_90", or else the CPU.

    Without a `device` it is only compiled. With `has_fallback_schedule` it is not compiled as TVM's
    users do. `toolkit` is nvcc's version.
    """

    architecture: str | None = None
    device: str | None = "CPU"
    toolkit: str = ""
    has_fallback_schedule: bool = False

    @property
    def name(self) -> str:
        return "cuda" if self.architecture else "llvm"

    @property
    def is_gpu(self) -> bool:
        return bool(self.architecture and self.device)


CPU = Target()


class ServedFrontend(NamedTuple):
    """A copy of one version of a frontend, to load in place of the installed one."""

    package: str
    folder: str
    instrumented: str
    identity: str = ""
    is_base: bool = False


@dataclass(frozen=True)
class Failure:
    """An error, or the end of a process, at the stage "load", "export", "import" and so on.

    `frontend_line` is the innermost file:line of the frontend that it came through, and `origin`
    the one that raised it, which may be in any part of TVM. A timeout `was_hurried` if the case
    had only a fraction of its time, which a sound one may need on a busy machine. `stack` has all
    the frontend's lines that it came through, the outermost first, and `result_in_hand` names the
    first result of the ONNX node that was being converted.

    | `kind`      | Means                                                      |
    |-------------|------------------------------------------------------------|
    | error       | An exception                                               |
    | raised      | The frontend's own `raise` or `assert`                     |
    | unsupported | The same, in words that refuse the model                   |
    | died        | The process ended, as by a segmentation fault              |
    | memory      | It ran out of memory                                       |
    | timeout     | It was stopped after `seconds`                             |
    | unavailable | A disk or a GPU is full or busy                            |
    | no-oracle   | A source found no case with a result to trust              |
    """

    stage: str
    message: str
    kind: str = "error"
    frontend_line: str | None = None
    missing_module: str | None = None
    origin: str | None = None
    seconds: float = 0
    was_hurried: bool = False
    stack: tuple[str, ...] = ()
    result_in_hand: str | None = None

    @property
    def is_shortage(self) -> bool:
        return self.kind in ("memory", "timeout", "unavailable")

    @property
    def is_transient(self) -> bool:
        """Whether the machine may have caused it, so that it may not happen again."""
        return self.is_shortage or self.kind == "died"

    @property
    def lacks_library(self) -> bool:
        return (self.missing_module or "tvm").partition(".")[0] != "tvm"

    @property
    def starts_in_frontend(self) -> bool:
        places = self.origin, self.frontend_line
        return len({(each or "").rpartition("/")[2] for each in places}) == 1


class Mismatch(NamedTuple):
    """One output's wrong "values" or "dtype". `inputs`, `right` and `wrong` are arrays as text.

    `share` of its values are wrong, the worst by `error`, which may be infinite, and the worst
    of the others by `finite_error`. One that `is_marginal` is so near the tolerance that rounding
    may have tipped it over. `places` has the flat indices of a few wrong values. With `is_bias`,
    each is near enough, but they are all rounded the same way.
    """

    output: int
    aspect: str
    kind: str
    text: str
    inputs: str = ""
    right: str = ""
    wrong: str = ""
    share: float = 1
    error: float = 0
    finite_error: float = 0
    places: Sequence[int] = ()
    is_bias: bool = False
    is_marginal: bool = False

    @property
    def where(self) -> Aspect:
        return self.output, self.aspect


class Results(NamedTuple):
    """What a compiled case gave. Only a worker can open `outputs`.

    `is_blank` says that a wrong output is empty, constant or not finite.
    """

    mismatches: Sequence[Mismatch] = ()
    largest_error: float = 0
    is_blank: bool = False
    outputs: bytes = b""


@dataclass(frozen=True)
class Outcome:
    """How far one version of the frontend took one case, for one target.

    `ir` is a hash, and `coverage` has the places that ran, by file. `operators` counts the IR's
    calls. `is_well_formed` is false if it did not compile and TVM's own check rejects it.
    `narrowing_casts` has the IR's casts to a narrower integer, such as "int64 to int32".
    `output_shapes` says what the IR knows of each output's shape, in a part of a model.
    """

    ir: str | None = None
    coverage: Mapping[str, Sequence[int]] = field(default_factory=dict)
    failure: Failure | None = None
    is_compiled: bool = False
    results: Results | None = None
    is_well_formed: bool = True
    ignores_an_input: bool = False
    operators: Mapping[str, int] | None = None
    narrowing_casts: Sequence[str] = ()
    output_shapes: Sequence[int] = ()
    seconds: Mapping[str, float] = field(default_factory=dict)
    megabytes: int = 0

    @property
    def mismatches(self) -> Sequence[Mismatch]:
        return self.results.mismatches if self.results else ()

    @property
    def clear_mismatches(self) -> list[Mismatch]:
        return [each for each in self.mismatches if not each.is_marginal]

    @property
    def is_finished(self) -> bool:
        """Whether there is nothing more to do: it went past importing, or failed before that."""
        return self.is_compiled or self.failure is not None

    @property
    def has_passed(self) -> bool:
        """Whether it ran and agreed, or compiled for a target that cannot run here."""
        return self.is_compiled and not self.failure and not self.mismatches

    @property
    def is_refused(self) -> bool:
        failure = self.failure
        return failure is not None and (failure.kind, failure.stage) == ("unsupported", "import")

    @property
    def is_broken(self) -> bool:
        """Whether it crashed or gave a wrong result."""
        return bool(self.clear_mismatches or self.failure) and not self.is_refused

    @property
    def has_hung(self) -> bool:
        return self.failure is not None and self.failure.kind == "timeout"

    @property
    def was_hurried(self) -> bool:
        return self.failure is not None and self.failure.was_hurried


class Handed(NamedTuple):
    """A model that a test gave to an importer, from this `line` of the test's own function.

    It is saved in `folder`, unless that could not be done. `ir` is the hash of what the importer
    made of it, if anything. `operators` are spelled as a convert map's keys.
    """

    route: str
    line: int
    folder: str | None
    operators: tuple[str, ...] = ()
    ir: str | None = None


class Provenance(NamedTuple):
    """Where a case comes from, if it is the model of the `test` with this node id.

    It stands for `operator`. With `is_from_base`, the test did not get so far with the head.
    If the change edits the test so that it passes, `edited_line` is where, `edited_code` is that
    line, and `is_added` says that the test did not have this model before.
    """

    test: str
    handed: Handed
    operator: str
    is_from_base: bool = False
    edited_line: int | None = None
    edited_code: str = ""
    is_added: bool = False


class CaseInfo(NamedTuple):
    """What the host knows of a case. `identity` is a digest of its model and its data."""

    identity: str
    traits: Sequence[str] = ()
    size: int = 0
    is_optional: bool = False
    has_empty_input: bool = False
    is_small: bool = True
    is_planned: bool = False
    excuses_a_crash: bool = False
    is_trivial: bool = False
    features: Sequence[str] = ()
    chosen_inputs: str = ""
    why_no_evidence: str | None = None
    provenance: Provenance | None = None
    has_uniform_outputs: bool = False


class Inputs(NamedTuple):
    """What the user asked a model to be run on: the arrays in an .npz `file`, and `sizes` by name.

    With `is_shared` they are for several models, so one need not know every name.
    """

    file: str | None = None
    sizes: tuple[tuple[str, int], ...] = ()
    is_shared: bool = False


class Reproducer(NamedTuple):
    script: str
    summary: str
    inputs: str
    right: str


class Interpreter(NamedTuple):
    """`tvm` is the installed package's folder. `packages` can change a case: "onnx 1.20.1"."""

    tvm: str | None
    packages: Sequence[str]


class Installation(NamedTuple):
    """`build` has everything about the installed TVM that can change a result."""

    tvm: str
    build: Sequence[str]
    has_driver: bool


class SourceName(NamedTuple):
    """`path` is "package.Class" under `cases`, and `index_folder` is the one that it wrote."""

    path: str
    route: str
    index_folder: str
    inputs: Inputs = Inputs()


# Requests from the host. A request's type argument is the type of its answer.


class Request(Generic[Answer]):
    # Most requests run in a fork, so that they may crash and cannot affect each other.
    runs_in_parent: ClassVar[bool] = False


@dataclass(frozen=True)
class ForEach(Request[Answer], Generic[Item, Answer]):
    """Each item is answered in turn, so a crash costs only one. The worker may stop early."""

    items: Sequence[Item]


@dataclass(frozen=True)
class Start(Request[None]):
    """TVM is loaded without its `frontend`, so that each fork can load any version."""

    runs_in_parent = True
    frontend: str | None = None
    preload: Sequence[str] = ()
    blocked: Sequence[str] = ()
    # An IR in which to compile a tiny model at start-up, so that no fork pays for initialising
    # LLVM.
    warms_up: str | None = None


@dataclass(frozen=True)
class Clone(Request[int]):
    """Fork the worker.

    A socket for the clone is sent next, and the answer is the clone's process id.
    """

    runs_in_parent = True
    folder: str


@dataclass(frozen=True)
class WaitFor(Request[int]):
    """The exit status of a clone."""

    runs_in_parent = True
    pid: int


class DescribeInterpreter(Request[Interpreter]):
    pass


class DescribeTvm(Request[Installation]):
    pass


class FindGpu(Request[Optional[Target]]):
    runs_in_parent = True


@dataclass(frozen=True)
class TryNvcc(Request[str]):
    architecture: str


@dataclass(frozen=True)
class ListOperators(Request[List[str]]):
    ir: str
    route: str


@dataclass(frozen=True)
class WriteIndex(Request[None]):
    source: SourceName


@dataclass(frozen=True)
class OpenSource(Request[None]):
    runs_in_parent = True
    source: SourceName


@dataclass(frozen=True)
class SelfTest(Request[None]):
    source: SourceName
    limit: float


class Wanted(NamedTuple):
    """The arguments of `Source.case`, and the file to save the case in."""

    name: str
    opsets: Sequence[int]
    number: int
    file: str


@dataclass(frozen=True)
class Generate(ForEach[Wanted, Union[CaseInfo, str]]):
    """Generate cases. A string in place of a case says why the source has none of that name."""

    source: SourceName
    limit: float | None


@dataclass(frozen=True)
class Simplify(Request[List[CaseInfo]]):
    """The simpler cases are saved in `folder`, each under its number."""

    source: SourceName
    file: str
    folder: str
    limit: float


class GraphFolder(NamedTuple):
    """Where a model's graph is kept, with the reference's every value."""

    ir: str
    route: str
    path: str


@dataclass(frozen=True)
class ReadGraph(Request[Optional[Graph]]):
    """Read the case in `file` as a graph. The answer is None if its route has no graph format."""

    folder: GraphFolder
    file: str


@dataclass(frozen=True)
class Cut(ForEach[Tuple[Part, str], CaseInfo]):
    """Saves each part as a case, in the file that comes with it."""

    folder: GraphFolder


@dataclass(frozen=True)
class FindWrongNode(Request[Optional[int]]):
    """Find the first node whose results in `Results.outputs` are wrong for its operands there."""

    folder: GraphFolder
    part: Part
    outputs: bytes


@dataclass(frozen=True)
class LoadCases(ForEach[str, None]):
    """Exports small cases once, for the forks of every version to inherit."""

    runs_in_parent = True
    ir: str
    route: str
    limit: float


@dataclass(frozen=True)
class LoadImporter(Request[Optional[int]]):
    """Load an importer. The answer is the newest opset that it can read, or None for no limit."""

    ir: str
    route: str
    frontend: ServedFrontend


@dataclass(frozen=True)
class LoadFiles(ForEach[str, None]):
    frontend: ServedFrontend


class Job(NamedTuple):
    """A case's file. It is compiled into the folder `artifact`, or else in memory."""

    file: str
    artifact: str | None = None


@dataclass(frozen=True)
class Execute(ForEach[Job, Outcome]):
    """Without a `target` it only imports. `limits` has seconds for some stages."""

    ir: str
    route: str
    frontend: ServedFrontend
    target: Target | None
    limits: Mapping[str, float]
    is_small: bool


@dataclass(frozen=True)
class RunOnGpu(Request[Results]):
    """CUDA does not survive a fork, so the worker that takes these takes nothing else."""

    runs_in_parent = True
    artifact: str
    limit: float | None


@dataclass(frozen=True)
class TraceReturns(Request[List[str]]):
    """The frontend's lines that returned while it imported a case, as file:line, latest first."""

    ir: str
    route: str
    frontend: ServedFrontend
    file: str


@dataclass(frozen=True)
class CompareOutputs(ForEach[Tuple[str, bytes, bytes], bool]):
    """Whether two `Results.outputs` of the case in a file agree with each other."""


@dataclass(frozen=True)
class WriteScript(Request[Reproducer]):
    """`ignored` has what was wrong before the change, which the script must not check.

    A long output is checked at its ends and at these flat `places`.
    """

    ir: str
    route: str
    file: str
    target: Target
    ignored: Sequence[Aspect]
    places: Sequence[int]
    failure: Failure | None


class Session(NamedTuple):
    """A run of pytest on one `file`, which is named from `root` and uses these `routes`.

    With a `copy`, that is read in its place. Collecting, and each test, may take `limit` seconds.
    """

    root: str
    file: str
    routes: Sequence[str]
    frontend: ServedFrontend
    limit: float
    copy: str | None = None


class Collected(NamedTuple):
    """A node id, and the strings and names in the values of its parameters."""

    test: str
    words: Sequence[str]


@dataclass(frozen=True)
class CollectTests(Request[List[Collected]]):
    session: Session


class NewExpected(NamedTuple):
    """The `Expected` that a comparison at `line` would need, for the test's model at `model`."""

    line: int
    model: int
    code: str


class Ran(NamedTuple):
    """A test's `outcome` is "passed", "failed" or "skipped", with a `failure` that says why.

    One that `expects_error` is about something other than its models' results.
    """

    outcome: str
    failure: Failure | None = None
    models: Sequence[Handed] = ()
    expects_error: bool = False
    expected: Sequence[NewExpected] = ()


@dataclass(frozen=True)
class RunTests(ForEach[str, Ran]):
    """Run tests, and save their models in `folder`.

    With `keeps_going`, differing IR fails no test.
    """

    session: Session
    folder: str
    keeps_going: bool = False


@dataclass(frozen=True)
class AdoptModels(ForEach[Tuple[Handed, str], CaseInfo]):
    """Turn the tests' models into cases, each saved in the file that is paired with it."""

    limit: float


class Draft(NamedTuple):
    """A case as the parts of a test, each in Python.

    For a helper, `building` makes the model, and `values` has what the helper may take, by its
    usual name. Without one, `standalone` makes `mod`. `expected` is the class `Expected`, whose IR
    has so many `calls`. `imports` has a statement for each name that any part may use.
    """

    building: str
    values: Mapping[str, str]
    standalone: str
    imports: Mapping[str, str]
    expected: str = ""
    calls: int = 0


@dataclass(frozen=True)
class DraftTest(Request[List[Draft]]):
    """Draft tests for the case in `file`, from the briefest to one that keeps every detail."""

    route: str
    frontend: ServedFrontend
    file: str


# Messages from a worker. Each is sent at once, so that a crash loses no earlier result.


class Stage(NamedTuple):
    name: str


class Reply(NamedTuple):
    answer: Any


class Finished(NamedTuple):
    failure: Failure | None


class Exited(NamedTuple):
    """Ends every request. Without a `Finished` before it, the process died."""

    status: int


def encode(message: object) -> bytes:
    return pickle.dumps(message, PICKLE_PROTOCOL)


def decode(data: bytes) -> Any:
    return _Unpickler(io.BytesIO(data)).load()


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        """Resolve a pickled class.

        The host and the worker import this package under different names.
        """
        own_name = module.rpartition(".")[2]
        if own_name not in ("graph", "protocol"):
            raise pickle.UnpicklingError(f"{module}.{name} is no part of the protocol")
        return vars(import_module(f".{own_name}", __package__))[name]
