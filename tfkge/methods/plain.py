"""What the methods that train a scorer share, and the one that adds nothing to it."""

import dataclasses
from typing import TYPE_CHECKING, Any

from tfkge._support.errors import InputError
from tfkge.datasets import KnowledgeGraph
from tfkge.methods.defaults import GLANCE, scorer_recipe
from tfkge.methods.method import Cost, Method, Range, Space, register_method
from tfkge.methods.recipe import Recipe

if TYPE_CHECKING:
    from tfkge.methods.job import Job
    from tfkge.models import LinkPredictor
    from tfkge.training import ScorerTrainer

# Seconds on two cores, at 32 dimensions.
COMPILING_SECONDS = 12
SECONDS_PER_LISTED_PAIR = 6e-8
SECONDS_PER_RANKED_PAIR = 3e-9
_SECONDS_PER_EXAMPLE = 2e-6
_SECONDS_PER_SHARED_PAIR = 8e-9

_RUNTIME_BYTES = 1.3e9
_BYTES_PER_TRIPLE = 130
_BYTES_PER_LABEL = 200
_BYTES_PER_PAIR = 40
# The weights, their moments, the best epoch's, a checkpoint's, and the finished model's.
_COPIES = 5

_LEAST_SHARE_OF_EPOCHS = 0.15
_SETTLED_RATE = 0.1
_KEPT_BY_AN_UPDATE = (
    "learning_rate",
    "loss",
    "loss_options",
    "negatives",
    "optimizer_options",
    "relations",
)

PAPER_RATES = [5e-4, 1e-3, 5e-3]
_SPACE_BY_LOSS: dict[str, Space] = {
    "Sigmoid": {"loss.negative_weight": Range(2, 100)},
    "SelfAdversarial": {"loss.margin": [0.0, 1.0, 3.0, 6.0], "loss.temperature": Range(0.5, 4)},
}


