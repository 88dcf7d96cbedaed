"""The labels of a graph's entities and relations."""

import dataclasses
import difflib
import functools
import hashlib
import json
from collections.abc import Sequence

from tfkge.datasets.triples import Ids
from tfkge.errors import InputError


@dataclasses.dataclass(frozen=True, repr=False)
class Vocabulary:
    """Labels in the order of their ids."""

    entities: Sequence[str]
    relations: Sequence[str]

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
        return {label: i for i, label in enumerate(self.entities)}

    @functools.cached_property
    def relation_ids(self) -> dict[str, int]:
        return {label: i for i, label in enumerate(self.relations)}

    @functools.cached_property
    def checksum(self) -> int:
        """A 56-bit hash of the labels and their order."""
        text = json.dumps([self.entities, self.relations])
        return int.from_bytes(hashlib.sha256(text.encode()).digest()[:7])

    def entity_id(self, label: str) -> int:
        return _look_up(label, self.entity_ids, "entity")

    def relation_id(self, label: str) -> int:
        return _look_up(label, self.relation_ids, "relation")

    def labels(self, triples: Ids) -> list[tuple[str, str, str]]:
        return [(self.entities[h], self.relations[r], self.entities[t]) for h, r, t in triples]

    def difference(self, other: "Vocabulary") -> str:
        """Says in a few words how two unequal vocabularies differ."""
        for kind in ("entities", "relations"):
            if unshared := set(getattr(self, kind)) ^ set(getattr(other, kind)):
                return f"{len(unshared):,} {kind}, such as {min(unshared)!r}, are in only one"
        return "the labels are in another order"


def _look_up(label: str, ids: dict[str, int], kind: str) -> int:
    if label in ids:
        return ids[label]
    near = difflib.get_close_matches(str(label), ids)
    hint = f" Did you mean {' or '.join(map(repr, near))}?" if near else ""
    raise InputError(f"There is no {kind} {label!r}.{hint}")
