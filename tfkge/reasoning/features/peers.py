"""What entities like the head have as answers."""

from typing import NamedTuple

import numpy as np

from tfkge.datasets.triples import Ids
from tfkge.reasoning.constant_rules import fact_weights, rule_reasons
from tfkge.reasoning.feature import Reason, register_feature
from tfkge.reasoning.groups import Groups, affordable, erase, find_group, kernel, stride
from tfkge.reasoning.spreading import Reach, SpreadingFeature
from tfkge.reasoning.tally import new_tally, row_of


class PeerOptions(NamedTuple):
    #: Visited for a query, over all of the head's facts; and of those that share one fact.
    most_peers: int = 6000
    peers_of_a_fact: int = 150
    #: Counted for a query; and for one peer.
    most_votes: int = 25_000
    votes_of_a_peer: int = 64
    nearest: int = 30
    prior_cases: int = 3
    prior_power: float = 0.5


@register_feature
class Peers(SpreadingFeature):
    """Peers share a fact with the head.

    Each fact gives a rule with a constant: those that have it also have this answer, so often.
    The nearest peers, by the cosine of all their facts, also vote.
    """

    name = "peers"
    column_names = (
        "peer_strength",
        "best_peer_rule",
        "second_peer_rule",
        "all_peer_rules",
        "best_rule_among_all_peers",
        "peer_votes",
        "share_of_peer_votes",
        "nearest_peer",
    )
    defaults = PeerOptions()

    def spread(self, heads: Ids, relations: Ids) -> Reach:
        weights, queries = fact_weights(self.index), (heads, relations)
        return _spread(self.groups, *weights, self.options, *queries, self.blanks(3))

    def scaled(self, values: np.ndarray) -> np.ndarray:
        return np.log1p(50 * values)

    def reasons(self, head: int, relation: int, tail: int) -> list[Reason]:
        return rule_reasons(self, head, relation, tail)


@kernel
def _spread(
    groups: Groups,
    rarities: np.ndarray,
    lengths: np.ndarray,
    options: PeerOptions,
    heads: Ids,
    asked: Ids,
    marks: Ids,
) -> Reach:
    most_peers, sample, most_votes, own_votes, count_nearest, prior_cases, _ = options
    firsts, relations, starts, tails, sharers = groups
    rows, peer_rows, votes = marks[0], marks[1], marks[2]
    most = min(most_votes + (sample + count_nearest) * own_votes, len(rows))
    offsets, entities, values = new_tally(len(heads), most, 8)
    # For each peer, its group of answers, and its dot product with the head.
    peers = np.empty(most_peers, np.int32)
    answers, likeness = np.empty(most_peers, np.int32), np.empty(most_peers, np.float32)
    voted = np.empty(sample * own_votes, np.int32)
    worth, costs = np.empty(most_peers, np.float32), np.empty(most_peers, np.int32)
    for query, head in enumerate(heads):
        offsets[query + 1] = offsets[query]
        first, last = starts[firsts[head]], starts[firsts[head + 1]]
        facts = sharers[first : last : stride(last - first, most_peers)]
        for i, fact in enumerate(facts):
            worth[i], costs[i] = rarities[fact], min(starts[fact + 1] - starts[fact], sample)
        count = cast = 0
        for i in affordable(worth[: len(facts)], costs[: len(facts)], most_peers):
            fact, asked_peers, voters, named = facts[i], 0, 0, 0
            gap = stride(starts[fact + 1] - starts[fact], sample)
            for edge in range(starts[fact], starts[fact + 1], gap):
                peer = tails[edge]
                if peer == head:
                    continue
                if not peer_rows[peer]:
                    peers[count], likeness[count] = peer, 0
                    answers[count] = find_group(firsts, relations, peer, asked[query])
                    count = peer_rows[peer] = count + 1
                likeness[peer_rows[peer] - 1] += rarities[fact]
                group = answers[peer_rows[peer] - 1]
                asked_peers += 1
                if group >= 0 and cast < most_votes:
                    voters += 1
                    step = stride(starts[group + 1] - starts[group], own_votes)
                    for answer in range(starts[group], starts[group + 1], step):
                        if not votes[tails[answer]]:
                            voted[named] = tails[answer]
                            named += 1
                        votes[tails[answer]] += 1
                        cast += 1
            for place in range(named):
                row = row_of(offsets, entities, values, rows, query, voted[place])
                hits, votes[voted[place]] = np.float32(votes[voted[place]]), 0
                chance = hits / np.float32(voters + prior_cases)
                values[row, 0] += chance * chance * chance
                values[row, 2] = max(values[row, 2], min(values[row, 1], chance))
                values[row, 1] = max(values[row, 1], chance)
                values[row, 3] += chance
                values[row, 4] = max(values[row, 4], hits / np.float32(asked_peers + prior_cases))
        for i in range(count):
            peer_rows[peers[i]] = 0
            likeness[i] /= lengths[head] * lengths[peers[i]]
            costs[i] = 1 if answers[i] >= 0 else count_nearest + 1
        nearest, total = affordable(likeness[:count], costs[:count], count_nearest), 1e-4
        for i in nearest:
            total += likeness[i] ** 2
        for i in nearest:
            group, share = answers[i], likeness[i] ** 2 / total
            step = stride(starts[group + 1] - starts[group], own_votes)
            for answer in range(starts[group], starts[group + 1], step):
                row = row_of(offsets, entities, values, rows, query, tails[answer])
                values[row, 0] += share
                values[row, 5] += likeness[i]
                values[row, 6] += share
                values[row, 7] = max(values[row, 7], likeness[i])
    erase(rows, entities[: offsets[-1]])
    return Reach(offsets, entities, values)
