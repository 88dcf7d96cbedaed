"""The top K of so many entities that no cache holds a row of their scores."""

from collections.abc import Callable

import numpy as np

from tfkge.datasets.triples import Ids
from tfkge.ranking.ranker import Best

_BLOCK_ENTITIES = 4096


def streamed_top_k(
    scores_of: Callable[[Ids], np.ndarray], shape: tuple[int, int], k: int, excluded: Ids
) -> Best:
    """Of each block of entities, only the scores above a row's present K-th best are looked at.

    Args:
        scores_of: From `[C]` entities to their `[B, C]` scores.
        shape: `B`, and the number of entities.
        excluded: Each is a row times the number of entities, plus an entity.
    """
    count, entities = shape
    best = Best(np.zeros((count, k), np.int32), np.full((count, k), -np.inf, np.float32))
    # Each block is a sample of all ids, since neighbouring ones may score alike.
    blocks, found = -(-entities // _BLOCK_ENTITIES), []
    for block in range(blocks):
        ids = block + blocks * np.arange(_BLOCK_ENTITIES)
        scores = scores_of(np.minimum(ids, entities - 1))
        places = np.flatnonzero(scores > best.scores[:, -1:])
        rows, columns = np.divmod(places, _BLOCK_ENTITIES)
        found.append((rows, ids[columns], scores.ravel()[places]))
        if block & (block + 1) == 0 or block + 1 == blocks:  # About K new ones for each row.
            rows, ids, scores = map(np.concatenate, zip(*found, strict=True))
            is_rival = (ids < entities) & ~np.isin(rows * entities + ids, excluded)
            best, found = _merged(best, rows[is_rival], ids[is_rival], scores[is_rival]), []
    return best


def _merged(best: Best, rows: Ids, entities: Ids, scores: np.ndarray) -> Best:
    count, k = best.scores.shape
    rows = np.append(np.repeat(np.arange(count), k), rows)
    entities, scores = np.append(best.entities, entities), np.append(best.scores, scores)
    bits = scores.view(np.int32)  # Floats have the order of these, once the negative are flipped.
    order = np.argsort((rows << 32) - (bits ^ (bits >> 31 & 0x7FFFFFFF)))
    chosen = order[np.searchsorted(rows[order], np.arange(count))[:, None] + np.arange(k)]
    return Best(entities[chosen].astype(np.int32), scores[chosen])
