"""Splits one set of facts into train, valid and test."""

import numpy as np

from tfkge.datasets.triples import Ids, distinct

HELD_OUT_SHARE = 0.05
# Enough to measure MRR to about 0.003; more would only slow validation down.
MOST_HELD_OUT = 10_000


def held_out_size(facts: int) -> int:
    """How many of so many facts each of valid and test should get."""
    return min(max(1, round(HELD_OUT_SHARE * facts)), MOST_HELD_OUT)


def split_facts(facts: Ids, seed: int = 0) -> tuple[Ids, Ids, Ids]:
    """Train, valid and test, such that train has every entity and relation.

    A sparse graph may have too few triples to spare, and then gets smaller held-out splits. The
    order of `facts` does not matter.
    """
    facts = distinct(facts)
    # RandomState's stream is frozen, so a split outlives NumPy's releases.
    facts = facts[np.random.RandomState(seed).permutation(len(facts))]
    needed = np.zeros(len(facts), bool)
    for columns in (facts[:, ::2], facts[:, 1:2]):
        last_row = np.full(columns.max() + 1, -1)
        for column in columns.T:
            np.maximum.at(last_row, column, np.arange(len(facts)))
        needed[last_row[last_row >= 0]] = True
    held_out = np.flatnonzero(~needed)[: 2 * held_out_size(len(facts))]
    return np.delete(facts, held_out, axis=0), facts[held_out[::2]], facts[held_out[1::2]]
