"""Plain, frozen settings. This module loads neither Keras nor TensorFlow."""

import dataclasses
import json
from typing import Any, ClassVar, Literal

from tfkge._support.errors import require

STRATEGIES = ("auto", "single", "mirrored", "multi_worker")
SEARCHES = ("bayesian", "random", "hyperband")
#: The kinds of evidence that every graph gives.
EVIDENCE = ("counts", "links", "walks", "peers", "siblings", "paths", "roles", "regression")

#: An object of plain JSON values.
type Json = dict[str, Any]


def setting[Value](default: Value, meaning: str) -> Value:
    """A field of a method that is also a flag, with this help text."""
    return dataclasses.field(default=default, metadata={"help": meaning})


@dataclasses.dataclass(frozen=True)
class Settings:
    """A frozen dataclass that can be stored as JSON, and is part of a run's id."""

    #: What every run had before these became settings. An id leaves out a setting at this value,
    #: so that recorded runs keep their ids. Never edit an entry: a new default must change the id.
    implied: ClassVar[Json] = {}

    @classmethod
    def field_names(cls) -> set[str]:
        return {field.name for field in dataclasses.fields(cls)}

    def to_dict(self, for_id: bool = False) -> Json:
        """Plain JSON values. None is left out, unless it is needed to override a default."""
        values = {}
        for field in dataclasses.fields(self):
            name, value = field.name, getattr(self, field.name)
            is_implied = for_id and value == self.implied.get(name)
            if not is_implied and (value is not None or field.default is not None):
                values[name] = value
        return json.loads(json.dumps(values, default=lambda inner: inner.to_dict(for_id)))


@dataclasses.dataclass(frozen=True)
class Negatives(Settings):
    """The tails against which a true triple is contrasted. Its own tail never counts as one.

    Args:
        count: How many to draw, uniformly, or "all" for every entity.
        shared: One list for the whole batch, which makes its scores one matmul, or one for each
            example.
        filtered: Ignore the query's other training answers too. It pays where queries have many.
        resampled: Score all `count`, but differentiate only this many for each example, drawn by
            their shares of the gradient. It is unbiased, and much faster for scorers that are not
            a matmul.
        from_batch: Up to this many of a shared `count` are the batch's own answers. An entity is
            then a negative about as often as it is an answer, which spares the rare ones. It pays
            where most entities have few facts.
        typed: For a graph with types: each example also gets this many of its answer's type.
        typed_share: Their share of the loss.
    """

    count: int | Literal["all"] = 256
    shared: bool = True
    filtered: bool = False
    resampled: int | None = None
    from_batch: int | None = None
    typed: int | None = None
    typed_share: float = 0.25

    implied: ClassVar[Json] = {"typed_share": 0.25}

    def __post_init__(self) -> None:
        is_count = isinstance(self.count, int) and self.count > 0
        require(is_count or self.count == "all", "count", 'positive or "all"', self.count)
        for name in ("resampled", "from_batch"):
            if (part := getattr(self, name)) is not None:
                require(is_count and 0 < part <= self.count, name, "from 1 to `count`", part)
        require(self.typed is None or self.typed > 0, "typed", "positive", self.typed)
        require(self.shared or not self.from_batch, "shared", "True, for `from_batch`", self.shared)


def check_soft_labels(top_k: int, alpha: float, temperature: float) -> None:
    """The settings that every kind of distillation has."""
    require(top_k > 1, "top_k", "at least 2", top_k)
    require(0 <= alpha <= 1, "alpha", "from 0 to 1", alpha)
    require(temperature > 0, "temperature", "positive", temperature)
