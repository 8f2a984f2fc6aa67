"""Cuts a failing part down to the fewest nodes that fail alike, and to values that fit a script."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Sequence

from reviewer.validation.diagnosis.attempts import Attempt, Attempts
from reviewer.worker.graph import Part

_REMOVALS_PER_ROUND = 16
_ROUNDS_OF_REMOVAL = 6
_SIZES_SHRUNK_SINGLY = 4
# Sizes up to this are not shrunk: they are more likely an axis or a box's four coordinates.
_LARGEST_KEPT_SIZE = 4


def smallest(attempts: Attempts, failed: Attempt, *, exposes_all: bool) -> Attempt:
    """Reduce a failing part to the fewest nodes.

    The last node of the result is the one that fails.
    """
    if failed.symptom and failed.is_slow:
        hurried = _reduced(attempts.hurried(failed.symptom), failed, exposes_all)
        if (confirmed := attempts.one(hurried.part)).symptom:
            return confirmed
    return _reduced(attempts, failed, exposes_all)


def _reduced(attempts: Attempts, failed: Attempt, exposes_all: bool) -> Attempt:
    reduction = _Reduction(attempts, failed, exposes_all)
    if failed.suspect is None:
        reduction.halve()
    else:
        reduction.keep_nearest(failed.suspect)
    if reduction.drop_later() or failed.suspect is None:
        reduction.keep_nearest(reduction.nodes[-1])
    reduction.drop_side_branches()
    return reduction.best


def without_weights(attempts: Attempts, failed: Attempt) -> Attempt | None:
    """The same nodes with made-up values, and with smaller sizes if those fail too."""
    topology = attempts.topology
    places = (
        (e for each in failed.trial.head.mismatches for e in each.places) if failed.trial else ()
    )
    part = topology.part(failed.part.nodes)._replace(
        place=next(iter(places), 0), checks_size_lists=failed.part.checks_size_lists
    )
    operands = (topology.values[e] for node in part.nodes for e in topology.nodes[node].operands)
    sizes = sorted({size for each in operands for size in each.shape if size > _LARGEST_KEPT_SIZE})
    smaller = [(size, min(size, 3 + number)) for number, size in enumerate(sizes)]

    # Keep the sizes: a smaller part may finish in time, and hide the hang.
    if failed.symptom and failed.is_slow:
        attempts, smaller = attempts.hurried(failed.symptom), []

    def failing(candidate: Part) -> Attempt | None:
        attempt = attempts.one(candidate)
        return attempt if attempt.symptom == failed.symptom else None

    for data in ("synthetic", "sampled"):
        if best := failing(part._replace(data=data, resized=tuple(smaller))):
            return best
        if best := failing(part._replace(data=data)):
            for pair in reversed(smaller[-_SIZES_SHRUNK_SINGLY:]):
                best = failing(best.part._replace(resized=(*best.part.resized, pair))) or best
            return best
    return None


class _Reduction:
    def __init__(self, attempts: Attempts, failed: Attempt, exposes_all: bool) -> None:
        self.best = failed
        self._attempts = attempts
        self._topology = attempts.topology
        self._exposes_all = exposes_all

    @property
    def nodes(self) -> Sequence[int]:
        return self.best.part.nodes

    def halve(self) -> None:
        """Keep a half of the nodes while one still fails.

        In all that costs at most twice the whole.
        """
        while (count := len(nodes := self.nodes)) > 1:
            halves = [nodes[each:][: (count + 1) // 2] for each in (0, count // 2, count // 4)]
            self._attempts.side_by_side(list(map(self._part, halves[:2])))
            if not any(map(self._fails, halves)):
                return
            if len(self.nodes) == count:
                return

    def drop_later(self) -> bool:
        nodes = self.nodes
        if len(nodes) == 1 or not self._fails(nodes[:-1]):
            return False
        bisect_left(range(1, len(nodes) - 1), True, key=lambda count: self._fails(nodes[:count]))
        return True

    def keep_nearest(self, last: int) -> None:
        """Keep the fewest nodes near `last`: its ancestors, then others, which may leak state."""
        nodes, topology = self.nodes, self._topology
        others = sorted(nodes, key=lambda each: (each > last, abs(each - last)))
        order = list(dict.fromkeys([*topology.ancestors(last, nodes), *others]))
        count = 1
        while count < len(order) and not self._fails(order[:count]):
            count *= 2
        counts = range(count // 2 + 1, min(count, len(order)) + 1)
        found = bisect_left(counts, True, key=lambda each: self._fails(order[:each]))
        farthest = order[counts[min(found, len(counts) - 1)] - 1]
        between = topology.descendants(farthest, self.nodes) & {*topology.ancestors(last, nodes)}
        if not self._fails({farthest, last}):
            self._fails({farthest, last, *between})

    def drop_side_branches(self) -> None:
        """Try removing each node, together with the nodes that only feed it."""
        topology, needed = self._topology, {self.nodes[-1]}
        for _ in range(_ROUNDS_OF_REMOVAL):
            nodes, last = self.nodes, self.nodes[-1]
            unrelated = {*nodes} - {*topology.ancestors(last, nodes)}
            removed = [each for each in reversed(nodes) if each not in needed][:_REMOVALS_PER_ROUND]
            parts = [
                self._part({*topology.ancestors(last, {*nodes} - {each}), *unrelated - {each}})
                for each in removed
            ]
            tried = self._attempts.each(parts, checks_each_node=self._checks_each_node)
            failing = {e: one for e, one in zip(removed, tried, strict=True) if self._is_alike(one)}
            smaller = {e: one for e, one in failing.items() if len(one.part.nodes) < len(nodes)}
            needed.update(each for each in removed if each not in smaller)
            if not smaller:
                return
            if not self._fails(topology.ancestors(last, {*nodes} - smaller.keys())):
                self.best = min(smaller.values(), key=lambda each: len(each.part.nodes))

    @property
    def _checks_each_node(self) -> bool:
        return self._exposes_all and self.best.part.is_run

    def _part(self, nodes: Iterable[int]) -> Part:
        is_run = self.best.part.is_run
        return self._topology.part(nodes, exposes_all=self._exposes_all, is_run=is_run)

    def _is_alike(self, attempt: Attempt) -> bool:
        return attempt.symptom == self.best.symptom

    def _fails(self, nodes: Iterable[int]) -> bool:
        attempt = self._attempts.one(self._part(nodes), checks_each_node=self._checks_each_node)
        if self._is_alike(attempt) and len(attempt.part.nodes) < len(self.nodes):
            self.best = attempt
        return self._is_alike(attempt)
