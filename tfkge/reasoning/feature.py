"""The contract for one kind of evidence."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from tfkge._support.errors import InputError, require
from tfkge.datasets.index import GraphIndex
from tfkge.datasets.triples import Ids

#: Fills a row of candidates that has too few.
NOBODY = -1

Edge = tuple[int, int, int]


@dataclasses.dataclass(frozen=True)
class Reason:
    """Why a triple may hold.

    Args:
        text: A sentence in which `{e[3]}` stands for entity 3, and `{r[5]}` for relation 5.
        facts: The known facts that it rests on, none with a reciprocal relation.
    """

    text: str
    facts: tuple[Edge, ...] = ()

    def worded(self, entity: Callable[[int], str], relation: Callable[[int], str]) -> str:
        return self.text.format(e=_Lookup(entity), r=_Lookup(relation))


class _Lookup:
    def __init__(self, name: Callable[[int], str]) -> None:
        self._name = name

    def __getitem__(self, number: int) -> str:
        return self._name(number)


class _NoOptions(NamedTuple):
    pass


class Feature:
    """What the facts of one graph say about candidate answers.

    A subclass sets `name` and `column_names`, and writes `columns`. Relation `r + num_relations` is
    the reciprocal of `r`. Several threads may ask at once. No column may depend on which id an
    entity has, since the same re-ranker reads other graphs.
    """

    #: Its name in a recipe's `evidence`.
    name: ClassVar[str]
    column_names: ClassVar[tuple[str, ...]] = ()
    #: Optional: a `NamedTuple` of its settings, which a recipe's `evidence_options` replace.
    defaults: ClassVar[Any] = _NoOptions()

    def __init__(self, index: GraphIndex, options: Any = None) -> None:
        self.index = index
        self.options = self.defaults if options is None else options

    @classmethod
    def options_with(cls, changes: Mapping[str, Any]) -> Any:
        return replaced(cls.defaults, changes, cls.name)

    def columns(self, heads: Ids, relations: Ids, candidates: Ids) -> np.ndarray:
        """`[B, K, len(column_names)]` numbers, for `[B]` queries and their `[B, K]` candidates.

        They are stored as float16, so take the logarithm of a count.
        """
        raise NotImplementedError(f"{type(self).__name__} must implement `columns`.")

    def reasons(self, head: int, relation: int, tail: int) -> list[Reason]:
        """Optional: the facts behind the columns of one triple, the strongest first."""
        return []

    def propose(self, heads: Ids, relations: Ids, count: int) -> Ids | None:
        """Optional: up to `[B, count]` likely new answers, the best first, and then `NOBODY`."""
        return None

    def fact(self, head: int, relation: int, tail: int) -> Edge:
        """An edge as the graph's owner wrote it."""
        count = self.index.num_relations
        ends = (head, tail) if relation < count else (tail, head)
        return int(ends[0]), int(relation % count), int(ends[1])

    def phrase(self, head: int | str, relation: int, tail: int | str) -> str:
        """An edge for a reason's text. An end may be a variable, such as "X"."""
        first, last = (end if isinstance(end, str) else f"{{e[{end}]}}" for end in (head, tail))
        count = self.index.num_relations
        first, last = (first, last) if relation < count else (last, first)
        return f"{first} {{r[{relation % count}]}} {last}"

    def answers(self, head: int, relation: int) -> Ids:
        return self.index.answers(np.array([head]), np.array([relation]))[1]

    def reverse(self, relation: int) -> int:
        return int(self.index.reciprocal(np.array(relation)))


def replaced(defaults: Any, changes: Mapping[str, Any], owner: str) -> Any:
    """Options of their defaults' types, so that loops are compiled once. No count is below 1."""
    usual, typed = defaults._asdict(), {}
    for name, value in changes.items():
        if name not in usual:
            known = ", ".join(usual) or "none"
            raise InputError(f"{owner} has no option {name!r}. It has: {known}.")
        typed[name] = type(usual[name])(value)
        if type(usual[name]) in (int, tuple):  # Compiled loops do not check their bounds.
            counts = np.ravel(typed[name])
            require(counts.dtype.kind == "i" and counts.min() > 0, name, "positive", value)
    return defaults._replace(**typed)


#: Every kind of evidence, by its name.
FEATURES: dict[str, type[Feature]] = {}


def register_feature[Class: type[Feature]](cls: Class) -> Class:
    """Lets recipes and saved reasoners find a kind of evidence."""
    FEATURES[cls.name] = cls
    return cls


def feature_named(name: str) -> type[Feature]:
    if name not in FEATURES:
        raise InputError(
            f"There is no evidence {name!r}. Choose from {', '.join(FEATURES)}. For a kind of your "
            "own, import its module first, or pass --import."
        )
    return FEATURES[name]
