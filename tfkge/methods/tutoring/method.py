"""Tutoring as a method."""

import dataclasses
import functools
import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

from tfkge._support.errors import require
from tfkge._support.machine import release_memory
from tfkge._support.scorer_defaults import is_distance_scorer
from tfkge.datasets import KnowledgeGraph
from tfkge.datasets.links import kind_of_missing_facts
from tfkge.datasets.triples import distinct_queries
from tfkge.methods import defaults, plain
from tfkge.methods.method import Cost, Range, Space, register_method
from tfkge.methods.reasoning.method import SECONDS_PER_QUERY, Reasoning, teacher_recipe
from tfkge.methods.reasoning.settings import evidence_for
from tfkge.methods.recipe import Recipe
from tfkge.methods.spaces import with_values
from tfkge.methods.tutoring.settings import TutoringSettings

if TYPE_CHECKING:
    from tfkge.methods.job import Job
    from tfkge.methods.tutoring.soft_labels import Asking
    from tfkge.methods.tutoring.student import SoftLabels, Student
    from tfkge.models import LinkPredictor, Predictor
    from tfkge.ranking import Ranker

_EPOCHS, _FEWEST_EPOCHS = 16, 5
_BYTES_PER_ANSWER = 48
_EMPHASIS_ON_THE_NEW = 30
_BORROWED_WORTH_ASKING = 0.01
# An update asks so many times the share of new facts of the queries; from a half, it asks all.
_ASKED_PER_NEW_SHARE, _LEAST_ASKED, _MOST_ASKED = 2.0, 0.05, 0.5


