"""Run PyTorch's own samples once, and file each call under the operators that it reaches."""

from __future__ import annotations

import pickle
import random
import warnings
from collections import defaultdict
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, Callable, Iterable, NamedTuple

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from .recipe import Call, leaves, mapped
from .signatures import Unwritable, bind, module_call, overload_call, python_parameters, resolve

SAMPLE_MODULES = (
    "expecttest",
    "torch.testing._internal.common_methods_invocations",
    "torch.testing._internal.common_modules",
)
_FILE = "torch-samples.pickle"
_SAMPLES_READ = 1500
_SAMPLES_RUN = 32
_CALLS_KEPT = 96
# An overload that decomposes into more calls than this is no longer a model of one operator.
_FEW_CALLS = 3

# The prefixes of the index's keys, which say how an entry's calls reach its operator.
OWN = "own:"  # Direct calls, from the operator's own samples.
OTHER = "other:"  # Direct calls that other samples make.
WRAPPER = "wrapper:"  # Python functions and modules that call it.
PARENT = "parent:"  # Overloads that decompose into it.
PYTHON = "python:"  # Calls of the Python function or module of that name.


class Index:
    def __init__(self, folder: Path) -> None:
        self._entries: dict[str, bytes] = pickle.loads((folder / _FILE).read_bytes())

    def calls(self, key: str) -> list[Call]:
        return list(pickle.loads(self._entries[key])) if key in self._entries else []

    def overloads(self) -> list[str]:
        found = (key.split(":")[1] for key in self._entries if key.startswith((OWN, OTHER)))
        return sorted(set(found))


class _Recorded(NamedTuple):
    key: str
    call: Call | None
    inner: list[_Recorded]


class _Recorder(TorchDispatchMode):  # type: ignore[misc]
    """In inference mode it sees the overloads that export would, before they are decomposed."""

    def __init__(self) -> None:
        super().__init__()
        self.calls: list[_Recorded] = []

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        call = None
        if func.namespace == "aten":
            with suppress(Unwritable):
                empty = overload_call(func.__name__)
                call = empty.passing(bind(empty.parameters, args, kwargs))
        outer, self.calls = self.calls, []
        outer.append(_Recorded(func.__name__, call, self.calls))
        composite = torch._C.DispatchKey.CompositeImplicitAutograd
        try:
            if not torch._C._dispatch_has_kernel_for_dispatch_key(func.name(), composite):
                return func(*args, **kwargs)
            with self:
                return func._op_dk(composite, *args, **kwargs)
        finally:
            self.calls = outer


class _Writer:
    def __init__(self) -> None:
        self.entries: dict[str, list[Call]] = defaultdict(list)

    def add_function(self, entry: Any) -> None:
        dtypes = entry.supported_dtypes("cpu")
        dtype = next((each for each in (torch.float32, torch.int64) if each in dtypes), None)
        if dtype is None:
            return
        path = f"torch.{entry.name}"
        name = entry.name.split(".")[-1]
        empty = Call(name, "function", path, python_parameters(resolve(path)), {})
        takes_any_integer = dtype is torch.int64 and len(dtypes) > 2
        for sample in _some(entry.sample_inputs("cpu", dtype, set_seed=False)):
            args = (sample.input, *sample.args)
            call = None
            with suppress(Unwritable):
                call = empty.passing(bind(empty.parameters, args, sample.kwargs))
            self._add(name, call, _record(entry.op, args, sample.kwargs), takes_any_integer)

    def add_module(self, entry: Any) -> None:
        name = entry.module_cls.__name__
        if name.startswith(("Lazy", "Transformer")) or not hasattr(torch.nn, name):
            return
        empty = module_call(name)
        built = [each for each in empty.parameters if not each.is_forward]
        called = [each for each in empty.parameters if each.is_forward]
        samples = entry.module_inputs_func(
            entry, device="cpu", dtype=torch.float32, requires_grad=False, training=False
        )
        for sample in _some(samples):
            with suppress(Unwritable):
                first, second = sample.constructor_input, sample.forward_input
                call = empty.passing(bind(built, first.args, first.kwargs))
                call = call.passing(bind(called, second.args, second.kwargs))
                module = entry.module_cls(*first.args, **first.kwargs).eval()
                self._add(name, call, _record(module, second.args, second.kwargs), False)

    def _add(self, name: str, call: Call | None, made: list[_Recorded], is_data: bool) -> None:
        if call and made:
            self.entries[PYTHON + name].append(call)
        if call and len(made) == 1:
            self.entries[WRAPPER + made[0].key].append(call)
        for each in made:
            if each.call:
                is_own = len(made) == 1 or each.call.name == name
                direct = _as_data(each.call) if is_data else each.call
                self.entries[(OWN if is_own else OTHER) + each.key].append(direct)
            inner = _descendants(each)
            for child in inner:
                if child.call:
                    self.entries[OTHER + child.key].append(child.call)
                if each.call and not child.inner and len(inner) <= _FEW_CALLS:
                    self.entries[PARENT + child.key].append(each.call)


def write(folder: Path) -> None:
    from torch.testing._internal.common_methods_invocations import op_db
    from torch.testing._internal.common_modules import module_db

    writer = _Writer()
    work = [(writer.add_function, each) for each in op_db]
    work += [(writer.add_module, each) for each in module_db]
    with warnings.catch_warnings(), torch.inference_mode():
        warnings.simplefilter("ignore")
        for add, entry in work:
            torch.default_generator.manual_seed(0)
            random.seed(0)
            # Some samples need a GPU or another package. Their operators get none from here.
            with suppress(Exception):
                add(entry)
    entries = {
        key: pickle.dumps(_some(calls, _CALLS_KEPT)) for key, calls in writer.entries.items()
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _FILE).write_bytes(pickle.dumps(entries))


def _some(items: Iterable[Any], count: int = _SAMPLES_RUN) -> list[Any]:
    found = list(islice(items, _SAMPLES_READ))
    return found if len(found) <= count else random.Random(0).sample(found, count)


def _record(function: Callable[..., Any], args: Any, kwargs: Any) -> list[_Recorded]:
    if any(isinstance(each, torch.Tensor) and each.numel() > 10_000 for each in leaves([*args])):
        return []
    try:
        with _Recorder() as recorder:
            function(*args, **kwargs)
    except Exception:
        return []
    return list(recorder.calls)


def _descendants(recorded: _Recorded) -> list[_Recorded]:
    return [each for child in recorded.inner for each in (child, *_descendants(child))]


def _as_data(call: Call) -> Call:
    values = mapped(list(call.arguments.values()), lambda each: each._replace(role="data"))
    return call.passing(dict(zip(call.arguments, values)))
