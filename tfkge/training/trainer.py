"""The one `train_step`, for any model and any `tf.distribute` strategy."""

import dataclasses
import functools
import math
import random
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from tfkge._support.errors import InputError, require_finite
from tfkge.datasets.triples import Ids
from tfkge.metrics import standard_metrics
from tfkge.ops.basics import Batch, Tensor
from tfkge.ops.compiling import Compiler, uncompiled, xla
from tfkge.ops.tiling import on_gpu
from tfkge.optimizers import RowAdam
from tfkge.training import gradients
from tfkge.training.batch_checks import examples_of
from tfkge.training.seeds import Seeds

_ROWS_PER_SHARD = 512
_MOST_SHARDS = 16


class _ShardResult(NamedTuple):
    totals: dict[str, Tensor]
    gradients: list[Tensor]


@dataclasses.dataclass
class _Compiled:
    """What `compile` sets up. Keras does not look inside, so none of it is saved as weights."""

    seed: int
    compiler: Compiler
    loss_trackers: dict[str, keras.metrics.Mean]
    rank_metrics: Sequence[keras.metrics.Metric]
    losses: keras.layers.Layer
    gradients: Callable[[Batch, Tensor, Seeds], _ShardResult]
    update: Callable[[list[_ShardResult], Tensor], None]


class _Losses(keras.layers.Layer):
    """A model's losses as one call of a layer, which is where Keras collects `add_loss`."""

    def __init__(self, model: Trainer) -> None:
        super().__init__(autocast=False, name="losses")
        self.model = model
        self.built = True

    def call(self, batch: Batch, seeds: Seeds) -> dict[str, Tensor]:
        by_name = self.model.compute_losses(batch, seeds)
        return by_name | {"loss": sum(map(tf.reduce_sum, self.losses), by_name["loss"])}


