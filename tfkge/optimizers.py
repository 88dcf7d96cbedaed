"""An optimiser whose step costs only the rows that the batch used, and its schedule."""

import math
from typing import Any

import keras
import tensorflow as tf

from tfkge.errors import require
from tfkge.ops.basics import Tensor
from tfkge.serialization import constructor_config, register


@register
class RowAdam(keras.optimizers.Optimizer):
    """Adam with `beta_1 = 0`, exactly, at the cost of only the rows that have a gradient.

    Without momentum an unused row does not move, and its second moment only decays. That decay is
    made up when the row is next used. Repeated rows are summed before they are squared.
    """

    def __init__(
        self,
        learning_rate: Any = 5e-3,
        beta_2: float = 0.999,
        epsilon: float = 1e-12,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        require(0 < beta_2 < 1, "beta_2", "between 0 and 1", beta_2)
        self.beta_2 = beta_2
        self.epsilon = epsilon

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"beta_2": self.beta_2, "epsilon": self.epsilon}

    def build(self, variables: list[keras.Variable]) -> None:
        if self.built:
            return
        super().build(variables)
        self._moments = [self.add_variable_from_reference(v, "moment") for v in variables]
        self._last_steps = [
            self.add_variable(v.shape[:1], dtype="int64", name="last_step") for v in variables
        ]

    def update_step(self, gradient: Any, variable: tf.Variable, learning_rate: Tensor) -> None:
        index = self._get_variable_index(variable)
        moment, last_step = self._moments[index].value, self._last_steps[index].value
        ids = gradient.indices if isinstance(gradient, tf.IndexedSlices) else None
        if ids is not None:
            gradient = _sum_repeats(gradient, variable.shape[0])

        def read(state: tf.Variable) -> Tensor:
            return state.read_value() if ids is None else tf.gather(state, ids)

        def write(state: tf.Variable, value: Tensor) -> None:
            self.assign(state, value if ids is None else tf.IndexedSlices(value, ids))

        def decay(steps: Tensor) -> Tensor:
            return tf.exp(tf.cast(steps, gradient.dtype) * math.log(self.beta_2))

        step = tf.cast(self.iterations + 1, tf.int64)
        idle = step - read(last_step)
        kept = decay(idle)[(..., *[None] * (len(gradient.shape) - len(idle.shape)))]
        new_moment = kept * read(moment) + (1 - self.beta_2) * gradient * gradient
        rate = tf.cast(learning_rate, gradient.dtype) * tf.sqrt(1 - decay(step))
        change = rate * gradient / (tf.sqrt(new_moment) + self.epsilon)
        write(variable, read(variable) - change)
        write(moment, new_moment)
        write(last_step, tf.fill(tf.shape(idle), step))


def _sum_repeats(gradient: tf.IndexedSlices, table_rows: int) -> Tensor:
    """For each slice, the sum of all slices of its row. Shapes stay fixed, as XLA needs."""
    positions = tf.range(tf.size(gradient.indices))
    last = tf.math.unsorted_segment_max(positions, gradient.indices, table_rows)
    owner = tf.gather(last, gradient.indices)
    return tf.gather(tf.math.unsorted_segment_sum(gradient.values, owner, tf.size(owner)), owner)


@register
class HoldThenDecay(keras.optimizers.schedules.LearningRateSchedule):
    """`peak` for the first half of `steps`, then falling in a line to zero."""

    def __init__(self, peak: float, steps: int) -> None:
        self.peak = peak
        self.steps = steps

    def __call__(self, step: Tensor) -> Tensor:
        remaining = 1 - keras.ops.cast(step, "float32") / self.steps
        return self.peak * keras.ops.clip(2 * remaining, 0.0, 1.0)

    def get_config(self) -> dict[str, Any]:
        return constructor_config(self, keras.optimizers.schedules.LearningRateSchedule)
