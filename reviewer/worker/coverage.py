"""What instrumented code calls, as `__cover__`, to record the places that ran."""

from __future__ import annotations

from typing import Any

hits: dict[str, set[int]] = {}


def reset() -> None:
    """Forget what ran on loading, or for an earlier case."""
    for places in hits.values():
        places.clear()


def recorded() -> dict[str, list[int]]:
    return {file: sorted(places) for file, places in hits.items()}


class Recorder:
    """Records the places that ran. A condition has three in a row: evaluated, true and false."""

    def __init__(self, file: str) -> None:
        self._hits = hits.setdefault(file, set())

    def __call__(self, place: int) -> None:
        self._hits.add(place)

    def test(self, place: int, value: object) -> bool:
        holds = bool(value)
        self._hits.update((place, place + 2 - holds))
        return holds

    def inference(self, place: int, result: Any) -> Any:
        if isinstance(result, tuple) and result and isinstance(result[-1], bool):
            self.test(place, result[-1])
        return result

    def table(self, places: dict[str, int], entries: dict[Any, Any]) -> dict[Any, Any]:
        record = self._hits.update

        class Table(dict):  # type: ignore[type-arg] # Python 3.7 cannot subscript it.
            def __getitem__(self, key: Any) -> Any:
                record([places[key]] if key in places else [])
                return super().__getitem__(key)

            def get(self, key: Any, default: Any = None) -> Any:
                return self[key] if key in self else default  # noqa: SIM401 - this is `get`

        return Table(entries)
