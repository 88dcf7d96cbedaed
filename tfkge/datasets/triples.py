"""Array functions on `[n, 3]` triples of ids: head, relation, tail."""

import numpy as np
import numpy.typing as npt

type Ids = npt.NDArray[np.integer]

NO_TRIPLES = np.zeros((0, 3), np.int32)


def keys(triples: Ids, sizes: tuple[int, int]) -> Ids:
    """One integer for each triple, in the same order. `sizes` counts entities and relations."""
    entities, relations = sizes
    combined = triples[:, 0].astype(np.int64) * relations + triples[:, 1].astype(np.int64)
    combined *= entities
    combined += triples[:, 2].astype(np.int64)
    return combined


def distinct(triples: Ids) -> Ids:
    """The distinct triples, sorted."""
    if not len(triples):
        return NO_TRIPLES
    entities, relations = int(triples[:, ::2].max()) + 1, int(triples[:, 1].max()) + 1
    ordered = np.sort(keys(triples, (entities, relations)))
    ordered = ordered[np.diff(ordered, prepend=-1) != 0]
    columns = np.unravel_index(ordered, (entities, relations, entities))
    return np.stack(columns, axis=1, dtype=np.int32)


def distinct_queries(triples: Ids) -> int:
    """How many different tail queries and head queries the triples answer."""
    return sum(len(distinct(triples * side)) for side in np.array([[1, 1, 0], [0, 1, 1]]))


def with_reciprocals(triples: Ids, num_relations: int) -> Ids:
    """The triples, and then `(t, r + num_relations, h)` for each `(h, r, t)`."""
    return np.concatenate([triples, triples[:, ::-1] + np.array([0, num_relations, 0], np.int32)])


def without_reciprocals(triples: Ids, num_relations: int) -> Ids:
    """Each `(t, r + num_relations, h)` as `(h, r, t)`."""
    turned = triples[:, ::-1] - np.array([0, num_relations, 0], np.int32)
    return np.where(triples[:, 1:2] < num_relations, triples, turned)


def fair_sample(triples: Ids, size: int, random: np.random.Generator) -> tuple[Ids, np.ndarray]:
    """The sorted rows of a sample of `size` to twice that, and each relation's share that it has.

    A relation gets its proportion of `size`, or an equal part if that is more.
    """
    relations = triples[:, 1]
    counts = np.bincount(relations)
    parts = np.maximum(counts / len(triples), 1 / np.count_nonzero(counts))
    taken = np.minimum(counts, np.ceil(size * parts))
    order = np.lexsort((random.random(len(triples)), relations))
    places = np.argsort(order) - (np.cumsum(counts) - counts)[relations]
    return np.flatnonzero(places < taken[relations]), np.where(counts, taken / counts.clip(1), 1)


def is_among(triples: Ids, collection: Ids) -> np.ndarray:
    """For each of `triples`, whether `collection` has it."""
    both = np.concatenate([triples, collection])
    sizes = (int(both[:, ::2].max(initial=0)) + 1, int(both[:, 1].max(initial=0)) + 1)
    ordered, wanted = np.sort(keys(collection, sizes)), keys(triples, sizes)
    return np.searchsorted(ordered, wanted, "right") > np.searchsorted(ordered, wanted)
