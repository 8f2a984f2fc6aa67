"""What the worker needs of one of TVM's IRs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any, Callable, NamedTuple

if TYPE_CHECKING:
    from ..cases.case import Case
    from ..protocol import Target


class Compiled(NamedTuple):
    """It takes a case's inputs in `order`, or else as they come, and then its `weights`."""

    executable: Any
    order: list[int] | None
    weights: list[Any]

    def arguments(self, inputs: list[Any]) -> list[Any]:
        ordered = inputs if self.order is None else [inputs[each] for each in self.order]
        return [*ordered, *self.weights]


class Backend(ABC):
    """`converted` is what an importer returns.

    An interpreter without this TVM may write the scripts, so TVM is imported only when used.
    """

    # Source code that defines `arrays`, which flattens a result into a list of NumPy arrays.
    flattening_code: str

    @abstractmethod
    def importing_code(self, call: str, case: Case) -> str:
        """Source code that binds the result of the importer's `call`, for `compiling_code`."""

    @abstractmethod
    def compiling_code(self, target: Target) -> str:
        """Source code that binds `executable`. `compile` runs it too, so a script cannot differ."""

    @abstractmethod
    def running_code(self, case: Case) -> tuple[str, str]:
        """Statements that load `executable` on `device`, and a call of it on `inputs`."""

    @abstractmethod
    def identify(self, converted: Any) -> str:
        """A hash that is the same in every process. Unlike printed IR, it sees constants."""

    @abstractmethod
    def count_operators(self, converted: Any) -> Counter[str]:
        """The number of calls, keyed by "name dtype"."""

    def narrowing_casts(self, converted: Any) -> list[str]:
        """Such as "int64 to int32". An IR that has no types until it is compiled shows none."""
        return []

    def output_shapes(self, converted: Any) -> list[int]:
        """What the IR knows of each output's shape, such as `NO_SHAPE`.

        Empty if it has no types yet.
        """
        return []

    @abstractmethod
    def is_well_formed(self, converted: Any) -> bool: ...

    @abstractmethod
    def ignores_an_input(self, converted: Any, case: Case) -> bool: ...

    @abstractmethod
    def compile(self, converted: Any, case: Case, target: Target) -> Compiled: ...

    @abstractmethod
    def save(self, executable: Any, folder: Path) -> None:
        """Save the executable in `folder`, with its library as model.so."""

    @abstractmethod
    def load(self, folder: Path) -> Any: ...

    @abstractmethod
    def start(self, compiled: Compiled, *, on_gpu: bool) -> Callable[[list[Any]], Any]:
        """The model, as a function of its inputs."""

    def warm_up(self) -> None:  # noqa: B027 - only a saving
        """Pay one-time costs now, so that forks do not."""

    def _build(self, target: Target, **names: Any) -> Any:
        exec(self.compiling_code(target), names)
        return names["executable"]
