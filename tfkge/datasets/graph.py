"""A knowledge graph: labels, and triples of ids in three splits."""

import functools
import hashlib
import json
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tfkge._support.errors import InputError, require
from tfkge.datasets.facts import SPLITS, Facts
from tfkge.datasets.index import GraphIndex
from tfkge.datasets.triples import NO_TRIPLES, Ids, distinct, is_among
from tfkge.datasets.vocabulary import Vocabulary

if TYPE_CHECKING:
    import tensorflow as tf

PROTOCOLS = ("full", "seen")
# A graph, its model's and an evaluation's have the same facts, and an index is large.
_INDEXES = weakref.WeakValueDictionary[tuple[object, ...], GraphIndex]()


class KnowledgeGraph:
    """Labels, and `facts` in three splits.

    Args:
        train, valid, test: Each an `[n, 3]` array of head, relation and tail ids. They are kept
            sorted and distinct. In place of all three, `train` may be the graph's `Facts`.
        notes: How the source was read, and what was left out.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        train: Ids | Facts,
        valid: Ids = NO_TRIPLES,
        test: Ids = NO_TRIPLES,
        name: str = "graph",
        notes: tuple[str, ...] = (),
    ) -> None:
        self.vocabulary = vocabulary
        self.name = name
        self.notes = notes
        if not isinstance(train, Facts):
            train = Facts.of(*map(self._checked, SPLITS, (train, valid, test), strict=True))
        self.facts = train.sorted()
        self.train, self.valid, self.test = (self.facts.of_split(s).triples for s in SPLITS)

    def _checked(self, split: str, given: Ids) -> Ids:
        triples = np.asarray(given)
        require(triples.shape[1:] == (3,), split, "of shape [n, 3]", triples.shape)
        require(triples.dtype.kind in "iu", split, "of integers", triples.dtype)
        limits = (self.num_entities, self.num_relations, self.num_entities)
        if (outside := ((triples < 0) | (triples >= limits)).any(axis=1)).any():
            row = triples[outside.argmax()].tolist()
            raise InputError(f"The {split} triple {row} has an id outside {self.vocabulary}.")
        return triples

    def __repr__(self) -> str:
        sizes = " / ".join(f"{len(self.split(split)):,}" for split in SPLITS)
        return (
            f"{self.name}: {self.num_entities:,} entities, {self.num_relations:,} relations, "
            f"{sizes} triples"
        )

    @property
    def num_entities(self) -> int:
        return len(self.vocabulary.entities)

    @property
    def num_relations(self) -> int:
        return len(self.vocabulary.relations)

    @functools.cached_property
    def triples(self) -> Ids:
        """The distinct triples of all splits."""
        return distinct(self.facts.triples)

    @functools.cached_property
    def index(self) -> GraphIndex:
        """Of all splits. It filters ranks."""
        return self._index_of(self.facts)

    @functools.cached_property
    def train_index(self) -> GraphIndex:
        """Of the training triples, which alone may serve as evidence."""
        if len(self.train) == len(self.facts):
            return self.index
        return self._index_of(self.facts.of_split("train"))

    def _index_of(self, facts: Facts) -> GraphIndex:
        sizes = (self.num_entities, self.num_relations)
        arrays = (facts.triples, facts.strengths(), self.vocabulary.kinds)
        given = (np.ascontiguousarray(x) for x in arrays if x is not None)
        key = (sizes, *((x.dtype, hashlib.sha256(x.data).digest()) for x in given))
        return _INDEXES.get(key) or _INDEXES.setdefault(
            key, GraphIndex(arrays[0], *sizes, *arrays[1:])
        )

    def right_types(self, relations: Ids) -> np.ndarray:
        """`[B, entities]`: those that answer each relation in train, or are of a kind that does."""
        index, (distinct, rows) = self.train_index, np.unique(relations, return_inverse=True)
        has_answered = index.counts[:, index.reciprocal(distinct)].T.toarray() > 0
        by_kind = index.answers_by_kind[distinct][:, index.kinds] > 0
        return np.where(index.kinds > 0, by_kind, has_answered)[rows]

    @functools.cached_property
    def seen(self) -> np.ndarray:
        """For each entity, whether a training triple has it."""
        return np.bincount(self.train[:, ::2].ravel(), minlength=self.num_entities) > 0

    @functools.cached_property
    def fingerprint(self) -> str:
        """A hash of the labels, the splits, the weights and the types."""
        sizes = [self.vocabulary.checksum, *(len(self.split(split)) for split in SPLITS)]
        digest = hashlib.sha256(str(sizes).encode())
        for split in SPLITS:
            digest.update(self.split(split).astype("<i4").tobytes())
        if self.facts.weight is not None:
            digest.update(self.facts.weight.astype("<f4").tobytes())
        if self.vocabulary.types:
            digest.update(self.vocabulary.kinds.astype("<i4").tobytes())
        return digest.hexdigest()[:16]

    def split(
        self,
        name: str,
        protocol: str = "full",
        sample: int | None = None,
        relations: Sequence[str] | None = None,
    ) -> Ids:
        """A split's triples, or at most `sample` of them, evenly spaced.

        Protocol `seen` drops those with an entity that is not in train. `relations` keeps only
        those of these labels.
        """
        require(name in SPLITS, "split", f"one of {SPLITS}", name)
        require(protocol in PROTOCOLS, "protocol", f"one of {PROTOCOLS}", protocol)
        triples = getattr(self, name)
        if relations:
            require(not isinstance(relations, str), "relations", "a list of labels", relations)
            triples = triples[
                np.isin(triples[:, 1], list(map(self.vocabulary.relation_id, relations)))
            ]
        if protocol == "seen":
            triples = triples[self.seen[triples[:, ::2]].all(axis=1)]
        if sample and sample < len(triples):
            return triples[np.arange(sample) * len(triples) // sample]
        return triples

    def with_facts(self, facts: Facts) -> KnowledgeGraph:
        """A graph of the same labels and name."""
        return KnowledgeGraph(self.vocabulary, facts, name=self.name, notes=self.notes)

    def unsplit(self) -> KnowledgeGraph:
        """The graph with every fact in train."""
        return self.with_facts(self.facts.unsplit())

    def facts_in(self, vocabulary: Vocabulary) -> Facts:
        """The facts whose labels another vocabulary has, in its ids."""
        triples = vocabulary.translate(self.facts.triples, self.vocabulary)
        return self.facts.replace(triples=triples)[(triples >= 0).all(axis=1)].sorted()

    def warnings(self) -> list[str]:
        """What a reader of this graph's metrics should know."""
        found = []
        for split in SPLITS[1:]:
            triples = self.split(split)
            if repeated := is_among(triples, self.train).sum():
                found.append(f"{repeated:,} {split} triples are also in train.")
            if unseen := len(triples) - len(self.split(split, "seen")):
                found.append(f"{unseen:,} {split} triples have an entity that is not in train.")
            if not len(triples):
                found.append(f"There are no {split} triples.")
        return found

    def batches(
        self,
        split: str,
        batch_size: int = 1000,
        *,
        protocol: str = "full",
        ranking: bool | None = None,
        sample: int | None = None,
        relations: Sequence[str] | None = None,
        seed: int = 0,
        epoch: tf.Variable | None = None,
    ) -> tf.data.Dataset:
        """Both directions of a split's triples, for `fit` or `evaluate`.

        Args:
            protocol: `full` ranks every triple against every entity. `seen` leaves out the entities
                that are not in train, and their triples.
            ranking: True adds the known answers that `evaluate` filters out; False shuffles, for
                `fit`. By default only `train` is shuffled.
            sample: Use at most this many triples, evenly spaced.
            relations: Use only the triples of these.
            seed: Fixes the order of every epoch.
            epoch: An int64 variable. If given, it and `seed` alone decide the order, so that a
                resumed run sees the batches of an unbroken one.
        """
        from tfkge.datasets import batches  # Reading a graph must not load TensorFlow.

        require(batch_size > 0, "batch_size", "positive", batch_size)
        triples = self.split(split, protocol, sample, relations)
        if not len(triples):
            raise InputError(f"{self.name} has no {split} triples under protocol `{protocol}`.")
        if split != "train" if ranking is None else ranking:
            excluded = np.flatnonzero(~self.seen if protocol == "seen" else [])
            return batches.for_ranking(triples, self.vocabulary, self.index, excluded, batch_size)
        facts = self.facts.of_split(split)
        strengths = facts.strengths()
        strengths = None if strengths is None else strengths[is_among(facts.triples, triples)]
        return batches.for_training(triples, strengths, self.vocabulary, batch_size, seed, epoch)

    def save(self, path: Path) -> None:
        """Writes a NumPy archive that `restore` reads in milliseconds."""
        labels = json.dumps([self.name, self.vocabulary.entities, self.vocabulary.relations])
        text = np.frombuffer(labels.encode(), np.uint8)
        np.savez(path, labels=text, train=self.train, valid=self.valid, test=self.test)

    @classmethod
    def restore(cls, path: Path) -> KnowledgeGraph:
        with np.load(path) as archive:
            name, entities, relations = json.loads(archive["labels"].tobytes())
            train, valid, test = (archive[split] for split in SPLITS)
        return cls(Vocabulary(entities, relations), train, valid, test, name)
