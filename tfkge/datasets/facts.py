"""Triples with all that is known about each."""

import dataclasses
import hashlib
from collections.abc import Sequence
from typing import Self

import numpy as np

from tfkge.datasets.triples import NO_TRIPLES, Ids, keys

SPLITS = ("train", "valid", "test")
TRAIN, VALID, TEST = range(3)


@dataclasses.dataclass(frozen=True, eq=False)
class Facts:
    """A table with a row for each fact. A new column is a new field here, and nothing else.

    Args:
        triples: `[n, 3]` ids of head, relation and tail.
        split: Each fact's place in `SPLITS`.
        borrowed: Whether tfkge held the fact out, only to measure a model that then learns it.
        weight: Optional: how far the fact is trusted.
        time: Optional: when it became known.
    """

    triples: Ids
    split: Ids
    borrowed: np.ndarray
    weight: np.ndarray | None = None
    time: np.ndarray | None = None

    @classmethod
    def of(cls, train: Ids = NO_TRIPLES, valid: Ids = NO_TRIPLES, test: Ids = NO_TRIPLES) -> Self:
        splits = (train, valid, test)
        split = np.repeat(np.arange(3, dtype=np.int8), list(map(len, splits)))
        triples = np.concatenate([np.reshape(x, (-1, 3)) for x in splits]).astype(np.int32)
        return cls(triples, split, np.zeros(len(split), bool))

    @classmethod
    def joined(cls, parts: Sequence[Facts]) -> Self:
        """The rows of all parts. One that lacks an optional column gets the others' median."""
        joined = {}
        for name in {name for part in parts for name in part.columns()}:
            columns = [getattr(part, name) for part in parts]
            if any(column is None for column in columns):
                usual = np.median(np.concatenate([x for x in columns if x is not None]))
                columns = [
                    np.full(len(part), usual) if column is None else column
                    for part, column in zip(parts, columns, strict=True)
                ]
            joined[name] = np.concatenate(columns)
        return cls(**joined)

    def __len__(self) -> int:
        return len(self.triples)

    def __getitem__(self, rows: np.ndarray | np.bool_ | slice) -> Self:
        return type(self)(**{name: column[rows] for name, column in self.columns().items()})

    def columns(self) -> dict[str, np.ndarray]:
        columns = ((field.name, getattr(self, field.name)) for field in dataclasses.fields(self))
        return {name: column for name, column in columns if column is not None}

    def replace(self, **columns: np.ndarray | None) -> Self:
        return dataclasses.replace(self, **columns)  # type: ignore[arg-type]

    def strengths(self) -> np.ndarray | None:
        """The weights, from 0 to 1. Those that go below 0 or over 1 count by their order."""
        if self.weight is None or not len(self):
            return None
        if self.weight.min() >= 0 and 0 < self.weight.max() <= 1:
            return self.weight.astype(np.float32)
        ordered = np.sort(self.weight)
        places = sum(np.searchsorted(ordered, self.weight, side) for side in ("left", "right"))
        return np.asarray(places / (2 * len(self)), np.float32)

    def sorted(self) -> Self:
        """In the order of splits and then of ids, with each triple at most once in a split."""
        if not len(self):
            return self
        sizes = (int(self.triples[:, ::2].max()) + 1, int(self.triples[:, 1].max()) + 1)
        order = keys(self.triples, sizes) + self.split.astype(np.int64) * sizes[0] ** 2 * sizes[1]
        if (np.diff(order) > 0).all():
            return self
        return self[np.unique(order, return_index=True)[1]]

    def of_split(self, name: str) -> Self:
        """Of `sorted` facts, one split's, without a copy."""
        code = SPLITS.index(name)
        return self[slice(*np.searchsorted(self.split, np.array([code, code + 1], np.int8)))]

    def moved(self, rows: np.ndarray, split: int) -> Self:
        """With the `rows` of a mask in another split."""
        splits = np.where(rows, np.int8(split), self.split)
        return self.replace(split=splits, borrowed=self.borrowed & ~rows).sorted()

    def returned(self) -> Self:
        """With the borrowed facts back in train."""
        return self.moved(self.borrowed, TRAIN)

    def unsplit(self) -> Self:
        return self.moved(self.split != TRAIN, TRAIN)

    def train_hash(self) -> str:
        """Of `sorted` facts, tells whether others have the same training triples."""
        triples = self.of_split("train").triples.astype("<i4", order="C")
        return hashlib.sha256(triples.tobytes()).hexdigest()[:16]
