"""The labels of a graph's entities and relations."""

import collections
import dataclasses
import functools
import hashlib
import itertools
import json
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from tfkge._support.errors import InputError
from tfkge.datasets.triples import Ids

ROLES = ("head", "relation", "tail")
Labels = tuple[str, str, str]
#: The labels of the relation that gives an entity its type.
RDF_TYPE = ("http://www.w3.org/1999/02/22-rdf-syntax-ns#type", "rdf:type")
_NEAR_MATCHES = 3


def composed(label: str) -> str:
    """The one form (NFC) of all the ways in which Unicode can spell a label."""
    return unicodedata.normalize("NFC", label)


class _IdsByLabel(dict[str, int]):
    """Finds a label in any Unicode form. An exact match wins, as a vocabulary may hold two."""

    @functools.cached_property
    def _by_composed(self) -> dict[str, int]:
        return {composed(label): i for label, i in self.items() if composed(label) != label}

    def get(self, label: Any, default: Any = None) -> Any:
        found = super().get(label)
        if found is None and isinstance(label, str):
            found = super().get(composed(label), self._by_composed.get(composed(label)))
        return default if found is None else found

    def __contains__(self, label: object) -> bool:
        return self.get(label) is not None

    def __missing__(self, label: str) -> int:
        if (found := self.get(label)) is None:
            raise KeyError(label)
        return found


@dataclasses.dataclass(frozen=True, repr=False)
class Vocabulary:
    """Labels in the order of their ids.

    Args:
        types, names: Optional, by an entity's label. They are saved with the facts, and two
            vocabularies are equal without them.
    """

    entities: Sequence[str]
    relations: Sequence[str]
    types: Mapping[str, Sequence[str]] = dataclasses.field(default_factory=dict, compare=False)
    names: Mapping[str, str] = dataclasses.field(default_factory=dict, compare=False)

    def __post_init__(self) -> None:
        for kind in ("entities", "relations"):
            labels = tuple(getattr(self, kind))
            if len(set(labels)) < len(labels):
                raise InputError(f"The vocabulary's {kind} have a repeated label.")
            object.__setattr__(self, kind, labels)

    def __repr__(self) -> str:
        return f"Vocabulary({len(self.entities)} entities, {len(self.relations)} relations)"

    @functools.cached_property
    def entity_ids(self) -> dict[str, int]:
        return _IdsByLabel(zip(self.entities, itertools.count()))

    @functools.cached_property
    def relation_ids(self) -> dict[str, int]:
        return _IdsByLabel(zip(self.relations, itertools.count()))

    @functools.cached_property
    def checksum(self) -> int:
        """A 56-bit hash of the labels and their order."""
        text = json.dumps([self.entities, self.relations])
        return int.from_bytes(hashlib.sha256(text.encode()).digest()[:7])

    @functools.cached_property
    def kinds(self) -> Ids:
        """For each entity, a number from 1 for its commonest type, or 0 if it has none."""
        if not self.types:
            return np.zeros(len(self.entities), np.int32)
        own = [self.types.get(label, ()) for label in self.entities]
        counts = collections.Counter(itertools.chain.from_iterable(own))
        numbers = {
            name: i for i, name in enumerate(sorted(counts, key=lambda x: (-counts[x], x)), 1)
        }
        return np.array([min(map(numbers.__getitem__, x), default=0) for x in own], np.int32)

    def of_type(self, name: str) -> Ids:
        """The ids of the entities that have this type."""
        if not self.types:
            raise InputError("The graph has no types. Pass --types, with a table of nodes.")
        ids = [i for i, label in enumerate(self.entities) if name in self.types.get(label, ())]
        if not ids:
            raise not_found(name, "type", set(itertools.chain.from_iterable(self.types.values())))
        return np.array(ids, np.int32)

    def described_by(self, *others: Vocabulary) -> Vocabulary:
        """The same labels, with the others' types and names too. The last one's prevail."""
        if not any(other.types or other.names for other in others if other is not self):
            return self
        types = {label: x for one in (self, *others) for label, x in one.types.items()}
        names = {label: x for one in (self, *others) for label, x in one.names.items()}
        return dataclasses.replace(self, types=types, names=names)

    def entity_id(self, label: str, hint: bool = True) -> int:
        """The error for an unknown label has near matches, if `hint`."""
        return _look_up(label, self.entity_ids, "entity", hint)

    def relation_id(self, label: str, hint: bool = True) -> int:
        return _look_up(label, self.relation_ids, "relation", hint)

    def ids(self, triples: Iterable[Sequence[str]]) -> Ids:
        entity, relation = self.entity_id, self.relation_id
        rows = [(entity(h), relation(r), entity(t)) for h, r, t in triples]
        return np.array(rows, np.int32).reshape(-1, 3)

    def labels(self, triples: Ids) -> list[Labels]:
        return [(self.entities[h], self.relations[r], self.entities[t]) for h, r, t in triples]

    def translate(self, triples: Ids, source: Vocabulary) -> Ids:
        """Triples of `source`'s ids, in these. A label that is not here becomes -1."""
        if source == self:
            return triples
        entities = np.array([self.entity_ids.get(x, -1) for x in source.entities], np.int32)
        relations = np.array([self.relation_ids.get(x, -1) for x in source.relations], np.int32)
        return np.stack(
            list(map(np.take, (entities, relations, entities), triples.T, strict=True)), axis=1
        )

    def extended(self, other: Vocabulary) -> Vocabulary:
        """These labels, and after them those that only `other` has."""
        return Vocabulary(
            [*self.entities, *(x for x in other.entities if x not in self.entity_ids)],
            [*self.relations, *(x for x in other.relations if x not in self.relation_ids)],
        ).described_by(self, other)

    def difference(self, other: Vocabulary) -> str:
        """Says in a few words how two unequal vocabularies differ."""
        for kind in ("entities", "relations"):
            if unshared := set(getattr(self, kind)) ^ set(getattr(other, kind)):
                return f"{len(unshared):,} {kind}, such as {min(unshared)!r}, are in only one"
        return "the labels are in another order"


def _look_up(label: str, ids: dict[str, int], kind: str, hint: bool) -> int:
    try:
        return ids[label]
    except KeyError:
        raise not_found(label, kind, ids.keys() if hint else ()) from None


def not_found(label: str, kind: str, labels: Collection[str]) -> InputError:
    """Suggests the labels that are spelled most alike, or else some that contain `label`."""
    from rapidfuzz import fuzz, process

    text = str(label).casefold()
    alike = process.extract(
        text, labels, scorer=fuzz.ratio, processor=str.casefold, score_cutoff=60
    )
    near = [match for match, *_ in alike] or (x for x in labels if text and text in x.casefold())
    shown = " or ".join(map(repr, itertools.islice(near, _NEAR_MATCHES)))
    return InputError(f"There is no {kind} {label!r}.{f' Did you mean {shown}?' if shown else ''}")
