"""Sums for the few entities that each query of a batch reaches, in compiled loops."""

import numpy as np

from tfkge.datasets.triples import Ids
from tfkge.reasoning.feature import NOBODY
from tfkge.reasoning.groups import kernel, step_kernel

_LAST_ID = 2**31 - 1


@kernel
def new_tally(queries: int, most: int, width: int) -> tuple[Ids, Ids, np.ndarray]:
    """The offsets, entities and values of a `Reach`.

    A query reaches at most `most` entities. Memory that is not written to costs nothing.
    """
    offsets, entities = np.zeros(queries + 1, np.int32), np.empty(queries * most, np.int32)
    return offsets, entities, np.empty((queries * most, width), np.float32)


@step_kernel
def row_of(
    offsets: Ids, entities: Ids, values: np.ndarray, rows: Ids, query: int, entity: int
) -> int:
    """The entity's row, which starts at zero. `offsets[query + 1]` is where the next one goes.

    `rows` has each entity's latest row, plus 1.
    """
    row = rows[entity] - 1
    if row < offsets[query]:
        row = offsets[query + 1]
        offsets[query + 1] = rows[entity] = row + 1
        entities[row] = entity
        for column in range(values.shape[1]):
            values[row, column] = 0
    return row


def strongest(entities: Ids, strengths: np.ndarray, count: int) -> Ids:
    """Of each `[B, C]` row, up to `count` entities of a positive strength, the strongest first."""
    # Positive floats have the order of their bits. NumPy sorts plain integers in vector registers.
    keys = strengths.view(np.int32).astype(np.int64) << 32 | _LAST_ID - entities
    if keys.shape[1] > count:
        keys.partition(-count, axis=1)
    keys = np.sort(keys[:, -count:], axis=1)[:, ::-1]
    return np.where(keys > _LAST_ID, _LAST_ID - (keys & _LAST_ID), NOBODY)
