"""A re-ranker and the evidence of one graph, as a `Ranker` of all entities."""

import copy
import dataclasses
import functools
from typing import Self

import numpy as np

from tfkge._support.errors import require_finite
from tfkge.datasets.index import GraphIndex
from tfkge.datasets.triples import Ids
from tfkge.ops.basics import Batch, Tensor
from tfkge.ops.compiling import xla
from tfkge.ranking.ranker import Best, Exclusion, Ranker
from tfkge.reasoning.evidence import Cases, Evidence, chunks
from tfkge.reasoning.groups import Groups, compact, groups_of, kernel
from tfkge.reasoning.priors import Priors, prior, priors_of
from tfkge.reasoning.reranker import Reranker, log_chances

#: The score of a fact that the graph has.
KNOWN = 0.0
# Few queries are run singly, so that a service compiles only one program for each width.
_CANDIDATES_PER_CALL = 4096


class ReasoningRanker(Ranker):
    """A candidate's score is the log of the chance that it is the query's missing answer.

    Known answers are above the candidates. All other entities are below them, in the order of the
    embeddings' scores, or else of how likely each is to lack such a fact.
    """

    is_costly = True

    def __init__(self, reranker: Reranker, evidence: Evidence) -> None:
        super().__init__(evidence.index.num_entities, evidence.index.num_relations)
        self.evidence = evidence

        def run(*inputs: Tensor) -> Tensor:
            return log_chances(*reranker.call(*inputs))

        self._run = xla(run)

    def with_facts(self, index: GraphIndex) -> Self:
        if index is self.evidence.index:
            return self
        evidence = Evidence(index, self.evidence.plan, self.evidence.embeddings)
        evidence.searches_embeddings = self.evidence.searches_embeddings
        return self._reading(evidence)

    def cheaper(self) -> Self:
        """Its candidates are fewer, and come from the facts alone: a query's cost is bounded."""
        evidence, plan = copy.copy(self.evidence), self.evidence.plan
        evidence.plan = dataclasses.replace(plan, selection=plan.selection._replace(factor=1))
        evidence.searches_embeddings = False
        return self._reading(evidence)

    def is_implied(self, triples: Ids) -> np.ndarray:
        return self.evidence.companions.give_away(triples)

    def without(self, triples: Ids) -> Self:
        """A ranker that has never seen these facts, and so can judge them, such as one fold's.

        It does without the embeddings, which have learned them.
        """
        rest = self.evidence.index.without(triples)
        return self._reading(Evidence(rest, self.evidence.plan))

    def _reading(self, evidence: Evidence) -> Self:
        other = copy.copy(self)
        other.evidence = evidence
        return other

    def log_chances(self, cases: Cases) -> np.ndarray:
        """`[B, K]` scores of the candidates; `-inf` for those that are not open."""
        count, width = cases.is_open.shape
        many = max(_CANDIDATES_PER_CALL // width, 1)
        size = 1 if count <= 2 * many else many
        inputs = (cases.relations, cases.columns, cases.is_open, cases.edges)
        padded = (np.minimum(np.arange(i, i + size), count - 1) for i in range(0, count, size))
        found = np.concatenate([self._run(*(x[rows] for x in inputs)) for rows in padded])
        return np.where(cases.is_open, require_finite(found[:count]), -np.inf)

    def candidates(self, heads: Ids, relations: Ids) -> Best:
        """Each query's candidates, the best first. A repeated query is answered once."""
        width = 2 * self.num_relations
        keys, places = np.unique(heads.astype(np.int64) * width + relations, return_inverse=True)
        queries = np.stack(np.divmod(keys, width), axis=1, dtype=np.int32)
        factors = self.evidence.factors(queries[:, 0], queries[:, 1])
        widest = self.evidence.plan.selection.sized(self.num_entities, int(factors.max(initial=1)))
        shape = (len(keys), widest.num_candidates)
        best = Best(np.zeros(shape, np.int32), np.full(shape, -np.inf, np.float32))

        def answer(chosen: Ids, rows: slice, cases: Cases) -> None:
            scores = self.log_chances(cases)
            order = np.argsort(-scores, axis=1, kind="stable")
            for table, found in zip(best, (cases.candidates, scores), strict=True):
                table[chosen[rows], : order.shape[1]] = np.take_along_axis(found, order, axis=1)

        for factor in np.unique(factors).tolist():
            chosen = np.flatnonzero(factors == factor)
            self.evidence.map(functools.partial(answer, chosen), queries[chosen], factor)
        return _rows_of(best, places)

    def scores(self, heads: Ids, relations: Ids) -> np.ndarray:
        return self._all_scores(heads, relations, self.candidates(heads, relations))

    def candidate_scores(self, heads: Ids, relations: Ids, candidates: Ids) -> np.ndarray:
        found = np.empty(candidates.shape, np.float32)
        order = np.lexsort((relations, heads))  # Equal queries share a chunk.
        for rows in (order[part] for part in chunks(len(order), 2**14)):
            queries = (heads[rows], relations[rows])
            found[rows] = self._scores_of(*queries, candidates[rows], self.candidates(*queries))
        return found

    def top_k(
        self,
        heads: Ids,
        relations: Ids,
        k: int,
        exclude: Exclusion | None = None,
        among: Ids | None = None,
    ) -> Best:
        listed, index = self.candidates(heads, relations), self.evidence.index
        k = min(k, self.num_entities if among is None else len(among))
        rows, excluded = exclude(heads, relations) if exclude else np.zeros((2, 0), np.int32)
        banned = np.unique(rows.astype(np.int64) * self.num_entities + excluded)
        rows, excluded = np.divmod(banned, self.num_entities)
        keys = np.arange(len(heads))[:, None] * self.num_entities + listed.entities
        is_kept = (listed.scores > -np.inf) & ~np.isin(keys, banned)
        is_kept &= among is None or np.isin(listed.entities, among)
        order = np.argsort(~is_kept, axis=1, kind="stable")[:, np.arange(k) % is_kept.shape[1]]
        best = Best(*(np.take_along_axis(x, order, axis=1) for x in listed))

        # All entities are scored only where the candidates run out, or a known answer is wanted.
        is_known = index.contains(heads[rows], relations[rows], excluded)
        wanted = index.spans(heads, relations)[1] - np.bincount(rows, is_known, len(heads))
        unsettled = np.flatnonzero((is_kept.sum(axis=1) < k) | (wanted > 0))
        if len(unsettled):
            whole = _Completed(self, heads, relations, listed)
            found = whole.top_k(heads[unsettled], relations[unsettled], k, exclude, among)
            best.entities[unsettled], best.scores[unsettled] = found
        return best

    def ranks(self, batch: Batch) -> np.ndarray:
        heads, relations, tails, known = (
            np.asarray(batch[name]) for name in ("heads", "relations", "tails", "known")
        )
        listed = self.candidates(heads, relations)
        own = np.where(listed.entities == tails[:, None], listed.scores, -np.inf).max(axis=1)
        offsets = np.arange(len(heads))[:, None] * self.num_entities
        is_rival = ~np.isin(offsets + listed.entities, offsets + np.c_[known, tails])
        lost = (listed.scores > own[:, None]) + 0.5 * (listed.scores == own[:, None])
        found = 1 + (lost * is_rival).sum(axis=1, dtype=np.float32)

        # An answer that is no candidate is ranked among all, as is one behind a known answer.
        rows, answers = self.evidence.index.answers(heads, relations)
        is_unsettled = own == -np.inf
        is_unsettled[rows[~np.isin(offsets[rows, 0] + answers, offsets + known)]] = True
        if is_unsettled.any():
            part = {name: batch[name][is_unsettled] for name in batch}
            found[is_unsettled] = _Completed(self, heads, relations, listed).ranks(part)
        return found

    def _all_scores(self, heads: Ids, relations: Ids, listed: Best) -> np.ndarray:
        scores = self._lesser_scores(heads, relations, None, listed)
        rows, places = np.nonzero(listed.scores > -np.inf)
        scores[rows, listed.entities[rows, places]] = listed.scores[rows, places]
        scores[self.evidence.index.answers(heads, relations)] = KNOWN
        return scores

    def _scores_of(self, heads: Ids, relations: Ids, entities: Ids, listed: Best) -> np.ndarray:
        scores = self._lesser_scores(heads, relations, entities, listed)
        offsets = np.arange(len(heads))[:, None] * self.num_entities
        is_open, wanted = listed.scores > -np.inf, offsets + entities
        keys = np.append((offsets + listed.entities)[is_open], 2**62)
        order = np.argsort(keys)
        places = order[np.searchsorted(keys, wanted, sorter=order)]
        is_listed = keys[places] == wanted
        scores[is_listed] = listed.scores[is_open][places[is_listed]]
        scores[self.evidence.index.contains(heads[:, None], relations[:, None], entities)] = KNOWN
        return scores

    def _lesser_scores(
        self, heads: Ids, relations: Ids, entities: Ids | None, listed: Best
    ) -> np.ndarray:
        """The scores that `[B, C]` entities, or all, have if they are no candidates."""
        index, embeddings = self.evidence.index, self.evidence.embeddings
        asked = compact(np.arange(self.num_entities)[None] if entities is None else entities)
        scores = np.full((len(heads), asked.shape[1]), np.nan, np.float32)
        if embeddings and embeddings.knows[heads].any():
            knows = embeddings.knows[heads, None] & embeddings.knows[asked]
            np.copyto(scores, embeddings.scores(heads, relations, entities), where=knows)
        floors = np.where(listed.scores > -np.inf, listed.scores, KNOWN).min(axis=1)
        reverse = compact(index.reciprocal(relations))
        _lower(groups_of(index), priors_of(index), reverse, asked, floors.astype("f"), scores)
        return scores


class _Completed(Ranker):
    """The scores of all entities, for queries whose candidates have been scored."""

    def __init__(self, ranker: ReasoningRanker, heads: Ids, relations: Ids, listed: Best) -> None:
        super().__init__(ranker.num_entities, ranker.num_relations)
        self._ranker, self._listed = ranker, listed
        self._rows = {query: i for i, query in enumerate(zip(heads, relations, strict=True))}

    def scores(self, heads: Ids, relations: Ids) -> np.ndarray:
        rows = np.array([self._rows[query] for query in zip(heads, relations, strict=True)])
        return self._ranker._all_scores(heads, relations, _rows_of(self._listed, rows))


def _rows_of(best: Best, rows: Ids) -> Best:
    return Best(best.entities[rows], best.scores[rows])


@kernel
def _lower(
    groups: Groups, priors: Priors, reverse: Ids, asked: Ids, floors: np.ndarray, scores: np.ndarray
) -> None:
    """Moves each row's scores below its floor, in the same order. A NaN gets its prior's log."""
    for query, floor in enumerate(floors):
        for place, entity in enumerate(asked[query % len(asked)]):
            score = np.float64(scores[query, place])
            if np.isnan(score):
                degree = (
                    groups.starts[groups.firsts[entity + 1]] - groups.starts[groups.firsts[entity]]
                )
                score = np.log(prior(groups, priors, entity, reverse[query]) * (degree + 0.5))
            scores[query, place] = floor - 0.01 - (np.sqrt(score * score + 4) - score) / 2
