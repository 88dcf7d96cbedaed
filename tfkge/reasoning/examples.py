"""The queries that the re-ranker learns from and is validated on, with their evidence."""

import functools
import io
import itertools
import tempfile
import threading
from collections.abc import Callable, Sequence
from typing import IO

import numpy as np
import tensorflow as tf

from tfkge._support.machine import side_by_side
from tfkge.datasets.batches import with_options
from tfkge.datasets.index import GraphIndex
from tfkge.datasets.triples import Ids, with_reciprocals
from tfkge.ops.basics import Batch, Tensor
from tfkge.reasoning.candidates import thinned
from tfkge.reasoning.embeddings import QUERIES_PER_CALL
from tfkge.reasoning.evidence import Cases, Evidence, chunks

_Table = dict[str, np.ndarray]


class Examples:
    """A record for each row of some tables.

    Args:
        on_disk: Keep them in a temporary file, which leaves the memory to a large graph.
    """

    def __init__(self, on_disk: bool = False) -> None:
        self._file: IO[bytes] = tempfile.TemporaryFile() if on_disk else io.BytesIO()  # noqa: SIM115
        self._record, self._sizes = np.dtype([]), list[int]()
        self._reading = threading.Lock()

    def __len__(self) -> int:
        return sum(self._sizes)

    def clear(self) -> None:
        """Frees the records. TensorFlow keeps hold of whatever a pipeline has called."""
        self._file.close()

    def add(self, table: _Table) -> None:
        self._record = np.dtype([(name, x.dtype, x.shape[1:]) for name, x in table.items()])
        self._sizes.append(len(table["heads"]))
        self._file.seek(0, io.SEEK_END)
        for rows in chunks(self._sizes[-1], QUERIES_PER_CALL):
            records = np.rec.fromarrays([x[rows] for x in table.values()], self._record)
            self._file.write(records.tobytes())

    def _read(self, rows: Ids) -> np.ndarray:
        size, found = self._record.itemsize, bytearray()
        with self._reading:
            for row in rows.tolist():
                self._file.seek(row * size)
                found += self._file.read(size)
        return np.frombuffer(found, self._record)

    def add_held_out(self, evidence: Evidence, triples: Ids, known: GraphIndex) -> None:
        """Adds both directions of each triple, to be ranked against what is not `known`."""
        asked = np.unique(with_reciprocals(triples, known.num_relations), axis=0)

        def chunk(rows: slice, cases: Cases) -> _Table:
            heads, relations, tails = asked[rows].T[..., None]
            is_rival = cases.is_open & ~known.contains(heads, relations, cases.candidates)
            is_answer = cases.is_open & (cases.candidates == tails)
            table = _table(cases, is_answer, np.ones(len(heads)))
            return table | {"is_rival": is_rival.view(np.uint8)}

        for table in evidence.map(chunk, asked[:, :2]):
            self.add(table)

    def sample_of_columns(self, queries: int = 2000) -> np.ndarray:
        """`[n, F]`, of open candidates."""
        gap = len(self) // queries + 1
        ends = itertools.pairwise(itertools.accumulate(self._sizes, initial=0))
        sample = self._read(np.concatenate([np.arange(*x, gap) for x in ends]))
        return sample["columns"][sample["is_open"] > 0]

    def batches(
        self, size: int, seed: int = 0, epoch: tf.Variable | None = None
    ) -> tf.data.Dataset:
        """In an order that `seed` and `epoch` decide. Rows of no weight fill the last batch."""
        count, fields = len(self), {name: self._record[name] for name in self._record.names or ()}
        order: Callable[[int], Ids] = functools.lru_cache(1)(
            lambda number: np.random.default_rng([seed, number]).permutation(count)
        )

        def gathered(step: int, number: int) -> list[np.ndarray]:
            spots = np.arange(step * size, (step + 1) * size)
            records = self._read(order(int(number))[spots % count])
            records["weights"] *= spots < count
            return [records[name].copy() for name in fields]

        def batch(step: Tensor) -> Batch:
            number = tf.constant(0, tf.int64) if epoch is None else epoch.read_value()
            kinds = [tf.as_dtype(x.base) for x in fields.values()]
            tensors = tf.numpy_function(gathered, [step, number], kinds)
            pairs = zip(fields.items(), tensors, strict=True)
            return {name: tf.ensure_shape(y, (size, *x.shape)) for (name, x), y in pairs}

        return with_options(tf.data.Dataset.range(-(-count // size)).map(batch))


def hidden_examples(
    evidence: Evidence, answers: GraphIndex, queries: Ids, missed_share: float, seed: Sequence[int]
) -> _Table:
    """A row for each query, whose `answers` are facts that the evidence lacks.

    Args:
        missed_share: Queries whose candidates have no answer teach little. This share of them is
            kept, with as much more weight.
    """
    selection = evidence.plan.selection
    kept = selection.sized(answers.num_entities, 1)

    def chunk(rows: slice) -> _Table:
        heads, relations = queries[rows].T
        random = np.random.default_rng([*seed, rows.start])
        log_sizes = np.empty((len(heads), kept.num_candidates), np.float16)

        def thin(part: slice, deep: Ids) -> Ids:
            is_answer = answers.contains(heads[part, None], relations[part, None], deep)
            candidates, log_sizes[part] = thinned(deep, is_answer, kept, random)
            return candidates

        cases = evidence.cases(heads, relations, selection.factor, thin)
        is_answer = answers.contains(heads[:, None], relations[:, None], cases.candidates)
        is_answer &= cases.is_open
        found = is_answer.sum(axis=1) / answers.spans(heads, relations)[1]
        table = _table(cases, is_answer, np.where(found > 0, 1, 1 / missed_share))
        table |= {"log_sizes": log_sizes, "share_found": found.astype(np.float32)}
        is_kept = (found > 0) | (random.random(len(heads)) < missed_share)
        return {name: x[is_kept] for name, x in table.items()}

    parts = side_by_side(chunk, chunks(len(queries), QUERIES_PER_CALL))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _table(cases: Cases, is_answer: np.ndarray, weights: np.ndarray) -> _Table:
    return {
        "heads": cases.candidates[:, 0].copy(),
        "relations": cases.relations,
        "columns": cases.columns,
        "is_open": cases.is_open.view(np.uint8),  # Under a strategy, Keras cannot take booleans.
        "edges": cases.edges,
        "is_answer": is_answer.view(np.uint8),
        "weights": weights.astype(np.float32),
    }
