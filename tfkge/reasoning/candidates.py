"""A query's candidates, chosen from several lists of proposals, and the edges among them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tfkge.datasets.index import GraphIndex
from tfkge.datasets.triples import Ids
from tfkge.reasoning.feature import NOBODY
from tfkge.reasoning.groups import (
    Groups,
    blanks,
    compact,
    erase,
    find_group,
    groups_of,
    kernel,
    stride,
)
from tfkge.reasoning.tally import strongest


class Selection(NamedTuple):
    """What the re-ranker sees of each query.

    Args:
        num_known: Of the candidates' places, those that may go to known answers.
        num_edges: The most facts among the candidates along which it passes messages.
        scanned_edges: The most that are looked at to find those.
        place_offset: A proposal in place `i` of a list has `1 / (i + place_offset)` votes.
        factor: A query that is answered gets so many times the candidates and edges.
        num_leading: A training query gets the first so many of those, and a sample of the rest.
        busy_answers, busy_factor: A query with so many known answers lacks many too, and gets more.
    """

    num_candidates: int = 128
    num_known: int = 8
    num_edges: int = 192
    scanned_edges: int = 16_000
    place_offset: int = 100
    factor: int = 3
    num_leading: int = 64
    busy_answers: int = 48
    busy_factor: int = 6

    def sized(self, num_entities: int, factor: int) -> Selection:
        return self.holding(min(self.num_candidates * factor, num_entities))

    def holding(self, count: int) -> Selection:
        edges = self.num_edges * -(-count // self.num_candidates)
        return self._replace(num_candidates=count, num_edges=edges)


def fuse(
    index: GraphIndex, heads: Ids, relations: Ids, proposals: Sequence[Ids], settings: Selection
) -> Ids:
    """`[B, num_candidates]` distinct entities, and then `NOBODY`.

    The head is first. A few known answers follow, for paths to pass through, and then the new
    answers with the highest sum of reciprocal ranks in the `[B, C]` lists.
    """
    lists = np.concatenate([np.zeros((len(heads), 0), np.int32), *proposals], axis=1, dtype="i")
    places = np.concatenate([[], *(np.arange(x.shape[1]) for x in proposals)])
    queries, (mentions,) = np.array([heads, relations], np.int32), blanks(1, index.num_entities)
    weights, count = 1 / (places + settings.place_offset), settings.num_candidates
    named, votes = _votes(groups_of(index), *queries, lists, weights, settings.num_known, mentions)
    best = strongest(np.arange(named.shape[1]), votes.astype(np.float32), count)
    chosen = np.full((len(heads), count), NOBODY, np.int32)
    chosen[:, : best.shape[1]] = np.where(best < 0, best, np.take_along_axis(named, best, axis=1))
    return chosen


@kernel
def _votes(
    groups: Groups,
    heads: Ids,
    asked: Ids,
    lists: Ids,
    weights: np.ndarray,
    most: int,
    mentions: Ids,
) -> tuple[Ids, np.ndarray]:
    """The head, some known answers and the lists; and the votes at each one's first mention."""
    firsts, relations, starts, tails, _ = groups
    named = np.zeros((len(heads), 1 + most + lists.shape[1]), np.int32)
    votes = np.zeros(named.shape)
    for query, head in enumerate(heads):
        own = find_group(firsts, relations, head, asked[query])
        answers = tails[starts[max(own, 0)] : starts[own + 1]]
        for answer in answers:
            mentions[answer] = 1
        for place, answer in enumerate(answers[:: stride(len(answers), most)], 1):
            named[query, place], votes[query, place] = answer, (1e3 - place) * (answer != head)
        mentions[head], named[query, 0], votes[query, 0] = 1, head, 1e4
        for place, entity in enumerate(lists[query]):
            if entity != NOBODY:
                if not mentions[entity]:
                    mentions[entity], named[query, 1 + most + place] = 2 + most + place, entity
                votes[query, mentions[entity] - 1] += weights[place]
        erase(mentions, answers)
        erase(mentions, named[query])
    return named, votes


def thinned(
    candidates: Ids, is_answer: np.ndarray, settings: Selection, random: np.random.Generator
) -> tuple[Ids, np.ndarray]:
    """`num_candidates` of each longer row, in order, and the log of how many each stands for.

    The leading ones and the answers are kept, so the re-ranker learns from deep lists cheaply.
    """
    count = settings.num_candidates
    is_sure = is_answer | (np.arange(candidates.shape[1]) < min(settings.num_leading, count))
    is_sure[:, 0], is_real = True, candidates != NOBODY
    is_sure &= (np.cumsum(is_sure, axis=1) < count) & is_real
    lots = np.where(is_sure, -1, np.where(is_real, random.random(candidates.shape), 2))
    kept = np.sort(np.argpartition(lots, count - 1, axis=1)[:, :count], axis=1)
    sure = is_sure.sum(axis=1, keepdims=True)
    stands_for = np.maximum((is_real.sum(axis=1, keepdims=True) - sure) / (count - sure), 1)
    logs = np.where(np.take_along_axis(is_sure, kept, axis=1), 0, np.log(stands_for))
    return np.take_along_axis(candidates, kept, axis=1), logs


def edges_among(index: GraphIndex, candidates: Ids, settings: Selection) -> Ids:
    """`[B, num_edges, 3]` facts among each row's candidates: a place, a relation and a place.

    Those nearest to the head come first. Rows of `NOBODY` pad.
    """
    sizes = (settings.num_edges, settings.scanned_edges)
    return _edges_among(
        groups_of(index), compact(candidates), *sizes, *blanks(1, index.num_entities)
    )


@kernel
def _edges_among(groups: Groups, candidates: Ids, count: int, scanned: int, places: Ids) -> Ids:
    firsts, relations, starts, tails, _ = groups
    queries, width = candidates.shape
    chosen = np.full((queries, count, 3), NOBODY, np.int32)
    degrees = np.zeros(width, np.int32)
    found, before = np.empty((scanned, 4), np.int32), np.empty(width + 1, np.int32)
    for query in range(queries):
        size = 0
        for place, entity in enumerate(candidates[query]):
            if entity != NOBODY:
                size = places[entity] = place + 1
                degrees[place] = starts[firsts[entity + 1]] - starts[firsts[entity]]
        # An edge is found from its end with the lower degree, so a hub is seldom scanned.
        left, total = scanned, 0
        before[:] = 0
        for place in range(size):
            entity = candidates[query, place]
            if degrees[place] > left // 4:
                continue
            left -= int(degrees[place])
            for group in range(firsts[entity], firsts[entity + 1]):
                for edge in range(starts[group], starts[group + 1]):
                    other = places[tails[edge]] - 1
                    if other >= 0 and (degrees[place], place) < (degrees[other], other):
                        turn = max(place, other) if min(place, other) else 0
                        found[total, 0], found[total, 1] = place, relations[group]
                        found[total, 2], found[total, 3] = other, turn
                        before[turn + 1] += 1
                        total += 1
        for place in range(size):
            places[candidates[query, place]] = 0
            before[place + 1] += before[place]
        for i in range(total):
            spot = before[found[i, 3]]
            before[found[i, 3]] += 1
            for column in range(3 if spot < count else 0):
                chosen[query, spot, column] = found[i, column]
    return chosen
