"""Trains a recipe as the commands do, and times its parts."""

import time
from typing import Any

import keras

from measuring import seconds
from tfkge import recipes
from tfkge.datasets import KnowledgeGraph
from tfkge.methods import ScorerMethod
from tfkge.methods.job import Job


class Stopwatch(keras.callbacks.Callback):
    """Times each epoch without its validation. The first includes building and compiling.

    Args:
        target: Stop at this validation MRR, but not before a second epoch has been timed.
    """

    def __init__(self, target: float = 2.0) -> None:
        super().__init__()
        self.target = target
        self.epochs: list[float] = []
        self.validations: list[float] = []
        self.reached_after: int | None = None
        self._mark = time.perf_counter()

    def on_test_begin(self, logs: Any = None) -> None:
        self.epochs.append(self._lap())

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        (self.validations if "val_mrr" in logs else self.epochs).append(self._lap())
        if self.reached_after is None and logs.get("val_mrr", 0) >= self.target:
            self.reached_after = epoch + 1
        self.model.stop_training |= bool(self.reached_after and epoch)

    def _lap(self) -> float:
        last, self._mark = self._mark, time.perf_counter()
        return self._mark - last


def train(
    recipe: recipes.Recipe, graph: KnowledgeGraph, target: float = 2.0, **options: Any
) -> tuple[recipes.Run, Stopwatch]:
    train_recipe = recipes.train  # Its first use imports what is not to be timed.
    watch = Stopwatch(target)
    return train_recipe(recipe, graph, extra_callbacks=[watch], **options), watch


def compiled(recipe: recipes.Recipe, graph: KnowledgeGraph) -> keras.Model:
    """The recipe's Keras model, ready for `fit`. Its teachers and its start are untrained."""
    job = Job(recipe, graph, lambda _, runs: [x.method.untrained(x, data) for x, data in runs])
    assert isinstance(recipe.method, ScorerMethod)
    return recipe.method.build(job)


def test_seconds(model: keras.Model, graph: KnowledgeGraph) -> float:
    """The time to rank the test triples once compiled."""
    batches = graph.batches("test")
    model.evaluate(batches.take(1), verbose=0)
    return seconds(lambda: model.evaluate(batches, verbose=0))
