"""Everything, apart from the data, that decides a run's result."""

import dataclasses
import functools
import hashlib
import json
import math
import os
import re
from pathlib import Path
from typing import Any, ClassVar, Self

from tfkge._support.errors import InputError, require
from tfkge._support.files import write_json
from tfkge._support.scorer_defaults import scorer_name
from tfkge._support.settings import Json, Negatives, Settings
from tfkge.datasets import KnowledgeGraph
from tfkge.methods.method import METHODS, Method

#: Raise this when a fix changes what a recipe gives, so that no stale run is reused.
METHOD_VERSION = 1


def _by_key() -> dict[str, type[Method]]:
    return {method.key: method for method in METHODS.values()}


def _taking_methods_by_key(cls: Any) -> Any:
    """Lets a method be given under its key, as in a recipe file: `tutoring=Tutoring()`."""
    init = cls.__init__

    @functools.wraps(init)
    def __init__(self: Any, *args: Any, **fields: Any) -> None:
        for key in _by_key().keys() & fields.keys():
            if (method := fields.pop(key)) is not None:
                fields["method"] = method
            elif getattr(fields.get("method"), "key", None) == key:
                del fields["method"]
        init(self, *args, **fields)

    cls.__init__ = __init__
    return cls


@_taking_methods_by_key
@dataclasses.dataclass(frozen=True)
class Recipe(Settings):
    """A run. The optimiser is `RowAdam`, at a rate that is held and then falls to zero.

    Args:
        scorer, scorer_options: A class of `tfkge.layers` or your own, and its further arguments.
        loss, loss_options: A class of `tfkge.losses`, and its arguments.
        validate_every: Epochs between validations. The last epoch is always validated.
        patience: Validations without a gain after which the rate falls and the run ends.
        method: How to train, with its settings. It may also be given and read under its key, such
            as `distillation` or `tutoring`.
        teachers: The runs that make its teachers.
        start: The run whose weights it starts from, rather than from random ones.
        validation_triples: Validate on a fixed sample of this size; None takes all.
        validation_protocol: None is `full`.
        relations: The labels of those that choose the epoch; None takes all.
        settled_rate: With a `start` model: the share of the rate for a row with no new fact.
        effort_per_new_share: A model that continues trains for this many times the share of new
            facts of its usual epochs. A row's share of the rate follows the same rule.
        decay_share: The last share of the steps, over which the rate falls.
        optimizer_options: Further arguments of `RowAdam`.
    """

    scorer: str
    dim: int
    epochs: int
    learning_rate: float
    batch_size: int = 1000
    scorer_options: dict[str, Any] = dataclasses.field(default_factory=dict)
    loss: str = "Sigmoid"
    loss_options: dict[str, Any] = dataclasses.field(default_factory=dict)
    negatives: Negatives = dataclasses.field(default_factory=Negatives)
    validate_every: int = 5
    patience: int | None = None
    seed: int = 0
    method: Method = dataclasses.field(default_factory=lambda: METHODS["plain"]())
    teachers: tuple[Recipe, ...] = ()
    start: Recipe | None = None
    validation_triples: int | None = None
    validation_protocol: str | None = None
    settled_rate: float | None = None
    effort_per_new_share: float = 3.0
    decay_share: float = 0.5
    optimizer_options: dict[str, Any] = dataclasses.field(
        default_factory=lambda: {"beta_2": 0.999, "epsilon": 1e-12}
    )
    relations: tuple[str, ...] | None = None

    implied: ClassVar[Json] = {
        "effort_per_new_share": 3.0,
        "decay_share": 0.5,
        "optimizer_options": {"beta_2": 0.999, "epsilon": 1e-12},
    }

    def __post_init__(self) -> None:
        object.__setattr__(self, "scorer", scorer_name(self.scorer))
        object.__setattr__(self, "teachers", tuple(self.teachers))
        require(not isinstance(self.relations, str), "relations", "a list", self.relations)
        object.__setattr__(self, "relations", tuple(self.relations) if self.relations else None)
        optional = ("patience", "validation_triples")
        for name in ("dim", "epochs", "batch_size", "validate_every", *optional):
            value = getattr(self, name)
            is_count = isinstance(value, int) and value > 0
            require(is_count or (name in optional and value is None), name, "at least 1", value)
        rate, method = self.learning_rate, self.method
        require(0 < rate < math.inf, "learning_rate", "positive", rate)
        require(0 < self.decay_share <= 1, "decay_share", "above 0, up to 1", self.decay_share)
        require(0 <= self.seed < 2**31, "seed", "from 0 to 2**31 - 1", self.seed)
        require(type(method) in METHODS.values(), "method", "a registered `Method`", method)
        if self.teachers:
            require(method.takes_teachers, "method", "one that takes teachers", method)
        if self.start:
            shapes = [(r.scorer, r.dim) for r in (self, self.start)]
            require(shapes[0] == shapes[1], "start", f"a run of {shapes[0]}", shapes[1])

    def __getattr__(self, key: str) -> Any:
        if key not in _by_key():
            raise AttributeError(f"A Recipe has no attribute {key!r}")
        return self.method if self.method.key == key else None

    @property
    def label(self) -> str:
        return self.method.label(self)

    @property
    def prerequisites(self) -> tuple[Recipe, ...]:
        return (*self.teachers, *filter(None, [self.start]))

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)

    def run_id(self, graph: KnowledgeGraph, extra: str = "") -> str:
        """Names the run by its recipe, its data and the method's version."""
        identity = json.dumps(
            [METHOD_VERSION, graph.fingerprint, self.to_dict(for_id=True), extra], sort_keys=True
        )
        readable = re.sub(r"[^a-z0-9]+", "-", f"{graph.name[:40]}-{self.label}".lower()).strip("-")
        return f"{readable}-{hashlib.sha256(identity.encode()).hexdigest()[:10]}"

    def to_dict(self, for_id: bool = False) -> Json:
        values = super().to_dict(for_id)
        settings = values.pop("method")
        return values if self.method.name == "plain" else values | {self.method.key: settings}

    @staticmethod
    def method_in(values: Json) -> Method:
        """The method of a recipe's dict."""
        given = [
            cls(**values[key]) for key, cls in _by_key().items() if values.get(key) is not None
        ]
        require(len(given) < 2, "recipe", "of one method", [method.key for method in given])
        return given[0] if given else METHODS["plain"]()

    @classmethod
    def from_dict(cls, values: Json) -> Self:
        """A setting that is left out gets its default."""
        fields = {key: value for key, value in values.items() if key not in _by_key()}
        if unknown := fields.keys() - cls.field_names():
            raise InputError(
                f"A recipe has no setting {min(unknown)!r}. If it is a method of your own, import "
                "its module first."
            )
        fields["method"] = cls.method_in(values)
        fields["negatives"] = Negatives(**values.get("negatives") or {})
        fields["teachers"] = tuple(map(cls.from_dict, values.get("teachers") or ()))
        fields["start"] = cls.from_dict(values["start"]) if values.get("start") else None
        return cls(**fields)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_json(Path(path), self.to_dict())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        try:
            return cls.from_dict(json.loads(Path(path).expanduser().read_bytes()))
        except (ValueError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is not a recipe: {error}") from error
