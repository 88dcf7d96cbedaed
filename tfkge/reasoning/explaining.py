"""Finds the reasons that moved one triple's score most."""

from typing import NamedTuple

import numpy as np

from tfkge.datasets.triples import Ids
from tfkge.reasoning.evidence import Cases, Revision
from tfkge.reasoning.feature import Reason
from tfkge.reasoning.ranker import ReasoningRanker

_EMBEDDINGS = Reason("the embeddings, which were learned from the whole graph, suggest it")
# A kind's later reasons count for less than its first. A reason of a smaller effect is no reason.
_LATER_SHARE, _LEAST_EFFECT = 0.5, 0.05


class Weighed(NamedTuple):
    """A reason, its kind of evidence, and what that kind added to the log odds."""

    reason: Reason
    evidence: str
    effect: float


def reasons_for(ranker: ReasoningRanker, triple: Ids, count: int) -> list[Weighed]:
    """Of `[1, 3]` ids, the strongest first. A known fact is judged by the graph without it."""
    head, relation, tail = triple[0].tolist()
    if ranker.evidence.index.contains(*triple.T)[0]:
        ranker = ranker.without(triple)
    effects = _effects(ranker, triple)
    features = {feature.name: feature for feature in ranker.evidence.features}
    found: list[tuple[float, Weighed]] = []
    for name in sorted(effects, key=lambda name: -effects[name]):
        chosen = _distinct(found, count)
        if effects[name] < _LEAST_EFFECT or (
            len(chosen) == count and chosen[-1][0] > effects[name]
        ):
            break
        reasons = (
            features[name].reasons(head, relation, tail) if name in features else [_EMBEDDINGS]
        )
        found += [
            (effects[name] * _LATER_SHARE**place, Weighed(reason, name, effects[name]))
            for place, reason in enumerate(reasons)
        ]
    return [weighed for _, weighed in _distinct(found, count)]


def _distinct(found: list[tuple[float, Weighed]], count: int) -> list[tuple[float, Weighed]]:
    """The weightiest, without those whose facts have all been cited already."""
    chosen, cited = [], set[tuple[int, int, int]]()
    for weight, weighed in sorted(found, key=lambda pair: -pair[0]):
        if not weighed.reason.facts or not cited.issuperset(weighed.reason.facts):
            chosen.append((weight, weighed))
            cited.update(weighed.reason.facts)
    return chosen[:count]


def _including(answer: int) -> Revision:
    def revise(_: slice, candidates: Ids) -> Ids:
        if answer not in candidates:
            candidates[:, -1] = answer
        return candidates

    return revise


def _effects(ranker: ReasoningRanker, triple: Ids) -> dict[str, float]:
    """What each kind's columns add to the log odds, over those of a middling candidate.

    Kinds repeat one another, so each is tried both as the only one changed and as the only one
    kept. The probability reads the triple in both directions, and so does this.
    """
    (head, relation, tail), evidence = triple[0], ranker.evidence
    reverse = evidence.index.reciprocal(relation)
    spans = evidence.plan.column_spans()
    alone = np.zeros((len(spans), evidence.plan.num_columns), bool)
    for row, span in enumerate(spans.values()):
        alone[row, span] = True
    kept = np.concatenate([alone, ~alone, [alone.any(axis=0), ~alone.any(axis=0)]])
    total = np.zeros(len(spans))
    for asker, asked, answer in ((head, relation, tail), (tail, reverse, head)):
        query = (np.array([asker]), np.array([asked]))
        cases = evidence.cases(*query, int(evidence.factors(*query)[0]), _including(answer))
        place = np.argmax(cases.candidates[0] == answer)
        columns, is_open = cases.columns[0], cases.is_open[0]
        tried = Cases(*(np.repeat(x, len(kept), axis=0) for x in cases))
        tried.columns[:, place] = np.where(
            kept, columns[place], np.median(columns[is_open], axis=0)
        )
        scores = ranker.log_chances(tried).astype(float)
        others = np.logaddexp.reduce(np.delete(scores, place, axis=1), axis=1, initial=-50.0)
        only, without, (whole, none) = np.split(scores[:, place] - others, [len(spans), -2])
        total += (only - none + whole - without) / 4
    return dict(zip(spans, total.tolist(), strict=True))
