"""Scoring and proposing the links of one relation."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from hopsage.adjacency.edges import Edges
from hopsage.arrays import Array, Floats, Ints, distinct
from hopsage.errors import HopsageError
from hopsage.models.answering.results import batches
from hopsage.models.answering.scenes import Scene
from hopsage.models.graphs.nodes import Nodes
from hopsage.models.graphs.relations import Key, choose_relation
from hopsage.ranking.links import affinities, link_scores, shared_by, signals
from hopsage.ranking.queries import user_vectors
from hopsage.sampling.block import Bags
from hopsage.sampling.pairs import fold_of
from hopsage.sampling.samplers import Walks
from hopsage.search.allowed import Allowed
from hopsage.search.index import Index

_CANDIDATES = 100


@dataclass(frozen=True)
class Linker:
    scene: Scene
    key: Key
    roles: dict[str, str]
    taste: Floats | None
    weights: Array

    @classmethod
    def of(cls, scene: Scene, relation: Any) -> Self:
        own, extras = scene.trained.graph, scene.trained.extras
        key = choose_relation(own.keys if extras["relation"] is None else [own.keys[extras["relation"]]], relation)
        if absent := {key.source, key.target} - scene.graph.nodes.keys():
            raise HopsageError(f"This graph has no node of the type {min(absent)!r}.")
        number = own.keys.index(key)
        return cls(scene, key, own.relations[number].roles, extras["tastes"][number], extras["weights"][number])

    @property
    def sources(self) -> Nodes:
        return self.scene.graph.nodes[self.key.source]

    @property
    def targets(self) -> Nodes:
        return self.scene.graph.nodes[self.key.target]

    def scores(self, source: Ints, target: Ints) -> Array:
        """Dropping a fixed share of the edges, not the ones asked about, keeps a score the same in any batch."""
        graph, scores = self.scene.graph, np.empty(len(source))
        linked = shared_by(graph.adjacency, source, target)[:, 0] > 0
        if graph.adjacency.directed:
            linked |= shared_by(graph.adjacency, target, source)[:, 0] > 0
        folds = np.where(linked & (source != target), fold_of(source, target), -1)
        for fold in distinct(folds):
            chosen, scene = folds == fold, self.scene
            rows, ends = Bags.each(np.concatenate([source[chosen], target[chosen]])).reindexed()
            if fold >= 0:
                edges = self._edges_behind(rows)
                scene = replace(scene, graph=graph.with_edges(edges.take(fold_of(edges.source, edges.target) != fold)))
            scores[chosen] = self._scored(scene, scene.outputs(rows, vectors=True), rows, *ends.places.reshape(2, -1))
        return scores

    def proposals(self, asked: Ints, k: int, held: bool = False) -> Iterator[tuple[Ints, Bags]]:
        """Some sources at a time, with their lists. Candidates are the nearest vectors and the nodes most reached."""
        graph = self.scene.graph
        rows = distinct(asked, targets := self.targets.rows(None))
        vectors = self.scene.outputs(rows, vectors=True)
        numbers = graph.graph_numbers
        k = min(k, max(len(targets), 1))
        by_graph = [Bags.each(numbers[own]).transposed(int(numbers.max()) + 1) for own in (asked, targets)]
        for number in np.unique(numbers[asked]) if len(asked) else [0]:
            sources, members = (
                own[bags.take(np.array([number])).places] for own, bags in zip((asked, targets), by_graph, strict=True)
            )
            theirs = vectors if len(members) == len(rows) else vectors[np.searchsorted(rows, members)]
            index = Index.build(theirs, "exact")
            for some in (
                sources[part] for part in batches(len(sources), k + 2 * _CANDIDATES, held * min(k, len(members)))
            ):
                banned = _among(self._linked(some), members)
                probes = user_vectors(Bags.each(np.searchsorted(rows, some)), vectors, self.taste)
                walks = Walks(4 * _CANDIDATES, 1, stride=2 if self.key.source == self.key.target else 3)
                found = index.search(probes, theirs, k + _CANDIDATES, Allowed(banned)).beside(
                    _among(walks(graph.adjacency, some, _CANDIDATES, 0), members)
                )
                found = found.where(~found.within(banned)).distinct()
                owners, target = found.owners, members[found.places]
                scores = self._scored(
                    self.scene, vectors, rows, *(np.searchsorted(rows, end) for end in (some[owners], target))
                )
                order = np.lexsort((target, -scores, owners))
                yield some, Bags(found.offsets, target[order], scores[order]).where(found.ranks < k)

    def _edges_behind(self, rows: Ints) -> Edges:
        """At least those that the scores of pairs of `rows` depend on: the lists of all within the network's reach."""
        graph, settings = self.scene.graph, self.scene.trained.settings
        if settings.sampler not in ("uniform", "weighted"):  # the others go farther than a neighbour at each hop
            return graph.living_edges
        for _ in range(max(len(settings.fanouts), 1)):
            rows = distinct(rows, graph.adjacency.read(rows)[1])
            if 2 * graph.adjacency.degrees(rows).sum() > len(graph.edges):
                return graph.living_edges
        return graph.edges.take(distinct(graph.adjacency.read(rows)[2]))

    def _scored(self, scene: Scene, vectors: Floats, rows: Ints, source: Ints, target: Ints) -> Array:
        """The ends are places among `rows`, which `vectors` are for."""
        symmetric = scene.graph.is_symmetric(self.key)
        cosine = affinities(vectors, self.taste, source, target, symmetric=symmetric)
        return link_scores(
            signals(scene.graph.adjacency, cosine, rows[source], rows[target], symmetric=symmetric), self.weights
        )

    def _linked(self, rows: Ints) -> Bags:
        """Each row itself, and those that this relation joins it to."""
        graph = self.scene.graph
        offsets, neighbors, edge_rows = graph.adjacency.read(rows)
        own = graph.edges.kinds_at(edge_rows) == (graph.keys.index(self.key) if self.key in graph.keys else -1)
        return Bags(offsets, neighbors, np.ones(len(neighbors), np.float32)).where(own).led_by(rows, np.ones(len(rows)))


def _among(bags: Bags, members: Ints) -> Bags:
    """The picks that are among the ascending `members`, as places in those."""
    places = np.searchsorted(members, bags.places)
    return replace(bags, places=places).where(np.r_[members, -1][places] == bags.places)