@dataclasses.dataclass(frozen=True)
class ScorerMethod(Method):
    """A method whose result is a scorer. A subclass needs only a `name` and a `trainer`."""

    def trainer(self, student: LinkPredictor, job: Job) -> ScorerTrainer:
        """The Keras model that trains the student's scorer, made under the job's strategy."""
        return student

    def prepare(self, job: Job) -> None:
        """Does what must come before the strategy's scope, such as training the teachers."""
        _ = job.teachers, job.start

    @classmethod
    def default_recipe(cls, graph: KnowledgeGraph, **changes: Any) -> Recipe:
        changes.setdefault("method", cls())
        return scorer_recipe(graph, **changes)

    def untrained(self, recipe: Recipe, graph: KnowledgeGraph) -> LinkPredictor:
        from tfkge.methods.students import new_student

        return new_student(recipe, graph)

    def build(self, job: Job) -> ScorerTrainer:
        """The trainer, seeded, compiled and at its first weights."""
        from tfkge.methods import students

        self.prepare(job)
        with job.strategy.scope():
            trainer = self.trainer(self.untrained(job.recipe, job.graph), job)
            loss = students.new_loss(job.recipe)
            trainer.compile(job.optimizer(), loss, job.recipe.negatives, seed=job.recipe.seed)
        if job.start:
            students.start_from(trainer, job.start, job.recipe, job.graph)
        return trainer

    def train(self, job: Job) -> LinkPredictor:
        from tfkge.models import LinkPredictor

        trainer = self.build(job)
        return job.fit(trainer, lambda: LinkPredictor.of_graph(trainer.scorer.copy(), job.graph))

    def plan_update(
        self, model: LinkPredictor, earlier: Recipe | None, graph: KnowledgeGraph, **changes: Any
    ) -> tuple[Recipe, LinkPredictor]:
        from tfkge.methods import students

        old = model.scorer
        if not hasattr(old, "head_bias"):
            raise InputError("An ensemble has no embeddings of its own. Update its models.")
        kept = {name: getattr(earlier, name) for name in _KEPT_BY_AN_UPDATE if earlier}
        # An update's epochs would be too few for a new teacher.
        lasting = {key: value for key, value in changes.items() if key != "epochs"}
        usual = self.default_recipe(graph, scorer=type(old), dim=old.dim, **kept | lasting)
        options = usual.scorer_options | students.options_of(old)
        usual = usual.replace(scorer_options=options, method=self)
        recipe = self.continuation(usual, 1 - len(model.trained_on) / len(graph.train))
        epochs = changes.get("epochs", recipe.epochs)
        recipe = recipe.replace(epochs=epochs, validate_every=min(epochs, usual.validate_every))
        if recipe.validate_every == epochs:
            recipe = recipe.replace(validation_triples=GLANCE)
        return recipe.replace(**changes), students.grown(model, graph, recipe.seed)

    def continuation(self, recipe: Recipe, new_share: float) -> Recipe:
        share = min(max(recipe.effort_per_new_share * new_share, _LEAST_SHARE_OF_EPOCHS), 1)
        epochs = max(round(share * recipe.epochs), 1)
        return recipe.replace(
            epochs=epochs, validate_every=epochs, start=None, settled_rate=_SETTLED_RATE
        )

    def cost(self, recipe: Recipe, graph: KnowledgeGraph) -> Cost:
        return self.cost_with(recipe, graph)

    @staticmethod
    def cost_with(
        recipe: Recipe, graph: KnowledgeGraph, listed: int = 0, ranked: float = 0
    ) -> Cost:
        """The cost if each example also has `listed` candidates, and ranks `ranked` entities."""
        entities, negatives, examples = graph.num_entities, recipe.negatives, 2 * len(graph.train)
        count = entities if negatives.count == "all" else negatives.count
        per_pair = _SECONDS_PER_SHARED_PAIR if negatives.shared else SECONDS_PER_LISTED_PAIR
        per_example = _SECONDS_PER_EXAMPLE + count * per_pair
        per_example += listed * SECONDS_PER_LISTED_PAIR + ranked * SECONDS_PER_RANKED_PAIR
        seconds = recipe.epochs * examples * per_example * (0.5 + recipe.dim / 64)

        options, width = recipe.scorer_options, recipe.dim * (2 if recipe.scorer == "ConE" else 1)
        core = width**2 * options.get("relation_dim", width) * (recipe.scorer == "TuckER")
        rows = entities + 2 * (3 + options.get("block", 0)) * graph.num_relations
        weights = 4 * (rows * (width + 2) + core)
        taught = 2 * 4 * entities * sum(teacher.dim for teacher in recipe.teachers)
        data = _BYTES_PER_TRIPLE * len(graph.train) + _BYTES_PER_LABEL * entities
        step = min(recipe.batch_size, examples) * (count + min(listed, entities)) * _BYTES_PER_PAIR
        size = _RUNTIME_BYTES + data + _COPIES * weights + taught + step
        return Cost(COMPILING_SECONDS + seconds, size)


@register_method
@dataclasses.dataclass(frozen=True)
class Plain(ScorerMethod):
    """One scorer, trained to put each fact above sampled negatives."""

    name = "plain"
    spaces = ("default", "paper")

    def label(self, recipe: Recipe) -> str:
        return f"{recipe.scorer}-{recipe.dim}"

    def checkpoint_period(self, recipe: Recipe) -> int:
        return recipe.validate_every  # An epoch may take less time than a checkpoint.

    def space(self, name: str, recipe: Recipe) -> Space:
        if name == "paper":
            return {"learning_rate": PAPER_RATES, "negatives": [8, 50, 255]}
        penalty = {"scorer.n3": Range(0.002, 0.2)} if "n3" in recipe.scorer_options else {}
        batches = [max(recipe.batch_size // 2, 1), recipe.batch_size, 2 * recipe.batch_size]
        sizes = {"negatives": [64, 128, 256, 512], "batch_size": batches}
        by_loss = _SPACE_BY_LOSS.get(recipe.loss, {})
        return {**super().space(name, recipe), **sizes, **by_loss, **penalty}