@register_method
@dataclasses.dataclass(frozen=True)
class Tutoring(TutoringSettings, plain.ScorerMethod):
    """The student learns a teacher's best new answers, to the queries that probably lack some."""

    name = "tutor"
    key = "tutoring"
    command = "distill"
    takes_teachers = True

    @classmethod
    def default_recipe(cls, graph: KnowledgeGraph, **changes: Any) -> Recipe:
        """Of the `changes`, only `epochs` and `seed` reach the teacher."""
        epochs = max(round(_EPOCHS * defaults.epochs_factor(graph) ** 0.5), _FEWEST_EPOCHS)
        are_given = changes.pop("num_teachers", None)
        settings = {
            "scorer": "AffE",
            "epochs": epochs,
            "learning_rate": round(2e-2 * (32 / max(changes.get("dim", 32), 1)) ** 0.3, 4),
            "batch_size": defaults.batch_size_for(graph, epochs),
            "patience": None,
            "teachers": () if are_given else (_reasoner_recipe(graph, changes),),
            "method": cls(held_back=kind_of_missing_facts(graph), evidence=evidence_for(graph)),
        }
        return defaults.scorer_recipe(graph, **settings | changes)

    @classmethod
    def objection(
        cls, graph: KnowledgeGraph, changes: Mapping[str, Any], teachers: Sequence[Predictor]
    ) -> str | None:
        if "start" in changes:
            return "the recipe is a plain one, and tutoring does not start from such"
        if teachers and all(hasattr(teacher, "scorer") for teacher in teachers):
            return "the teachers are scorers"
        if not is_distance_scorer(changes.get("scorer", "AffE")):
            return "tutoring suits the distance scorers"
        return None

    def label(self, recipe: Recipe) -> str:
        return f"Tutored-{recipe.scorer}-{recipe.dim}"

    def prepare(self, job: Job) -> None:
        _ = job.start
        self._soft_labels(job)

    def trainer(self, student: LinkPredictor, job: Job) -> Student:
        from tfkge.methods.students import new_shares
        from tfkge.methods.tutoring.student import Student

        labels, start = self._soft_labels(job), cast("LinkPredictor", job.start)
        if self.asked_share == 1:
            return Student(student, labels, self)
        is_near = new_shares(start, job.graph)["entities"][labels.queries[:, 0]]
        return Student(student, labels, self, 1 + _EMPHASIS_ON_THE_NEW * is_near)

    def _soft_labels(self, job: Job) -> SoftLabels:
        from tfkge.methods.tutoring import soft_labels

        if job.previous and not _asks_again(job.previous.graph):
            return self._soft_labels(job.previous)

        def make() -> SoftLabels:
            teacher, started = self._teacher(job), time.perf_counter()
            divided = functools.partial(job.divided, "soft labels")
            asking = soft_labels.Asking(job.graph, teacher, self, job.progress, divided)
            if job.previous:
                earlier = (self._soft_labels(job.previous), job.previous.graph)
                made = soft_labels.renewed(*earlier, asking)
            elif self.asked_share < 1:
                made = self._mostly_its_own(job, asking)
            else:
                made = soft_labels.from_teacher(asking, job.recipe.seed)
            job.record["lesson_seconds"] = round(time.perf_counter() - started, 1)
            return made

        labels = job.once("soft labels", make)
        release_memory(len(job.graph.train))
        return labels

    def _mostly_its_own(self, job: Job, asking: Asking) -> SoftLabels:
        from tfkge.methods.students import new_shares
        from tfkge.methods.tutoring.soft_labels import from_both

        start: Any = job.start
        require(bool(start), "asked_share", "1 unless a model is continued", self.asked_share)
        own = dataclasses.replace(
            asking,
            teacher=start.ranker(),
            settings=dataclasses.replace(self, temperature=1.0),
            divided=functools.partial(job.divided, "own labels"),
        )
        return from_both(asking, own, new_shares(start, job.graph)["entities"], job.recipe.seed)

    def plan_update(
        self, model: LinkPredictor, earlier: Recipe | None, graph: KnowledgeGraph, **changes: Any
    ) -> tuple[Recipe, LinkPredictor]:
        """A brief reasoner teaches the queries near the new facts."""
        recipe, start = super().plan_update(model, earlier, graph, **changes)
        new_share = 1 - len(model.trained_on) / len(graph.train)
        share = round(max(_ASKED_PER_NEW_SHARE * new_share, _LEAST_ASKED), 2)
        if share >= _MOST_ASKED or "teachers" in changes:
            return with_values(recipe, {"asked_share": 1.0}), start
        (usual,) = recipe.teachers
        brief = {"embeddings": False, "num_queries": round(share * usual.reasoning.num_queries)}
        teacher = with_values(usual, brief).replace(
            validate_every=usual.epochs, validation_triples=defaults.GLANCE
        )
        return with_values(recipe, {"asked_share": share}).replace(teachers=[teacher]), start

    def _teacher(self, job: Job) -> Ranker:
        import keras

        from tfkge.models import ensemble

        def make() -> Ranker:
            models = job.given_teachers or job.run([(x, job.graph) for x in self._reasoners(job)])
            ranker = ensemble(models).ranker()
            for model in models:
                model.release_ranker()
            return ranker.with_facts(job.graph.train_index).cheaper()

        if job.previous:
            return self._teacher(job.previous).with_facts(job.graph.train_index)
        teacher = job.once("teacher", make) if _asks_again(job.graph) else make()
        keras.utils.set_random_seed(job.recipe.seed)
        return teacher

    def _reasoners(self, job: Job) -> list[Recipe]:
        """The recipe's teachers. If those are scorers, one reasoner that reads their scores."""
        recipes = job.recipe.teachers
        if not all(isinstance(recipe.method, Reasoning) for recipe in recipes):
            recipes = (Reasoning.default_recipe(job.graph, teachers=recipes, seed=job.recipe.seed),)
        settings = {"held_back": self.held_back, "evidence": self.evidence}
        return [with_values(recipe, settings) for recipe in recipes]

    def space(self, name: str, recipe: Recipe) -> Space:
        mixing = {"alpha": Range(0.2, 0.9), "temperature": Range(0.5, 1.2)}
        return {**super().space(name, recipe), **mixing}

    def cost(self, recipe: Recipe, graph: KnowledgeGraph) -> Cost:
        seconds, size = self.cost_with(recipe, graph, self.top_k)
        queries = min(distinct_queries(graph.train), self.affordable_queries(len(graph.train)))
        ranking = queries * SECONDS_PER_QUERY
        answers = min(self.top_k, graph.num_entities) * queries
        return Cost(seconds + plain.COMPILING_SECONDS + ranking, size + answers * _BYTES_PER_ANSWER)


def _asks_again(graph: KnowledgeGraph) -> bool:
    """Whether its borrowed facts are so many that learning them needs new soft labels."""
    return bool(graph.facts.borrowed.mean() >= _BORROWED_WORTH_ASKING)


def _reasoner_recipe(graph: KnowledgeGraph, changes: dict[str, Any]) -> Recipe:
    """That of `tfkge reason`. If the student's epochs are fewer, so are its teachers'."""
    recipe = Reasoning.default_recipe(graph, seed=changes.get("seed", 0))
    if not (epochs := changes.get("epochs")):
        return recipe
    shared = defaults.shared_with_teachers(changes)
    teachers = (teacher_recipe(graph, **shared),)
    return recipe.replace(epochs=min(epochs, recipe.epochs), teachers=teachers)
