"""MulDE's Keras model: the Junior, its teachers and the Senior."""

import dataclasses
import functools
import math
import os
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from tfkge._support.errors import InputError, require
from tfkge._support.serialization import register
from tfkge.datasets import Vocabulary
from tfkge.datasets.triples import Ids
from tfkge.layers import Scorer, Senior
from tfkge.methods.mulde.candidates import Candidates
from tfkge.methods.mulde.settings import MulDESettings
from tfkge.models import LinkPredictor, Predictor
from tfkge.ops.basics import Batch, Tensor, query_keys
from tfkge.ops.softmax import log_sum_exp, softmax_divergence
from tfkge.training import ScorerTrainer
from tfkge.training.resampling import resampled_losses
from tfkge.training.seeds import Seeds

# Attention is uniform long before, and float32 overflows at 89.
_LARGEST_LOG_GAMMA = 30


@register
class MulDE(ScorerTrainer):
    """Trains `junior`, in place, from the data and from frozen copies of `teachers`.

    Args:
        junior: The model to train. Use or save it afterwards: it does not need the teachers.
        teachers: Trained models with the Junior's labels, of any scorers and dimensions.
        **settings: The fields of `recipes.Distillation`, such as `top_k` and `alpha`.
    """

    loss_names = ("loss", "soft_loss", "hard_loss", "senior_loss")

    def __init__(
        self,
        junior: LinkPredictor,
        teachers: Sequence[Predictor],
        name: str | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(name=name)
        require(isinstance(junior, LinkPredictor), "junior", "a `LinkPredictor`", junior)
        require(len(teachers) > 0, "teachers", "at least one model", teachers)
        self.settings = MulDESettings(**settings)
        self.junior = junior
        self.teachers = [_frozen_copy(teacher, junior, i) for i, teacher in enumerate(teachers)]
        self.senior = Senior(
            junior.scorer.num_relations,
            len(teachers),
            self.settings.relation_scaling,
            self.settings.contrast_attention,
        )
        self.gamma = self.add_weight(name="gamma", shape=(), initializer="ones", trainable=False)
        self.built = True

    @property
    def scorer(self) -> Scorer:  # type: ignore[override]
        return self.junior.scorer

    @property
    def vocabulary(self) -> Vocabulary:  # type: ignore[override]
        return self.junior.vocabulary

    @property
    def _k(self) -> int:
        return min(self.settings.top_k, self.scorer.num_entities)

    def compile(self, *args: Any, **kwargs: Any) -> None:
        """As `LinkPredictor.compile`; `loss` and `negatives` define the hard loss."""
        super().compile(*args, **kwargs)
        tiled, compiler = self._scoring.tiled, self._compiled.compiler
        self._candidates = Candidates(self.scorer, self.teachers, self._k, tiled, compiler)

    def save(self, filepath: str | os.PathLike[str], overwrite: bool = True, **kwargs: Any) -> None:
        """As `LinkPredictor.save`, with the Junior's facts."""
        self.junior.save_within(self, filepath, overwrite, **kwargs)

    def fit(self, x: tf.data.Dataset = None, *args: Any, **kwargs: Any) -> keras.callbacks.History:
        """Keras's `fit`, which here also advances gamma and refreshes kept candidates."""
        first_epoch = True

        def begin_epoch(epoch: int, _: object) -> None:
            nonlocal first_epoch
            steps = epoch // self.settings.epochs_per_gamma_step
            self.gamma.assign(math.exp(min(steps, _LARGEST_LOG_GAMMA)))
            if self._candidates.keeps and (first_epoch or epoch % self.settings.refresh_every == 0):
                self._candidates.refresh()
            first_epoch = False

        hook = keras.callbacks.LambdaCallback(on_epoch_begin=begin_epoch)
        callbacks = [hook, *(kwargs.pop("callbacks", None) or [])]
        return super().fit(x, *args, callbacks=callbacks, **kwargs)

    def prepare_fit(self, examples: Callable[[], Ids]) -> None:
        super().prepare_fit(examples)
        self.junior.forget_measurements()
        entities = self.scorer.num_entities
        if self.settings.keeps_candidates and not self.settings.pool_size(entities):
            heads, relations, _ = examples().T
            queries = np.unique(query_keys(heads, relations, self.scorer.num_relations))
            fits = self.settings.kept_bytes(entities, len(queries), len(self.teachers))
            self._candidates.track(queries if fits else None)
            self.train_function = None  # It has captured the last fit's candidates.

    def complete_batch(self, batch: Batch, seeds: Seeds) -> Batch:
        """Lines 6 to 11 of Algorithm 1: the candidates, and the teachers' scores of them."""
        query = (batch["heads"], batch["relations"])
        if self.settings.random_candidates or self.settings.pool_size(self.scorer.num_entities):
            others = self._drawn(*query, seeds.own("candidates"))
            candidates = tf.concat([batch["tails"][:, None], others], axis=1)
            scores = self._candidates.ask(*query, candidates)
        else:
            candidates, *scores = self._candidates.kept_or_mined(*query)
        return batch | {"candidates": candidates, "teacher_scores": scores}

    def _drawn(self, heads: Tensor, relations: Tensor, seed: Tensor) -> Tensor:
        """`[B, K - 1]` random entities, or the Junior's best of a random pool."""
        entities, count = self.scorer.num_entities, self._k - 1
        if self.settings.random_candidates:
            return tf.random.stateless_uniform([tf.size(heads), count], seed, 0, entities, tf.int32)
        # One from each of equal stretches, so that none repeats.
        edges = np.linspace(0, entities, self.settings.pool_size(entities) + 1).astype(np.int32)
        offsets = tf.random.stateless_uniform([len(edges) - 1], seed, 0, entities, tf.int32)
        pool = offsets % np.diff(edges) + edges[:-1]
        return self._scoring.tiled.top_k(heads, relations, count, pool)[1]

    def compute_losses(self, batch: Batch, seeds: Seeds) -> dict[str, Tensor]:
        """Eqs. 6 to 13. Only Eq. 12 trains the Senior, and only the others train the Junior."""
        settings, scorer = self.settings, self.scorer
        query = scorer.prepare(batch["heads"], batch["relations"], training=True)
        top_scores = scorer.score(query, scorer.view(batch["candidates"]))
        labels, summed = self.senior(
            batch["teacher_scores"],
            ops.stop_gradient(top_scores),
            batch["relations"],
            self.gamma,
        )
        loss = functools.partial(
            softmax_divergence, ops.stop_gradient(labels) / settings.temperature
        )
        if settings.resampled and 2 * settings.resampled < self._k:
            listed, seed = (batch["candidates"], top_scores), seeds.own("soft loss")
            soft = resampled_losses(loss, scorer, query, *listed, settings.resampled, seed)
        else:
            soft = loss(top_scores)
        hard = self._scoring.negative_sampling(query, batch, seeds)
        is_answer = ops.cast(batch["candidates"] == batch["tails"][:, None], "float32")
        senior = ops.sum(is_answer * (log_sum_exp(summed) - summed), axis=1)

        total = senior + settings.alpha * soft + (1 - settings.alpha) * hard
        if settings.l2:
            total += settings.l2 * sum(ops.sum(ops.square(w)) for w in self.trainable_weights)
        return {"loss": total, "soft_loss": soft, "hard_loss": hard, "senior_loss": senior}

    def get_config(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "junior": keras.saving.serialize_keras_object(self.junior),
            "teachers": [keras.saving.serialize_keras_object(scorer) for scorer in self.teachers],
            "settings": dataclasses.asdict(self.settings),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> MulDE:
        junior = keras.saving.deserialize_keras_object(config["junior"])
        scorers = map(keras.saving.deserialize_keras_object, config["teachers"])
        teachers = [LinkPredictor(scorer, junior.vocabulary) for scorer in scorers]
        settings = {"resampled": None} | config["settings"]  # Format 1 differentiated all K.
        return cls(junior, teachers, name=config["name"], **settings)


def _frozen_copy(teacher: Predictor, junior: LinkPredictor, position: int) -> Scorer:
    """A copy lives under the current distribution strategy, and leaves the caller's model as is."""
    if not isinstance(teacher, LinkPredictor):
        raise InputError(
            f"MulDE's teachers are scorers. Tutoring takes a {type(teacher).__name__}."
        )
    if teacher.vocabulary != junior.vocabulary:
        raise InputError(
            f"Teacher {position + 1} was trained with other labels than the Junior's: "
            f"{teacher.vocabulary.difference(junior.vocabulary)}."
        )
    scorer = teacher.scorer.copy()
    scorer.trainable = False
    return scorer
