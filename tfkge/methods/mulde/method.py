"""MulDE as a method."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tfkge.datasets import KnowledgeGraph
from tfkge.datasets.triples import distinct_queries
from tfkge.methods.defaults import FEWEST_EPOCHS, TEACHER_DIM, scorer_recipe, shared_with_teachers
from tfkge.methods.method import Cost, Range, Space, register_method
from tfkge.methods.mulde.settings import MulDESettings
from tfkge.methods.plain import PAPER_RATES, Plain, ScorerMethod
from tfkge.methods.recipe import Recipe

if TYPE_CHECKING:
    from tfkge.methods.job import Job
    from tfkge.methods.mulde.model import MulDE
    from tfkge.models import LinkPredictor, Predictor

TEACHERS = ("TransH", "DistH", "RefH", "RotH")


@register_method
@dataclasses.dataclass(frozen=True)
class Distillation(MulDESettings, ScorerMethod):
    """MulDE: the Junior trains alone, and then with teachers that are scorers."""

    name = "mulde"
    key = "distillation"
    command = "distill"
    takes_teachers = True
    spaces = ("default", "paper")

    @classmethod
    def default_recipe(cls, graph: KnowledgeGraph, **changes: Any) -> Recipe:
        """Of the `changes`, only `epochs` and `seed` reach the teachers.

        Among them may be `start`, the Junior's own recipe, and `num_teachers`, the number of
        trained teachers that `train` will be given.
        """
        count, method = changes.pop("num_teachers", None), changes.pop(cls.key, None)
        start = changes.pop("start", None) or scorer_recipe(graph, **changes)
        shared, names = shared_with_teachers(changes), () if count else TEACHERS
        # Labels are a sum over teachers. Where queries have few answers, the Senior keeps it sharp.
        sparse = cls(100, alpha=0.1, temperature=max(1.0, (count or len(names)) / 2))
        is_dense = start.negatives.filtered
        settings = method or (cls(100, alpha=0.5) if is_dense else sparse)
        return start.replace(
            epochs=shared.get("epochs", max(start.epochs // 2, FEWEST_EPOCHS)),
            learning_rate=(0.4 if is_dense else 0.7) * start.learning_rate,
            validate_every=settings.refresh_every or start.validate_every,
            method=settings,
            teachers=tuple(scorer_recipe(graph, name, TEACHER_DIM, **shared) for name in names),
            start=start,
        )

    @classmethod
    def objection(
        cls, graph: KnowledgeGraph, changes: Mapping[str, Any], teachers: Sequence[Predictor]
    ) -> str | None:
        return None if all(hasattr(x, "scorer") for x in teachers) else "a teacher is no scorer"

    def label(self, recipe: Recipe) -> str:
        return f"MulDE-{recipe.scorer}-{recipe.dim}"

    def trainer(self, student: LinkPredictor, job: Job) -> MulDE:
        from tfkge.methods.mulde.model import MulDE

        return MulDE(student, job.teachers, **dataclasses.asdict(self))

    def checkpoint_period(self, recipe: Recipe) -> int:
        # Just before a refresh, so that a resumed run mines the candidates of an unbroken one.
        return self.refresh_every if self.keeps_candidates else 1

    def plan_update(
        self, model: LinkPredictor, earlier: Recipe | None, graph: KnowledgeGraph, **changes: Any
    ) -> tuple[Recipe, LinkPredictor]:
        """Without teachers, since they lack the new labels."""
        return Plain().plan_update(model, earlier and earlier.start, graph, **changes)

    def space(self, name: str, recipe: Recipe) -> Space:
        if name == "paper":
            sizes = {"dim": [8, 16, 32, 64], "top_k": [100, 300, 500]}
            return {**sizes, "learning_rate": PAPER_RATES, "alpha": [0.01, 0.1, 0.5]}
        mixing = {"alpha": Range(0.02, 0.9), "temperature": Range(0.5, 4)}
        return {**super().space(name, recipe), **mixing, "top_k": [50, 100, 300]}

    def cost(self, recipe: Recipe, graph: KnowledgeGraph) -> Cost:
        entities = graph.num_entities
        # About half of the examples repeat another's query, and are not mined again.
        share = 0.5 / self.refresh_every if self.refresh_every else 1
        ranked = 0 if self.random_candidates else self.pool_size(entities) or share * entities
        seconds, size = self.cost_with(recipe, graph, self.top_k, ranked)
        teachers = len(recipe.teachers or TEACHERS)
        return Cost(
            seconds, size + self.kept_bytes(entities, distinct_queries(graph.train), teachers)
        )
