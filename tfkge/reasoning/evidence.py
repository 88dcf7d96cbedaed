"""All that one graph says about a batch of queries, in the form that the re-ranker reads."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from tfkge._support.machine import side_by_side
from tfkge._support.settings import Json
from tfkge.datasets.companions import Companions
from tfkge.datasets.index import GraphIndex
from tfkge.datasets.triples import Ids
from tfkge.reasoning.candidates import Selection, edges_among, fuse
from tfkge.reasoning.embeddings import QUERIES_PER_CALL, Embeddings
from tfkge.reasoning.feature import NOBODY, feature_named, replaced

#: The key of `Selection`'s settings among the options of the features.
SELECTION = "candidates"
_QUERIES_PER_SPREAD = 32  # What they reach stays in the cache.
_WIDEST_IN_BULK = 3
#: From some rows of a batch and their `[B, K]` candidates, to the candidates that they are to have.
Revision = Callable[[slice, Ids], Ids]


@dataclasses.dataclass(frozen=True)
class Plan:
    """Which evidence is gathered, and how. A re-ranker fits only the plan that it learned from.

    Args:
        features: Each kind's options, by its name.
    """

    features: Mapping[str, Any]
    selection: Selection

    @classmethod
    def of(cls, names: Iterable[str], options: Json) -> Self:
        """`options` replace defaults, under the name of a feature or under `SELECTION`."""
        for name in options.keys() - {SELECTION}:
            feature_named(name)
        features = {x: feature_named(x).options_with(options.get(x, {})) for x in names}
        return cls(features, replaced(Selection(), options.get(SELECTION, {}), SELECTION))

    def options(self) -> Json:
        """Every one, so that a saved model keeps its meaning when a default changes."""
        parts = {**self.features, SELECTION: self.selection}
        return {name: options._asdict() for name, options in parts.items()}

    def column_spans(self) -> dict[str, slice]:
        """The columns of the embeddings, and of each feature."""
        kinds: list[Any] = [Embeddings, *map(feature_named, self.features)]
        ends = itertools.accumulate((len(kind.column_names) for kind in kinds), initial=0)
        return {k.name: slice(*x) for k, x in zip(kinds, itertools.pairwise(ends), strict=True)}

    @property
    def num_columns(self) -> int:
        return max(span.stop for span in self.column_spans().values())


class Cases(NamedTuple):
    """`B` queries, each with `K` candidates. The first candidate is the head."""

    relations: Ids
    #: `[B, K]`. The head stands in where there are too few.
    candidates: Ids
    #: `[B, K]`: False for a known answer, and for a stand-in.
    is_open: np.ndarray
    #: `[B, K, F]`
    columns: np.ndarray
    #: `[B, M, 3]`: facts among the candidates, as a place, a relation and a place; or `NOBODY`.
    edges: Ids


class Evidence:
    """The features of one graph. Making it costs time in proportion to the graph."""

    def __init__(self, index: GraphIndex, plan: Plan, embeddings: Embeddings | None = None) -> None:
        self.index = index
        self.plan = plan
        self.embeddings = embeddings if embeddings and embeddings.knows.any() else None
        #: If so, the embeddings score every entity for each query, to propose their best.
        self.searches_embeddings = bool(self.embeddings)
        self.features = side_by_side(
            lambda name: feature_named(name)(index, plan.features[name]), list(plan.features)
        )

    def factors(self, heads: Ids, relations: Ids) -> Ids:
        """For each query, the factor on its candidates when it is answered."""
        selection = self.plan.selection
        is_busy = self.index.spans(heads, relations)[1] >= selection.busy_answers
        return np.where(is_busy, selection.busy_factor, selection.factor)

    @functools.cached_property
    def companions(self) -> Companions:
        return Companions(self.index)

    def cases(
        self, heads: Ids, relations: Ids, factor: int = 1, revise: Revision | None = None
    ) -> Cases:
        """Each query costs a bounded amount of work. Those of one head should be adjacent.

        Args:
            factor: On the number of candidates.
            revise: Changes the candidates of some of the rows, and may keep fewer.
        """
        embeddings, index, spans = self.embeddings, self.index, self.plan.column_spans()
        count = self.plan.selection.sized(index.num_entities, factor).num_candidates
        searched = [embeddings] if embeddings and self.searches_embeddings else []
        given = [x.propose(index, heads, relations, count) for x in searched]
        for rows in chunks(len(heads), _QUERIES_PER_SPREAD):
            queries = (heads[rows], relations[rows])
            chosen = self.candidates(*queries, [x[rows] for x in given], factor)
            chosen = revise(rows, chosen) if revise else chosen
            edges = edges_among(index, chosen, self.plan.selection.holding(chosen.shape[1]))
            if not rows.start:
                shape = (len(heads), chosen.shape[1])
                cases = Cases(
                    relations.astype(np.int32),
                    np.empty(shape, np.int32),
                    np.empty(shape, bool),
                    np.zeros((*shape, self.plan.num_columns), np.float16),
                    np.empty((len(heads), *edges.shape[1:]), np.int32),
                )
            candidates = cases.candidates[rows] = np.where(chosen == NOBODY, chosen[:, :1], chosen)
            is_known = index.contains(heads[rows, None], relations[rows, None], candidates)
            cases.is_open[rows], cases.edges[rows] = (chosen != NOBODY) & ~is_known, edges
            for feature in self.features:
                cases.columns[rows, :, spans[feature.name]] = feature.columns(*queries, candidates)
        if embeddings:
            columns = embeddings.columns(heads, relations, cases.candidates, cases.is_open)
            cases.columns[..., spans[Embeddings.name]] = columns
        return cases

    def candidates(
        self, heads: Ids, relations: Ids, given: Sequence[Ids] = (), factor: int = 1
    ) -> Ids:
        """As `fuse` gives them, from the features' proposals and the `given` ones."""
        selection = self.plan.selection.sized(self.index.num_entities, factor)
        lists = (x.propose(heads, relations, selection.num_candidates) for x in self.features)
        proposals = [*given, *(x for x in lists if x is not None)]
        return fuse(self.index, heads, relations, proposals, selection)

    def map[Result](
        self, work: Callable[[slice, Cases], Result], queries: Ids, factor: int = 1
    ) -> list[Result]:
        """`work(rows, cases)` for each chunk of `[n, 2]` queries, on every core."""

        def chunk(rows: slice) -> Result:
            return work(rows, self.cases(queries[rows, 0], queries[rows, 1], factor))

        size = QUERIES_PER_CALL // (1 if factor <= _WIDEST_IN_BULK else 8)
        return side_by_side(chunk, chunks(len(queries), size))


def chunks(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
