"""Folds: disjoint slices of the facts, each hidden in turn for the re-ranker to find again."""

import numpy as np

from tfkge.datasets.triples import Ids

#: The fold of a fact that is never hidden.
NEVER = -1


def assign_folds(
    triples: Ids, share: float, held_back: str = "any", together: float = 0.0, seed: int = 0
) -> Ids:
    """The fold of each of `[n, 3]` triples, counted from 0 with none empty, or `NEVER`.

    Args:
        share: A fold's share of the facts. A small one leaves a graph much like the whole.
        held_back: `only` hides just the facts that are the only link of their two entities.
        together: The share of the linked pairs whose facts all go to one fold. The others' facts
            are hidden singly, which teaches that a fact's missing mirror is likely.
    """
    random = np.random.default_rng(seed)
    ends = np.sort(triples[:, ::2], axis=1).astype(np.int64)
    _, pairs, links = np.unique(
        ends[:, 0] << 32 | ends[:, 1], return_inverse=True, return_counts=True
    )
    is_joined = random.random(len(links)) < together
    lots = np.where(is_joined[pairs], random.random(len(links))[pairs], random.random(len(pairs)))
    is_hidden = links[pairs] == 1 if held_back == "only" else np.ones(len(pairs), bool)
    _, turns, ties = np.unique(lots[is_hidden], return_inverse=True, return_counts=True)
    places = (np.cumsum(ties) - ties)[turns]
    folds = np.full(len(triples), NEVER)
    size = max(int(np.ceil(share * len(triples))), 1)
    folds[is_hidden] = np.unique(places // size, return_inverse=True)[1]
    return folds
