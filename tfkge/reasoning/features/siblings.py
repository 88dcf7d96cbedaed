"""Entities like the query's known answers."""

from typing import NamedTuple

import numpy as np

from tfkge.datasets.triples import Ids
from tfkge.reasoning.constant_rules import fact_weights, rule_reasons
from tfkge.reasoning.feature import Reason, register_feature
from tfkge.reasoning.groups import Groups, affordable, blanks, erase, find_group, kernel, stride
from tfkge.reasoning.spreading import Reach, SpreadingFeature
from tfkge.reasoning.tally import new_tally, row_of


class SiblingOptions(NamedTuple):
    most_answers: int = 400
    #: Of those answers, in all; and of one.
    most_facts: int = 12_000
    facts_of_an_answer: int = 400
    most_siblings: int = 20_000
    prior_cases: int = 3
    prior_power: float = 0.5


@register_feature
class Siblings(SpreadingFeature):
    """Siblings share a fact with a known answer.

    Each such fact gives a rule with a constant: those that have it are answers, so often.
    """

    name = "siblings"
    column_names = (
        "sibling_strength",
        "best_sibling_rule",
        "second_sibling_rule",
        "all_sibling_rules",
        "likeness_to_answers",
        "best_coverage",
    )
    defaults = SiblingOptions()

    def spread(self, heads: Ids, relations: Ids) -> Reach:
        marks = blanks(2, max(self.index.num_entities, len(self.groups.relations)))
        weights, queries = fact_weights(self.index), (heads, relations)
        return _spread(self.groups, *weights, self.options, *queries, marks)

    def scaled(self, values: np.ndarray) -> np.ndarray:
        return np.log1p(np.array([300, 50, 50, 50, 300, 100], np.float32) * values)

    def reasons(self, head: int, relation: int, tail: int) -> list[Reason]:
        return rule_reasons(self, tail, self.reverse(relation), head)


@kernel
def _spread(
    groups: Groups,
    rarities: np.ndarray,
    lengths: np.ndarray,
    options: SiblingOptions,
    heads: Ids,
    asked: Ids,
    marks: Ids,
) -> Reach:
    most_answers, most_facts, own_facts, most_siblings, prior_cases, _ = options
    firsts, relations, starts, tails, sharers = groups
    offsets, entities, values = new_tally(len(heads), min(most_siblings, len(firsts) - 1), 6)
    most = most_facts + own_facts
    rows, fact_rows, facts = marks[0], marks[1], np.empty(most, np.int32)
    hits, likeness = np.empty(most, np.float32), np.empty(most, np.float32)
    chances, sizes = np.empty(most, np.float32), np.empty(most, np.int32)
    for query, head in enumerate(heads):
        offsets[query + 1] = offsets[query]
        own = find_group(firsts, relations, head, asked[query])
        if own < 0:
            continue
        known, count, work, sampled = starts[own + 1] - starts[own], 0, 0, 0
        for answer in tails[starts[own] : starts[own + 1] : stride(known, most_answers)]:
            if work >= most_facts:
                break
            sampled += 1
            first, last = starts[firsts[answer]], starts[firsts[answer + 1]]
            for edge in range(first, last, stride(last - first, own_facts)):
                fact, work = sharers[edge], work + 1
                if fact == own or starts[fact + 1] - starts[fact] == 1:
                    continue
                if not fact_rows[fact]:
                    facts[count], hits[count], likeness[count] = fact, 0, 0
                    count = fact_rows[fact] = count + 1
                hits[fact_rows[fact] - 1] += 1
                likeness[fact_rows[fact] - 1] += rarities[fact] / lengths[answer]
        for i in range(count):
            fact_rows[facts[i]], sizes[i] = 0, starts[facts[i] + 1] - starts[facts[i]]
            scaled_up = 1 + (hits[i] - 1) * known / sampled
            chances[i] = min(scaled_up, sizes[i]) / (sizes[i] + prior_cases)
        for i in affordable(chances[:count], sizes[:count], most_siblings):
            chance, cover = chances[i], hits[i] / np.float32(sampled + 1)
            mean_likeness = likeness[i] / np.float32(sampled)
            for edge in range(starts[facts[i]], starts[facts[i] + 1]):
                row = row_of(offsets, entities, values, rows, query, tails[edge])
                values[row, 0] += chance * chance * cover
                values[row, 2] = max(values[row, 2], min(values[row, 1], chance))
                values[row, 1] = max(values[row, 1], chance)
                values[row, 3] += chance
                values[row, 4] += mean_likeness / lengths[tails[edge]]
                values[row, 5] = max(values[row, 5], chance * cover)
    erase(rows, entities[: offsets[-1]])
    return Reach(offsets, entities, values)
