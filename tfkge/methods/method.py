"""The contract of a way to train."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from tfkge._support.settings import Settings
from tfkge.datasets import KnowledgeGraph

if TYPE_CHECKING:
    from tfkge.methods.job import Job
    from tfkge.methods.recipe import Recipe
    from tfkge.models import Predictor
    from tfkge.models.stored import StoredPredictor


class Range(NamedTuple):
    """Any number from `low` to `high`, on a log scale."""

    low: float
    high: float


#: The values that a search tries, by the name of a setting.
Space = Mapping[str, Range | Sequence[Any]]


class Cost(NamedTuple):
    """Roughly what one run takes on two cores, without its prerequisites."""

    seconds: float
    bytes: float


@dataclasses.dataclass(frozen=True)
class Method(Settings):
    """A way to train. A subclass is a frozen dataclass, whose fields are its settings.

    They become part of the recipe and of the run's id, and can be tuned. Those that are made with
    `setting` are flags too. A method that trains a scorer subclasses `ScorerMethod`.
    """

    #: Its name for `--method`.
    name: ClassVar[str]
    #: Its settings' name in a recipe; by default its `name`.
    key: ClassVar[str]
    #: The command that offers it.
    command: ClassVar[str] = "train"
    #: Whether it learns from teachers, which are the recipe's or are given trained.
    takes_teachers: ClassVar[bool] = False
    #: The names that `space` knows.
    spaces: ClassVar[tuple[str, ...]] = ("default",)

    @classmethod
    def default_recipe(cls, graph: KnowledgeGraph, **changes: Any) -> Recipe:
        """A recipe that suits the graph. `changes` replace its fields."""
        raise NotImplementedError

    @classmethod
    def objection(
        cls, graph: KnowledgeGraph, changes: Mapping[str, Any], teachers: Sequence[Predictor]
    ) -> str | None:
        """Why a command should rather choose its next method; None if this one suits."""
        return None

    def label(self, recipe: Recipe) -> str:
        """Names a run in progress bars, file names and ids."""
        return f"{type(self).__name__}-{recipe.scorer}-{recipe.dim}"

    def space(self, name: str, recipe: Recipe) -> Space:
        """What a search varies."""
        return {"learning_rate": Range(recipe.learning_rate / 4, recipe.learning_rate * 4)}

    def cost(self, recipe: Recipe, graph: KnowledgeGraph) -> Cost:
        raise NotImplementedError

    def checkpoint_period(self, recipe: Recipe) -> int:
        """The epochs between checkpoints."""
        return 1

    def untrained(self, recipe: Recipe, graph: KnowledgeGraph) -> StoredPredictor:
        """A model of the shape that `train` gives."""
        raise NotImplementedError

    def train(self, job: Job) -> StoredPredictor:
        """Carries out the job's recipe, through `job.fit`."""
        raise NotImplementedError

    def plan_update(
        self, model: Any, earlier: Recipe | None, graph: KnowledgeGraph, **changes: Any
    ) -> tuple[Recipe, StoredPredictor]:
        """The recipe that continues a model on its grown graph, and the model to start from.

        `earlier` is the recipe that made it, if that is known.
        """
        raise NotImplementedError

    def continuation(self, recipe: Recipe, new_share: float) -> Recipe:
        """The short run by which a model of `recipe` learns facts that are so large a share."""
        raise NotImplementedError


#: Every method, by its name.
METHODS: dict[str, type[Method]] = {}


def register_method[Class: type[Method]](cls: Class) -> Class:
    """Lets recipe files, `--method` and `update` find a method."""
    cls.key = vars(cls).get("key", cls.name)
    METHODS[cls.name] = cls
    return cls
