"""Chooses a `tf.distribute` strategy by name."""

import functools

import tensorflow as tf

from tfkge.errors import require
from tfkge.settings import STRATEGIES


@functools.cache  # Two mirrored strategies in one process can confuse their collective operations.
def strategy(name: str = "auto") -> tf.distribute.Strategy:
    """`auto` mirrors over the GPUs if there are several. `mirrored` without any uses the CPUs."""
    require(name in STRATEGIES, "strategy", f"one of {STRATEGIES}", name)
    gpus = tf.config.list_logical_devices("GPU")
    if name == "mirrored" or (name == "auto" and len(gpus) > 1):
        return tf.distribute.MirroredStrategy(gpus or tf.config.list_logical_devices("CPU"))
    return tf.distribute.get_strategy()
