"""A PyTorch case as data: one call, its operands, and what surrounds it."""

from __future__ import annotations

from typing import Any, Callable, Iterator, Mapping, NamedTuple


class Text(NamedTuple):
    """An argument that is written as it stands, such as `torch.int8` or `x.shape[0]`."""

    source: str


class Operand(NamedTuple):
    """A tensor argument."""

    values: Any
    # "data" may take any values, "mask" stays boolean, and "index" and "fixed" keep the sample's.
    role: str = "data"
    # The range of its values: a key of `values.SPREADS`.
    spread: str = "usual"
    # "input", "computed", "parameter", "buffer", "constant", "literal" or "item".
    origin: str = "input"
    # The axes whose length is the recipe's symbolic size.
    symbolic: tuple[int, ...] = ()
    # The number of bits that its integers exceed, or the style of its floats. Redrawing keeps it.
    magnitude: int | str = 0

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.values.shape)

    @property
    def dtype(self) -> str:
        return str(self.values.dtype.name)

    @property
    def is_input(self) -> bool:
        return self.origin in ("input", "computed", "item")


class Parameter(NamedTuple):
    name: str
    # "tensor", "tensors", "int", "ints", "float", "floats", "scalar", "bool", "str", "dtype" or "".
    kind: str
    is_required: bool = True
    default: Any = None
    takes_none: bool = False
    is_keyword_only: bool = False
    # The length of a list, if the schema gives one.
    length: int = 0
    # An argument of a module's `forward`, not of its constructor.
    is_forward: bool = False


class Call(NamedTuple):
    # The function's plain name, such as "div" or "Conv2d".
    name: str
    # "function", "method", "module" or "template".
    form: str
    # What is called, or a template with the parameters' names in braces.
    callee: str
    parameters: tuple[Parameter, ...]
    # Those that are passed. Sequences are lists.
    arguments: dict[str, Any]
    # The ATen overload that the parameters come from, if any.
    overload: str = ""
    # How many parameters may go by position. None means the required ones.
    positional: int | None = None
    # As in `x.view(2, 3)`.
    is_unpacked: bool = False
    # As in `axis=0`.
    has_numpy_names: bool = False

    def passing(self, arguments: Mapping[str, Any]) -> Call:
        return self._replace(arguments={**self.arguments, **arguments})

    def without(self, *names: str) -> Call:
        kept = {name: value for name, value in self.arguments.items() if name not in names}
        return self._replace(arguments=kept)

    @property
    def is_in_place(self) -> bool:
        is_suffixed = self.name.endswith("_") and not self.name.endswith("__")
        return is_suffixed or self.arguments.get("inplace") is True


class Twin(NamedTuple):
    """A second call of the operator, told by how it differs. Both results are returned."""

    # None of them is a tensor.
    arguments: Mapping[str, Any] = {}
    omitted: tuple[str, ...] = ()
    # Its first operand is another input. The other operands are shared.
    has_own_input: bool = False
    is_first: bool = False
    # Or its second operand is another input, as with an attention's projections.
    has_own_weights: bool = False

    @property
    def own_operand(self) -> str:
        return "x" if self.has_own_input else "y" if self.has_own_weights else ""

    def of(self, call: Call) -> Call:
        return call.passing(self.arguments).without(*self.omitted)


class Recipe(NamedTuple):
    route: str
    operator: str
    call: Call
    # The ATen overload that the model must call, or "" if that is not checked.
    traced: str = ""
    # The importer's flags that are switched on. Decomposition is one of them.
    options: frozenset[str] = frozenset()
    # Which of several results is returned. None means all.
    output: int | None = None
    # What is returned, as an expression of `result`.
    consumer: str = ""
    # For an in-place call: "result" or "operand" is returned, or the "input" itself is written.
    in_place: str = "result"
    is_in_cond: bool = False
    # What the symbolic size grows by in the second example.
    growth: int = 0
    # The symbolic size is `factor * n + offset`, where `n` is a dimension of another input.
    derived: tuple[int, int] | None = None
    # An input named `like`, of which only the length is used.
    like: Operand | None = None
    uses_dynamo: bool = False
    twin: Twin | None = None
    # The operands are returned too, which shows a converter that loses or replaces one.
    returns_operands: bool = False
    # The length of its long axis, one of LENGTHS, or 0.
    length: int = 0
    # The names of the variations that were applied.
    variations: frozenset[str] = frozenset()
    is_planned: bool = False

    @property
    def operands(self) -> list[Operand]:
        """In the order of the parameters."""
        passed = [self.call.arguments.get(each.name) for each in self.call.parameters]
        return [each for each in leaves(passed) if isinstance(each, Operand)]

    @property
    def calls(self) -> list[Call]:
        return [self.call, self.twin.of(self.call)] if self.twin else [self.call]

    def passing(self, arguments: dict[str, Any]) -> Recipe:
        return self._replace(call=self.call.passing(arguments))

    def mapping(self, change: Callable[[Operand], Any]) -> Recipe:
        """With each operand replaced, in the order of the parameters."""
        passed = self.call.arguments
        names = [each.name for each in self.call.parameters if each.name in passed]
        return self.passing({name: mapped(passed[name], change) for name in names})

    def replacing(self, old: Operand, new: Any) -> Recipe:
        return self.mapping(lambda each: new if each is old else each)


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, list):
        for each in value:
            yield from leaves(each)
    else:
        yield value


def mapped(value: Any, change: Callable[[Operand], Any]) -> Any:
    if isinstance(value, list):
        return [mapped(each, change) for each in value]
    return change(value) if isinstance(value, Operand) else value


def has_operand(value: Any) -> bool:
    return any(isinstance(each, Operand) for each in leaves(value))
