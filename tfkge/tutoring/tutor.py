"""The Tutor: a small network that ranks a query's candidates by their features."""

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from tfkge.datasets.triples import Ids
from tfkge.ops.basics import Tensor, rows
from tfkge.ops.softmax import log_sum_exp, softplus

#: The logit of a candidate that is a known answer, and so no rival.
EXCLUDED = -1e4
_HIDDEN = 48
_QUERIES_PER_STEP = 128
_PASSES = 6
_STEPS_PER_CALL = 50
_FEWEST_CALLS, _MOST_CALLS = 4, 20
_RATE = 1e-2


class Tutor(keras.Model):
    """Adds a correction to the first feature, the teachers' score. It starts with none.

    Call argument: `[B, K, F]` features, `[B]` relations, and which of the `[B, K]` are known.
    """

    def __init__(self, num_relations: int, features: np.ndarray) -> None:
        super().__init__()
        sample = features[:: len(features) // 2000 + 1].reshape(-1, features.shape[-1])
        self._mean = sample.mean(axis=0) if len(sample) else np.float32(0)
        # A feature that barely varies here must not be blown up where it does.
        self._scale = 1 / np.maximum(sample.std(axis=0), 0.1) if len(sample) else np.float32(1)
        self.first = keras.layers.Dense(_HIDDEN)
        self.second = keras.layers.Dense(_HIDDEN // 2, "relu")
        self.last = keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros")
        self.shared_slopes = self.add_weight(shape=features.shape[-1:], initializer="zeros")
        self.slopes, self.shifts = (
            self.add_weight(
                shape=(2 * num_relations, width),
                initializer="zeros",
                regularizer=keras.regularizers.L2(decay),
            )
            for width, decay in ((features.shape[-1], 1e-3), (_HIDDEN, 1e-4))
        )

    def call(self, inputs: tuple[Tensor, Tensor, Tensor]) -> Tensor:
        features, relations, is_known = inputs
        x = (features - self._mean) * self._scale
        slopes, shifts = (rows(w, relations)[:, None] for w in (self.slopes, self.shifts))
        deep = self.last(self.second(ops.relu(self.first(x) + shifts)))[..., 0]
        correction = deep + ops.sum(x * (slopes + self.shared_slopes), axis=-1)
        return ops.where(is_known, EXCLUDED, features[..., 0] + correction)


def fitted_tutor(
    num_relations: int,
    inputs: tuple[np.ndarray, Ids, np.ndarray],
    is_answer: np.ndarray,
    seed: int,
) -> Tutor:
    """Trained to put each answer above the candidates that are no answers."""
    tutor, count = Tutor(num_relations, inputs[0]), len(is_answer)
    tutor(tuple(np.zeros((1, *x.shape[1:]), x.dtype) for x in inputs))
    if not count:
        return tutor
    calls = _PASSES * count // (_QUERIES_PER_STEP * _STEPS_PER_CALL)
    steps = _STEPS_PER_CALL * int(np.clip(calls, _FEWEST_CALLS, _MOST_CALLS))
    tutor.compile(
        keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(_RATE, steps)),
        _ranking_loss,
        steps_per_execution=_STEPS_PER_CALL,
        jit_compile=True,
    )
    examples = tf.nest.map_structure(tf.constant, (inputs, is_answer.astype(np.float32)))
    draws = np.random.default_rng(seed).integers(count, size=(steps, _QUERIES_PER_STEP))
    batches = tf.data.Dataset.from_tensor_slices(draws).map(
        lambda chosen: tf.nest.map_structure(lambda x: tf.gather(x, chosen), examples)
    )
    tutor.fit(batches, shuffle=False, verbose=0)
    return tutor


def _ranking_loss(is_answer: Tensor, logits: Tensor) -> Tensor:
    rivals = log_sum_exp(logits + EXCLUDED * is_answer)
    return ops.sum(is_answer * softplus(rivals - logits), axis=1)
