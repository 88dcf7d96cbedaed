"""How likely a query is to lack an answer, judged by how many it has."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tfkge.datasets.index import GraphIndex
from tfkge.datasets.triples import Ids
from tfkge.reasoning.groups import Groups, find_group, groups_of, once_per_index, step_kernel

_PRIOR_QUERIES = 3


class Priors(NamedTuple):
    """Robbins's estimate, `(k + 1) n(k + 1) / n(k)`, where `n(k)` queries have `k` answers.

    It is in proportion to the answers that a query lacks, if facts go missing at random. So a
    noun without a hypernym gets a hundred times as much as one that has it.
    """

    by_group: np.ndarray
    #: For each relation, the estimate for a query with no answer.
    unanswered: np.ndarray
    #: For each entity, bit `r % 64` of each relation `r` that it has. Most searches end here.
    marks: Ids


@once_per_index
def priors_of(index: GraphIndex) -> Priors:
    groups = groups_of(index)
    sizes, width = np.diff(groups.starts), 2 * index.num_relations
    keys = groups.relations.astype(np.int64) << 32 | sizes
    kinds, counts = np.unique(np.append(keys, 2**62), return_counts=True)

    def count(wanted: Ids) -> Ids:
        places = np.searchsorted(kinds, wanted)
        return np.where(kinds[places] == wanted, counts[places], 0)

    by_group = (sizes + 1) * (count(keys + 1) + _PRIOR_QUERIES) / (count(keys) + _PRIOR_QUERIES)
    without = len(groups.firsts) - 1 - np.bincount(groups.relations, minlength=width)
    unanswered = (count(np.arange(width) << 32 | 1) + 1) / (without + _PRIOR_QUERIES)
    marks = np.zeros(len(groups.firsts) - 1, np.int64)
    owners = np.repeat(np.arange(len(marks)), np.diff(groups.firsts))
    np.bitwise_or.at(marks, owners, 1 << (groups.relations.astype(np.int64) & 63))
    return Priors(by_group.astype(np.float32), unanswered.astype(np.float32), marks)


@once_per_index
def raised_priors_of(index: GraphIndex) -> Callable[[float], Priors]:
    """From a power, to the priors raised to it."""
    by_group, unanswered, marks = priors_of(index)
    return functools.cache(lambda power: Priors(by_group**power, unanswered**power, marks))


@step_kernel
def prior(groups: Groups, priors: Priors, entity: int, relation: int) -> float:
    if not (priors.marks[entity] >> (relation & 63)) & 1:
        return priors.unanswered[relation]
    group = find_group(groups.firsts, groups.relations, entity, relation)
    return priors.by_group[group] if group >= 0 else priors.unanswered[relation]
