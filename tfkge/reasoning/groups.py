"""The graph's index as compiled loops read it, and the tools that bound those loops' work."""

import functools
import threading
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
import numpy.typing as npt

from tfkge.datasets.index import GraphIndex
from tfkge.datasets.triples import Ids

_Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
_compiler: Any = numba.njit
#: Compiles a function once per installation. It runs side by side in threads.
kernel: _Decorator = _compiler(cache=True, nogil=True, error_model="numpy")
#: For a function that inner loops call. Counting its arrays' references would take five times as
#: long as their work, so it does not, and may not allocate.
step_kernel: _Decorator = _compiler(cache=True, forceinline=True, error_model="numpy", _nrt=False)

_BINS = 256
_THREAD = threading.local()


class Groups(NamedTuple):
    """A group is the known answers of one query. All the members of a group share a fact."""

    #: Entity `e` asks the queries of the groups from `firsts[e]` to `firsts[e + 1]`.
    firsts: Ids
    relations: Ids
    #: Group `g` is the edges from `starts[g]` to `starts[g + 1]`.
    starts: Ids
    tails: Ids
    #: For each edge, the group of its reciprocal: all that have the same relation and tail.
    sharers: Ids


def once_per_index[Made](make: Callable[[GraphIndex], Made]) -> Callable[[GraphIndex], Made]:
    """Keeps a function's result for as long as the index lives."""
    made: weakref.WeakKeyDictionary[GraphIndex, Made] = weakref.WeakKeyDictionary()
    lock = threading.Lock()

    @functools.wraps(make)
    def kept(index: GraphIndex) -> Made:
        with lock:
            if index not in made:
                made[index] = make(index)
            return made[index]

    return kept


def blanks(rows: int, size: int) -> Ids:
    """`[rows, size]` zeros that a loop may mark, and must leave as zeros.

    A thread keeps them, or each batch of queries would take time in proportion to the graph.
    """
    if len(getattr(_THREAD, "zeros", ())) < rows * size:
        _THREAD.zeros = np.zeros(rows * size, np.int32)
    return _THREAD.zeros[: rows * size].reshape(rows, size)


@step_kernel
def erase(marks: Ids, places: Ids) -> None:
    for place in places:
        marks[place] = 0


@once_per_index
def groups_of(index: GraphIndex) -> Groups:
    width = 2 * index.num_relations
    queries = index.heads.astype(np.int64) * width + index.relations
    starts = np.flatnonzero(np.diff(queries, prepend=-1))
    # In the order of their tails and relations, the edges meet their reciprocals' groups in turn.
    reverse = index.tails.astype(np.int64) * width + index.reciprocal(index.relations)
    sharers = np.empty(len(queries), np.int32)
    sharers[np.argsort(reverse)] = np.cumsum(np.diff(queries, prepend=-1) != 0, dtype=np.int32) - 1
    arrays = (
        np.searchsorted(starts, index.starts),
        index.relations[starts],
        np.append(starts, len(queries)),
    )
    firsts, relations, bounds = map(compact, arrays)
    return Groups(firsts, relations, bounds, index.tails, sharers)


@step_kernel
def find_group(firsts: Ids, relations: Ids, entity: int, relation: int) -> int:
    """The group that answers a query, or -1."""
    low, high = firsts[entity], firsts[entity + 1]
    while low < high:
        middle = (low + high) // 2
        if relations[middle] < relation:
            low = middle + 1
        else:
            high = middle
    return low if low < firsts[entity + 1] and relations[low] == relation else -1


def groups_answering(groups: Groups, entities: Ids, relations: Ids) -> Ids:
    """The groups of `[B, K]` entities, each for its row's relation, or -1."""
    return _groups_answering(groups, compact(entities), compact(relations))


def compact(ids: npt.ArrayLike) -> Ids:
    """Ids of the one type and layout for which the loops are compiled."""
    return np.array(ids, np.int32, order="C")


@kernel
def _groups_answering(groups: Groups, entities: Ids, relations: Ids) -> Ids:
    found = np.empty(entities.shape, np.int32)
    for row, relation in enumerate(relations):
        for place, entity in enumerate(entities[row]):
            found[row, place] = find_group(groups.firsts, groups.relations, entity, relation)
    return found


@kernel
def affordable(worth: np.ndarray, costs: Ids, budget: int) -> Ids:
    """The positions, in order, of about the worthiest items whose costs fit the budget.

    Worth is float32, and positive. A histogram of its leading bits takes the place of a sort.
    """
    bits = worth.view(np.int32)
    bins = np.empty(len(costs), np.int32)
    spent = np.zeros(_BINS, np.int64)
    for i in range(len(costs)):
        bins[i] = min(max((135 << 2) - (bits[i] >> 21), 0), _BINS - 1)  # From 256, by quarters.
        spent[bins[i]] += costs[i] if costs[i] <= budget else 0
    last, left = 0, budget
    while last < _BINS and spent[last] <= left:
        left -= int(spent[last])
        last += 1
    chosen, count = np.empty(len(costs), np.int32), 0
    for i in range(len(costs)):
        if (bins[i] < last and costs[i] <= budget) or (bins[i] == last and costs[i] <= left):
            left -= costs[i] if bins[i] == last else 0
            chosen[count] = i
            count += 1
    return chosen[:count]


@step_kernel
def stride(size: int, most: int) -> int:
    """The step that takes an even sample of at most `most` of `size` items."""
    return max((size + most - 1) // most, 1)
