"""Reasoning as a method."""

import dataclasses
import math
from typing import TYPE_CHECKING, Any

from tfkge._support.errors import InputError
from tfkge._support.machine import MANY_FACTS
from tfkge._support.scorer_defaults import is_distance_scorer
from tfkge._support.settings import Negatives
from tfkge.datasets import KnowledgeGraph
from tfkge.datasets.links import kind_of_missing_facts
from tfkge.methods import defaults, plain
from tfkge.methods.method import Cost, Method, Range, Space, register_method
from tfkge.methods.reasoning.settings import ReasoningSettings, evidence_for
from tfkge.methods.recipe import Recipe

if TYPE_CHECKING:
    from tfkge.methods.job import Job
    from tfkge.models.reasoner import Reasoner

#: On two cores, for the evidence of one query.
SECONDS_PER_QUERY = 5e-4
_SECONDS_PER_EXAMPLE = 2e-4
_SECONDS_PER_FOLD = 1.5
_BYTES_PER_QUERY = 20_000
_BYTES_PER_TRIPLE = 550
_RUNTIME_BYTES = 2e9
# A tiny graph gets more epochs, towards so many examples.
_EPOCHS, _MOST_EPOCHS, _FEWEST_EXAMPLES = 4, 12, 8000
# On smaller graphs embeddings doubled the time, and added nothing to the other evidence.
_FEWEST_ENTITIES_EMBEDDED = 3000
_VALIDATION_TRIPLES = 1500


@register_method
@dataclasses.dataclass(frozen=True)
class Reasoning(ReasoningSettings, Method):
    """A re-ranker learns to find each fold's facts from the evidence in the rest of the graph."""

    name = "reasoning"
    command = "reason"
    takes_teachers = True

    @classmethod
    def default_recipe(cls, graph: KnowledgeGraph, **changes: Any) -> Recipe:
        """`scorer` and `dim` are the teacher's. Of the other `changes`, only `seed` reaches it."""
        are_given = changes.pop("num_teachers", None)
        is_asked_for = bool(are_given or changes.keys() & {"scorer", "dim", "teachers"})
        names = ("scorer", "dim", "scorer_options", "seed")
        teacher = teacher_recipe(graph, **{key: changes[key] for key in names if key in changes})
        # Our own splits keep a fact and its mirror together, and so may a user's missing facts.
        together = 0.5 if graph.facts.borrowed.any() else 0.0
        return Recipe(
            scorer=teacher.scorer,
            dim=teacher.dim,
            epochs=min(max(_FEWEST_EXAMPLES // (2 * len(graph.train)), _EPOCHS), _MOST_EPOCHS),
            learning_rate=5e-3,
            batch_size=32,
            validate_every=1,
            validation_triples=_VALIDATION_TRIPLES,
            optimizer_options={"beta_2": 0.99},
            decay_share=1.0,
            teachers=() if are_given else (teacher,),
            method=cls(
                embeddings=is_asked_for or graph.num_entities >= _FEWEST_ENTITIES_EMBEDDED,
                evidence=evidence_for(graph),
                held_back=kind_of_missing_facts(graph),
                together=together,
            ),
        ).replace(**changes)

    def label(self, recipe: Recipe) -> str:
        return "Reasoner"

    def space(self, name: str, recipe: Recipe) -> Space:
        return {**super().space(name, recipe), "weight_decay": Range(0.02, 0.5)}

    def cost(self, recipe: Recipe, graph: KnowledgeGraph) -> Cost:
        of_a_fold = min(2 * self.fold_share * len(graph.train), self.queries_of_a_fold)
        folds = min(self.num_folds, math.ceil(self.num_queries / max(of_a_fold, 1)))
        queries = min(folds * of_a_fold, self.num_queries)
        seconds = queries * (SECONDS_PER_QUERY + recipe.epochs * _SECONDS_PER_EXAMPLE)
        seconds += plain.COMPILING_SECONDS + folds * _SECONDS_PER_FOLD
        in_memory = queries if len(graph.train) < MANY_FACTS else 0
        size = in_memory * _BYTES_PER_QUERY + len(graph.train) * _BYTES_PER_TRIPLE
        return Cost(seconds, _RUNTIME_BYTES + size)

    def untrained(self, recipe: Recipe, graph: KnowledgeGraph) -> Reasoner:
        from tfkge.methods.reasoning import training

        members = [teacher.method.untrained(teacher, graph) for teacher in recipe.teachers]
        return training.assembled(training.new_reranker(recipe, graph), recipe, graph, members)

    def train(self, job: Job) -> Reasoner:
        from tfkge.methods.reasoning import training

        if self.retrain:
            return training.trained(job)
        start: Any = job.start
        if not hasattr(start, "reranker"):
            raise InputError("A recipe with `retrain` false needs a reasoner to start from.")
        job.record.update({"seconds": 0.0, "best": None, "curve": [], "losses": []})
        return start.copy().of_graph(job.graph)

    def continuation(self, recipe: Recipe, new_share: float) -> Recipe:
        """New facts are evidence at once."""
        return recipe.replace(method=dataclasses.replace(self, retrain=False))

    def plan_update(
        self, model: Reasoner, earlier: Recipe | None, graph: KnowledgeGraph, **changes: Any
    ) -> tuple[Recipe, Reasoner]:
        """It trains anew if asked to by a change, for new relations, or after much growth."""
        has_grown = len(graph.train) > (1 + self.regrowth) * model.num_trained
        has_new_relations = graph.num_relations > len(model.vocabulary.relations)
        method = dataclasses.replace(self, retrain=bool(changes) or has_grown or has_new_relations)
        kept = {name: getattr(earlier, name) for name in _KEPT_BY_AN_UPDATE if earlier}
        return self.default_recipe(graph, **kept | {"method": method} | changes), model.copy()


_KEPT_BY_AN_UPDATE = ("scorer", "dim", "epochs", "learning_rate", "batch_size", "seed", "relations")


def teacher_recipe(
    graph: KnowledgeGraph,
    scorer: str | type = "RotH",
    dim: int = defaults.TEACHER_DIM,
    **changes: Any,
) -> Recipe:
    """It ends at its last epoch, so that its twin on fewer facts has scores of the same scale."""
    recipe = defaults.scorer_recipe(graph, scorer, dim, **changes)
    recipe = recipe.replace(validate_every=recipe.epochs, validation_triples=defaults.GLANCE)
    if not is_distance_scorer(scorer):
        return recipe
    if recipe.negatives.filtered:
        return recipe.replace(learning_rate=3e-3)
    return recipe.replace(
        learning_rate=5e-3,
        loss_options={"negative_weight": 5.0},
        negatives=Negatives(from_batch=224),
    )
