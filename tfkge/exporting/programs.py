"""The TensorFlow programs that are exported: from labels to the labels of the best answers.

A query gives `head` or `tail`, and "" for the other. Its `entities` and `scores` are best first.
Places for which there is no answer have "" and `NO_SCORE`; so have all, if the query is not
`known`.
"""

from typing import Any

import numpy as np
import tensorflow as tf

from tfkge.datasets.triples import distinct, with_reciprocals
from tfkge.datasets.vocabulary import ROLES
from tfkge.layers.scorer import Prepared
from tfkge.layers.tails import SharedTails
from tfkge.models import LinkPredictor
from tfkge.ops.basics import TINY, Tensor

NO_SCORE = float(np.finfo(np.float32).min)


class _Program(tf.Module):
    batch_size: int | None

    def __init__(self, model: LinkPredictor, leave_out_known: bool) -> None:
        super().__init__()
        vocabulary, scorer = model.vocabulary, model.scorer
        # Hidden from tracking, which would save its layers' code too.
        self._scorer = lambda: scorer
        self._weights = [weight.value for weight in scorer.variables]
        self._entities = tf.constant([*vocabulary.entities, ""])
        self._relations = tf.constant([*vocabulary.relations, ""])
        self._facts = None
        if leave_out_known:
            facts = np.concatenate([model.trained_on, model.held_out])
            facts = distinct(with_reciprocals(facts, scorer.num_relations))
            starts = np.searchsorted(facts[:, 0], np.arange(scorer.num_entities + 1))
            self._facts = [tf.constant(x, tf.int32) for x in (starts, facts[:, 1], facts[:, 2])]

    def signature(self) -> Any:
        labels = (tf.TensorSpec([self.batch_size], tf.string, role) for role in ROLES)
        function = tf.function(self._top_k, autograph=False)
        return function.get_concrete_function(*labels, tf.TensorSpec([], tf.int32, "k"))

    def _top_k(self, head: Tensor, relation: Tensor, tail: Tensor, k: Tensor) -> dict[str, Tensor]:
        scorer = self._scorer()
        asks_head = tf.equal(head, "")
        heads, tails, relations = self._ids(head, tail, relation)
        entities = tf.where(asks_head, tails, heads)
        known = (entities < scorer.num_entities) & (relations < scorer.num_relations)
        known &= tf.not_equal(asks_head, tf.equal(tail, ""))
        entities, relations = (tf.where(known, ids, 0) for ids in (entities, relations))
        relations += tf.where(asks_head, scorer.num_relations, 0)

        scores = self._scores(entities, relations)
        if self._facts:
            scores = tf.where(self._is_fact(entities, relations), NO_SCORE, scores)
        scores, best = tf.math.top_k(scores, tf.clip_by_value(k, 1, scorer.num_entities))
        scores = tf.where(known[:, None], scores, NO_SCORE)
        best = tf.where(scores > NO_SCORE, best, scorer.num_entities)
        return {"entities": tf.gather(self._entities, best), "scores": scores, "known": known}

    def _ids(self, head: Tensor, tail: Tensor, relation: Tensor) -> list[Tensor]:
        """An unknown label gets the id after the last."""
        raise NotImplementedError

    def _scores(self, entities: Tensor, relations: Tensor) -> Tensor:
        raise NotImplementedError

    def _is_fact(self, entities: Tensor, relations: Tensor) -> Tensor:
        assert self._facts
        starts, all_relations, all_answers = self._facts

        def one(query: tuple[Tensor, Tensor]) -> Tensor:
            span = slice(starts[query[0]], starts[query[0] + 1])
            matches = tf.cast(all_relations[span] == query[1], tf.float32)
            return tf.scatter_nd(all_answers[span][:, None], matches, [len(starts) - 1]) > 0

        if self.batch_size == 1:
            return one((entities[0], relations[0]))[None]
        return tf.map_fn(one, (entities, relations), fn_output_signature=tf.bool)


class ServerProgram(_Program):
    batch_size = None

    def __init__(self, model: LinkPredictor, leave_out_known: bool) -> None:
        super().__init__(model, leave_out_known)
        self._table = tf.Variable(model.scorer.table(), trainable=False)
        self._look_ups = [
            tf.lookup.StaticHashTable(
                tf.lookup.KeyValueTensorInitializer(labels[:-1], tf.range(len(labels) - 1)),
                len(labels) - 1,
            )
            for labels in (self._entities, self._relations)
        ]

    def _ids(self, head: Tensor, tail: Tensor, relation: Tensor) -> list[Tensor]:
        entities, relations = self._look_ups
        return [entities[head], entities[tail], relations[relation]]

    def _scores(self, entities: Tensor, relations: Tensor) -> Tensor:
        scorer = self._scorer()
        tails = scorer.view(None, self._table.read_value())
        return scorer.score(scorer.prepare(entities, relations), tails)


class DeviceProgram(_Program):
    batch_size = 1

    def __init__(self, model: LinkPredictor, leave_out_known: bool, int8: bool) -> None:
        super().__init__(model, leave_out_known)
        scorer = model.scorer
        self._tables = [
            None if weight is None else _Stored(weight.numpy(), int8)
            for weight in (scorer.entity, scorer.head_bias, scorer.tail_bias)
        ]

    def _ids(self, head: Tensor, tail: Tensor, relation: Tensor) -> list[Tensor]:
        # A hash table would store every label twice. The "" after the last catches the unknown.
        def position(label: Tensor, labels: Tensor) -> Tensor:
            matches = tf.pad(
                tf.cast(labels == label, tf.float32)[:-1], [[0, 1]], constant_values=0.5
            )
            return tf.argmax(matches[None], axis=1, output_type=tf.int32)

        entities = (position(label, self._entities) for label in (head, tail))
        return [*entities, position(relation, self._relations)]

    def _scores(self, entities: Tensor, relations: Tensor) -> Tensor:
        scorer, (table, head_bias, tail_bias) = self._scorer(), self._tables
        assert table
        heads = table.rows(entities)
        bias = head_bias and head_bias.rows(entities)[:, None]
        prepared = Prepared(scorer.query(heads, relations), bias, heads, entities)
        biases = tail_bias and tail_bias.rows()[None]
        every = tf.range(scorer.num_entities)[None]
        tails = SharedTails(scorer.tail_features(table.rows()), biases, every)
        return scorer.score(prepared, tails)


class _Stored:
    """A table with a row for each entity: as it is, or in bytes with a scale for each column."""

    def __init__(self, values: np.ndarray, int8: bool) -> None:
        self._step = np.maximum(np.abs(values).max(axis=0) / 127, TINY)
        self._numbers = tf.constant(np.rint(values / self._step).astype("i1") if int8 else values)

    def rows(self, ids: Tensor = None) -> Tensor:
        numbers = self._numbers if ids is None else tf.gather(self._numbers, ids)
        if numbers.dtype == tf.float32:
            return numbers
        return tf.cast(numbers, tf.float32) * self._step
