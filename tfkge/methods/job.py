"""One run under way: what a method is given, and the loop that fits its model."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypedDict

import keras
import tensorflow as tf

from tfkge import callbacks, distribution
from tfkge._support.settings import Json
from tfkge.datasets import KnowledgeGraph
from tfkge.methods.recipe import Recipe
from tfkge.models import Predictor
from tfkge.models.stored import StoredPredictor
from tfkge.optimizers import HoldThenDecay, RowAdam
from tfkge.training import Trainer

Runs = Sequence[tuple[Recipe, KnowledgeGraph]]


class Record(TypedDict, total=False):
    """How a run came about, as plain JSON values."""

    run: str
    method_version: int
    recipe: Json
    data: dict[str, str]
    commit: str | None
    versions: dict[str, str]
    hardware: Json
    #: Spent in `fit`.
    seconds: float
    #: The point of `curve` whose weights were kept; None without validation triples.
    best: callbacks.Logs | None
    curve: list[callbacks.Logs]
    losses: list[callbacks.Logs]
    #: Spent on the evidence that a reasoner learns from.
    evidence_seconds: float
    #: Spent on tutoring's soft labels.
    lesson_seconds: float


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during training. `model` is the best so far of `recipe`, if there is one yet."""

    def __init__(self, recipe: Recipe, model: StoredPredictor | None) -> None:
        super().__init__()
        self.recipe = recipe
        self.model = model


@dataclasses.dataclass(eq=False)
class Job:
    """A recipe and a graph, with the means to carry it out.

    Args:
        run_all: Trains other recipes, each on its graph, or takes them from the cache. Workers
            take one each.
        previous: The job whose model this one continues, on the facts that it held out. That model
            is `start`, and its teachers are this job's.
    """

    recipe: Recipe
    graph: KnowledgeGraph
    run_all: Callable[[Job, Runs], list[StoredPredictor]]
    given_teachers: Sequence[Predictor] = ()
    given_start: StoredPredictor | None = None
    previous: Job | None = None
    strategy: tf.distribute.Strategy = dataclasses.field(default_factory=tf.distribute.get_strategy)
    progress: bool = False
    extra_callbacks: Sequence[keras.callbacks.Callback] = ()
    checkpoint: Path | None = None
    record: Record = dataclasses.field(default_factory=Record)
    _kept: dict[str, Any] = dataclasses.field(default_factory=dict)

    @functools.cached_property
    def teachers(self) -> Sequence[Predictor]:
        if self.previous:
            return self.previous.teachers
        return self.given_teachers or self.run([(x, self.graph) for x in self.recipe.teachers])

    @functools.cached_property
    def start(self) -> StoredPredictor | None:
        start = self.recipe.start
        return self.run([(start, self.graph)])[0] if start else self.given_start

    def run(self, runs: Runs) -> list[StoredPredictor]:
        return self.run_all(self, runs)

    def divided(
        self, name: str, tasks: Sequence[Callable[[], distribution.Arrays]]
    ) -> Iterator[distribution.Arrays]:
        """The tasks' results. Workers share the work, which is kept beside the checkpoint."""
        kept = self.checkpoint and self.checkpoint.with_suffix("") / name
        return distribution.divided(self.strategy, tasks, kept)

    def once[Result](self, name: str, make: Callable[[], Result]) -> Result:
        """`make()`, kept with the job, so that one which continues it need not redo it."""
        if name not in self._kept:
            self._kept[name] = make()
        return self._kept[name]

    def optimizer(self, examples: int | None = None) -> RowAdam:
        """The recipe's, on its `schedule`."""
        return RowAdam(self.schedule(examples), **self.recipe.optimizer_options)

    def schedule(self, examples: int | None = None) -> HoldThenDecay:
        """The recipe's rates, for epochs of so many examples; by default two for each fact."""
        recipe = self.recipe
        steps = recipe.epochs * -(-(examples or 2 * len(self.graph.train)) // recipe.batch_size)
        schedule = HoldThenDecay(recipe.learning_rate, steps, recipe.decay_share)
        self._kept["schedule"] = schedule
        return schedule

    def fit(
        self,
        trainer: Trainer,
        result: Callable[[], StoredPredictor],
        batches: Callable[[tf.Variable], tf.data.Dataset] | None = None,
        validation: tf.data.Dataset | None = None,
    ) -> StoredPredictor:
        """Fits a compiled trainer, from its checkpoint if there is one, and keeps the best epoch.

        Args:
            result: Makes the finished model from the trainer's present weights.
            batches: An epoch's batches, given a variable that holds its number. By default they are
                the graph's, and then so is `validation`.
        """
        recipe, graph = self.recipe, self.graph
        best = callbacks.BestEpoch(recipe.patience, self._kept.get("schedule"))
        epoch = tf.Variable(0, dtype=tf.int64, trainable=False)
        hooks = [keras.callbacks.LambdaCallback(on_epoch_begin=lambda i, _: epoch.assign(i)), best]
        done = 0
        if self.checkpoint:
            period = recipe.method.checkpoint_period(recipe)
            checkpoint = callbacks.Checkpoint(self.checkpoint, self.record["run"], best, period)
            done = checkpoint.restore(trainer)
            hooks += [checkpoint] if distribution.is_chief(self.strategy) else []
        if batches:
            training = batches(epoch)
        else:
            training = graph.batches("train", recipe.batch_size, seed=recipe.seed, epoch=epoch)
            protocol, sample = recipe.validation_protocol or "full", recipe.validation_triples
            if len(graph.valid):
                validation = graph.batches(
                    "valid", protocol=protocol, sample=sample, relations=recipe.relations
                )
        bar = callbacks.ProgressBar(recipe.label + ", on all facts" * bool(self.previous), done)
        try:
            with distribution.naming_lost_workers():
                trainer.fit(
                    training,
                    validation_data=validation,
                    validation_freq=[
                        *range(0, recipe.epochs, recipe.validate_every),
                        recipe.epochs,
                    ],
                    initial_epoch=done,
                    epochs=done if done >= best.last_epoch else recipe.epochs,
                    callbacks=[*hooks, *([bar] if self.progress else []), *self.extra_callbacks],
                    verbose=0,
                )
        except KeyboardInterrupt as interrupt:
            best.on_train_end()
            raise Interrupted(recipe, result() if best.curve else None) from interrupt
        finally:
            bar.on_train_end()
        self.record["seconds"] = round(best.seconds, 1)
        self.record.update({"best": best.best, "curve": best.curve, "losses": best.losses})
        return result()
