"""Finds a node that fails, bypasses it and similar nodes, and goes on until the rest works."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field

from reviewer.validation.diagnosis.attempts import Attempt, Attempts
from reviewer.validation.diagnosis.reduction import smallest


@dataclass
class Blocker:
    """Nodes of one operator that fail alike. `failed` is the smallest part that shows the first.

    A node that loses its result's shape does not fail itself: a `victim` does.
    """

    attempts: Attempts
    failed: Attempt
    nodes: list[int]
    victim: int | None = None
    is_unsupported: bool = False


@dataclass
class Search:
    """The search on one target. `converted` has the operators in the convert map.

    `rest` is the attempt on the nodes that remain at the end. It may still differ from the
    reference with no node to blame, or have no trial.
    """

    attempts: Attempts
    converted: Collection[str]
    blockers: dict[Hashable, Blocker] = field(default_factory=dict)
    rest: Attempt | None = None

    def __post_init__(self) -> None:
        self._topology = self.attempts.topology

    def try_each_node(self, nodes: Sequence[int]) -> None:
        """Try each node alone, and recheck a failure with the nodes that compute its sizes.

        An operand that is a constant when the node is alone may be a shape in the model.
        """
        topology, attempts = self._topology, self.attempts
        parts = {each: topology.part([each]) for each in topology.live(nodes)}
        parts = {e: part for e, part in parts.items() if part.outputs or self._is_unsupported(e)}
        tried = attempts.distinct(list(parts.values()), "distinct nodes tried")
        failing = {node: each for node, each in zip(parts, tried, strict=True) if each.symptom}
        for node in failing:
            if node in topology.bypassed:
                continue
            if (
                self._is_unsupported(node)
                and (alone := attempts.one(topology.part([node]))).symptom
            ):
                self._blame_unsupported(node, alone, nodes)
            else:
                self._bypass_failing(topology.with_context(node), nodes)

    def try_together(self, nodes: Sequence[int]) -> None:
        """Import the nodes together first, which is quick and finds lost shapes. Then run them."""
        topology, examined = self._topology, set[int]()
        while topology.live(nodes):
            imported = self._imported(nodes)
            losing = self._losing_shapes(imported, is_lenient=False)
            if imported.suspect is not None:
                # A part with several faults shrinks badly, so deal with the earlier ones first.
                earlier = self._imported([each for each in nodes if each < imported.suspect])
                losing = self._losing_shapes(earlier)[1:]
            if losing := [each for each in losing if each not in examined]:
                examined.update(losing)
                for node in (each for each in losing if each not in topology.bypassed):
                    self._try_with_consumers(node, nodes)
            elif imported.symptom:
                self._blame(smallest(self.attempts, imported, exposes_all=True), nodes)
            else:
                break
        self.attempts.say(f"running {len(topology.live(nodes))} nodes together")
        self.rest = self._bypass_failing(nodes, nodes)

    def _try_with_consumers(self, node: int, scope: Sequence[int]) -> None:
        """Try a node with its consumers, restoring those bypassed only for a fault at run time.

        They compiled before, but may not compile on this node's result.
        """
        topology, consumers = self._topology, self._topology.consumers(node)
        symptoms = ((each.failed.symptom, each.nodes) for each in self.blockers.values())
        late = (nodes for each, nodes in symptoms if each and each.stage in ("run", "compare"))
        restored = set[int]().union(*late).intersection(consumers)
        topology.bypassed -= restored
        self._bypass_failing(topology.with_context(node, *topology.live(consumers)), scope)
        topology.bypassed |= restored

    def _imported(self, nodes: Sequence[int]) -> Attempt:
        return self.attempts.one(self._topology.part(nodes, exposes_all=True, is_run=False))

    def _bypass_failing(self, nodes: Sequence[int], scope: Sequence[int]) -> Attempt | None:
        """Blame and bypass nodes until the rest passes, and return that last attempt.

        Nodes that fail in the same way are looked for in `scope`.
        """
        while self._topology.live(nodes):
            attempt = self.attempts.one(self._topology.part(nodes))
            checked = self._checked_node_by_node(attempt)
            if not (checked or attempt).symptom:
                return checked or attempt
            failed = smallest(self.attempts, checked or attempt, exposes_all=bool(checked))
            if not checked and (again := self._checked_node_by_node(failed)) and not again.symptom:
                self._topology.bypass(failed.part.nodes[-1])
            else:
                self._blame(failed, scope)
        return None

    def _checked_node_by_node(self, attempt: Attempt) -> Attempt | None:
        """Rerun a wrong part with every value as an output, to find the node at fault.

        None if that explains nothing: exposing every value prevents fusion, and may hide the fault.
        """
        if not (attempt.symptom and attempt.symptom.stage == "compare" and attempt.part.nodes[1:]):
            return None
        part = self._topology.part(attempt.part.nodes, exposes_all=True)
        exposed = self.attempts.one(part, checks_each_node=True)
        has_shown = exposed.symptom.stage == "compare" if exposed.symptom else exposed.differs
        return exposed if has_shown else None

    def _blame(self, failed: Attempt, scope: Sequence[int]) -> None:
        topology, last = self._topology, failed.part.nodes[-1]
        assert failed.symptom
        if wrong := self._with_wrong_sizes(failed.part.nodes[:-1]):
            self._blame(wrong, scope)
        elif (loser := self._first_to_lose_a_shape(failed)) is not None:
            key: Hashable = topology.nodes[loser].operator
            nodes = [loser, *self._losing_alike(failed, loser, scope)]
            self._add(key, Blocker(self.attempts, failed, nodes, victim=last))
        elif self._is_explained_by_subgraphs(last, failed.symptom.stage):
            topology.bypass(last)
        else:
            key = topology.nodes[last].operator, failed.symptom
            self._add(
                key, Blocker(self.attempts, failed, [last, *self._failing_alike(failed, scope)])
            )

    def _blame_unsupported(self, node: int, failed: Attempt, scope: Sequence[int]) -> None:
        topology, operator = self._topology, self._topology.nodes[node].operator
        nodes = [each for each in scope if topology.nodes[each].operator == operator]
        self._add((operator,), Blocker(self.attempts, failed, nodes, is_unsupported=True))
        for each in nodes:
            self._search_subgraphs(each)

    def _add(self, key: Hashable, blocker: Blocker) -> None:
        known = self.blockers.setdefault(key, blocker)
        known.nodes = list(dict.fromkeys([*known.nodes, *blocker.nodes]))
        for each in blocker.nodes:
            self._topology.bypass(each)
        self.attempts.say(f"`{self._topology.nodes[blocker.nodes[0]].name}` is a blocker")

    def _is_unsupported(self, node: int) -> bool:
        return self._topology.nodes[node].operator not in self.converted

    def _losing_shapes(self, imported: Attempt, *, is_lenient: bool = True) -> list[int]:
        if imported.trial is None:
            return []
        shapes = imported.trial.head.output_shapes
        return list(self._topology.losing_shapes(imported.part, shapes, is_lenient=is_lenient))

    def _with_wrong_sizes(self, nodes: Sequence[int]) -> Attempt | None:
        """Look for a wrongly computed size, which otherwise shows only in the node that uses it."""
        if not (part := self._topology.with_size_lists(nodes)).outputs:
            return None
        suspect = self.attempts.one(part, checks_each_node=True).suspect
        if suspect is None:
            return None
        ancestors = sorted(self._topology.ancestors(suspect, nodes))
        wrong = self.attempts.one(self._topology.part(ancestors)._replace(checks_size_lists=True))
        return wrong if wrong.symptom and wrong.symptom.stage == "compare" else None

    def _first_to_lose_a_shape(self, failed: Attempt) -> int | None:
        """The first node to lose a shape.

        Every node of a minimal part is needed, so it is the cause.
        """
        assert failed.symptom
        nodes = failed.part.nodes[:-1]
        if not nodes or failed.symptom.stage == "compare":
            return None
        return next(iter(self._losing_shapes(self._imported(nodes))), None)

    def _analogs(
        self, nodes: Sequence[int], root: int, scope: Sequence[int]
    ) -> dict[int, list[int]]:
        found = ((each, self._topology.analog(nodes, root, each)) for each in scope if each != root)
        return {each: analog for each, analog in found if analog}

    def _losing_alike(self, failed: Attempt, loser: int, scope: Sequence[int]) -> list[int]:
        topology = self._topology
        analogs = self._analogs(failed.part.nodes, loser, scope)
        parts = [topology.part(each, exposes_all=True, is_run=False) for each in analogs.values()]
        return [
            node
            for node, each in zip(analogs, self.attempts.distinct(parts), strict=True)
            if each.part.nodes[-1] in self._losing_shapes(each)
        ]

    def _failing_alike(self, failed: Attempt, scope: Sequence[int]) -> list[int]:
        """The nodes in `scope` that fail in the same way.

        For wrong values, each is tried on its data.
        """
        assert failed.symptom
        topology, nodes = self._topology, failed.part.nodes
        analogs = self._analogs(nodes, nodes[-1], scope)
        manner = {name: getattr(failed.part, name) for name in ("is_run", "checks_size_lists")}
        parts = [topology.part(each)._replace(**manner) for each in analogs.values()]
        attempt = (
            self.attempts.each if failed.symptom.kind == "wrong-values" else self.attempts.distinct
        )
        tried = zip(analogs, attempt(parts), strict=True)
        return [node for node, each in tried if each.symptom == failed.symptom]

    def _is_explained_by_subgraphs(self, node: int, stage: str) -> bool:
        inner = self._search_subgraphs(node)
        return any(
            each.failed.symptom and each.failed.symptom.stage == stage and inner & {*each.nodes}
            for each in self.blockers.values()
        )

    def _search_subgraphs(self, owner: int) -> set[int]:
        """Search the subgraphs of a node such as If. Returns their nodes, at any depth."""
        if nodes := self._topology.live(self._topology.owned_by(owner)):
            self.try_each_node(nodes)
            self.try_together(nodes)
        inner = {owner}
        for number, node in enumerate(self._topology.nodes):
            if node.owner in inner:
                inner.add(number)
        return inner - {owner}