class Trainer(keras.Model):
    """A Keras model that is trained by `compute_losses`, and evaluated by `compute_ranks`.

    A batch is a dict of tensors with a row for each example; it has at least `heads`.
    """

    #: The keys of `compute_losses`. Their mean values are logged; "loss" is minimised.
    loss_names: tuple[str, ...] = ("loss",)

    def __init__(self, **kwargs: Any) -> None:
        # A Keras model that is made under a strategy averages a first batch over the replicas,
        # which fails for several machines and for unequal shares. A new graph has no strategy.
        with tf.Graph().as_default():
            super().__init__(**kwargs)
        self._strategy = tf.distribute.get_strategy() if tf.distribute.has_strategy() else None

    @property
    def distribute_strategy(self) -> tf.distribute.Strategy:
        return self._strategy or tf.distribute.get_strategy()

    def compute_losses(self, batch: Batch, seeds: Seeds) -> dict[str, Tensor]:
        """Each example's losses, `[B]`, by name. Regularisers and `add_loss` are added to them."""
        raise NotImplementedError(f"{type(self).__name__} must implement `compute_losses`.")

    def compute_ranks(self, batch: Batch) -> Tensor:
        """The `[B]` filtered ranks of a batch's answers."""
        raise NotImplementedError(f"{type(self).__name__} must implement `compute_ranks`.")

    def prepare_fit(self, examples: Callable[[], Ids]) -> None:
        """Optional: prepares for a `fit`, whose `[n, 3]` examples are read only if asked for."""

    def complete_batch(self, batch: Batch, seeds: Seeds) -> Batch:
        """Optional: adds what `compute_losses` needs but does not differentiate, outside XLA."""
        return batch

    def learner(self) -> keras.layers.Layer:
        """The layer whose weights are the result of training."""
        return self

    def compile(
        self,
        optimizer: keras.optimizers.Optimizer | str | None = None,
        *,
        metrics: Sequence[keras.metrics.Metric] | None = None,
        seed: int | None = None,
        run_eagerly: bool = False,
        steps_per_execution: int = 32,
        jit_compile: bool | str = "auto",
    ) -> None:
        """Sets up training.

        Args:
            optimizer: Any Keras optimiser. The default, `RowAdam`, is the fastest.
            metrics: Metrics of ranks; by default MRR and Hits@1, 3 and 10.
            seed: Fixes the random draws. By default it follows `keras.utils.set_random_seed`.
            jit_compile: Unless False, steps are compiled with XLA where the device has it.
        """
        compiler: Compiler = xla if jit_compile and not run_eagerly else uncompiled
        one_replica = self.distribute_strategy.num_replicas_in_sync == 1
        with self.distribute_strategy.scope():
            # Keras would compile the step as a whole, which it cannot do for several replicas,
            # nor for steps with shapes that depend on the data. We compile its parts.
            super().compile(
                RowAdam() if optimizer is None else optimizer,
                run_eagerly=run_eagerly,
                # Keras's loop over several steps fails on distributed batches.
                steps_per_execution=steps_per_execution if one_replica and not run_eagerly else 1,
                jit_compile=False,
            )
            # Replicas must agree on every change of state, which they cannot inside XLA.
            can_compile = one_replica or not self.learner().non_trainable_variables
            self._compiled = _Compiled(
                seed=random.getrandbits(31) if seed is None else seed,
                compiler=compiler,
                loss_trackers={name: keras.metrics.Mean(name) for name in self.loss_names},
                rank_metrics=metrics or standard_metrics(),
                losses=_Losses(self),
                gradients=compiler(self._gradients) if can_compile else self._gradients,
                update=compiler(self._update) if one_replica else self._update,
            )

    @property
    def metrics(self) -> list[keras.metrics.Metric]:
        if not self.compiled:
            return []
        return [*self._compiled.loss_trackers.values(), *self._compiled.rank_metrics]

    def get_metrics_result(self) -> dict[str, float]:
        """The metrics of the phase that has just run: losses in `fit`, ranks in `evaluate`."""
        trackers = self._compiled.loss_trackers
        trained = float(trackers["loss"].count.numpy()) > 0
        current = trackers.values() if trained else self._compiled.rank_metrics
        results = {metric.name: float(metric.result()) for metric in current}
        require_finite(np.array(list(results.values())))
        return results

    def train_step(self, batch: Batch) -> dict[str, Tensor]:
        replica = tf.distribute.get_replica_context()
        ones = tf.ones_like(batch["heads"], tf.float32)
        batch = {"weights": ones} | batch
        global_rows = replica.all_reduce("SUM", tf.reduce_sum(ones))
        first_part = replica.replica_id_in_sync_group * _MOST_SHARDS
        counters = (self._compiled.seed, self.optimizer.iterations, first_part)
        seeds = Seeds(*(tf.cast(counter, tf.int64) for counter in counters))

        batch = self.complete_batch(batch, seeds)
        shards = [
            self._compiled.gradients(shard, global_rows, seeds._replace(part=seeds.part + i))
            for i, shard in enumerate(_shards(batch))
        ]
        self._compiled.update(shards, tf.reduce_sum(batch["weights"]))
        return self._logs(self._compiled.loss_trackers.values())

    def _gradients(self, batch: Batch, global_rows: Tensor, seeds: Seeds) -> _ShardResult:
        with tf.GradientTape() as tape:
            by_name = self._compiled.losses(batch, seeds)
            totals = {name: tf.reduce_sum(batch["weights"] * x) for name, x in by_name.items()}
            objective = totals["loss"] / global_rows
        weights = self.trainable_weights
        return _ShardResult(totals, gradients.compact(tape.gradient(objective, weights), weights))

    def _update(self, shards: list[_ShardResult], examples: Tensor) -> None:
        totals, summed = tf.nest.map_structure(gradients.add, *shards)
        gradients.apply(self.optimizer, summed, self.trainable_weights)
        for name, tracker in self._compiled.loss_trackers.items():
            tracker.update_state(tf.math.divide_no_nan(totals[name], examples), examples)

    def test_step(self, batch: Batch) -> dict[str, Tensor]:
        ranks = self.compute_ranks(batch)
        for metric in self._compiled.rank_metrics:
            metric.update_state(ranks, batch.get("weights"))
        return self._logs(self._compiled.rank_metrics)

    def _logs(self, metrics: Iterable[keras.metrics.Metric]) -> dict[str, Tensor]:
        # Keras averages the workers' logs over their first axis, so there they need one.
        spread = isinstance(self.distribute_strategy, tf.distribute.MultiWorkerMirroredStrategy)
        return {m.name: tf.reshape(m.result(), [1] if spread else []) for m in metrics}

    def fit(self, x: tf.data.Dataset = None, *args: Any, **kwargs: Any) -> keras.callbacks.History:
        """Keras's `fit`, on batches such as `kg.batches("train")`."""
        if not self.compiled:
            raise InputError("Call `compile()` before `fit()`.")
        self.prepare_fit(functools.cache(lambda: examples_of(x)))
        if not self.optimizer.built:
            with self.distribute_strategy.scope():
                self.optimizer.build(self.trainable_weights)
        return super().fit(x, *args, **{"shuffle": False} | kwargs)

    def evaluate(self, x: tf.data.Dataset = None, *args: Any, **kwargs: Any) -> Any:
        """Keras's `evaluate`, on `kg.batches("valid")` or `"test"`. It needs no `compile`."""
        if not self.compiled:
            self.compile()
        return super().evaluate(x, *args, **kwargs)


def _shards(batch: Batch) -> list[Batch]:
    """XLA runs loops on one core, so a CPU takes a batch as several programs side by side."""
    rows = batch["heads"].shape[0]
    wanted = 1 if on_gpu() or rows is None else -(-rows // _ROWS_PER_SHARD)
    count = math.gcd(min(wanted, _MOST_SHARDS), rows or 1)
    parts = [tf.split(tensor, count) for tensor in tf.nest.flatten(batch)]
    return [tf.nest.pack_sequence_as(batch, shard) for shard in zip(*parts, strict=True)]
