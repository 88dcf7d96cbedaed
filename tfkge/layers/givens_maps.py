"""The relation-specific linear maps that hyperbolic scorers share with their Euclidean twins."""

import math

import keras
from keras import ops

from tfkge.layers.scorer import Scorer
from tfkge.ops import givens
from tfkge.ops.basics import Tensor, dot, rows


class GivensMaps(Scorer):
    """Gives a scorer `rotate`, `reflect` and `attend`, and weights for those that it names."""

    dim_multiple = 2
    map_weights: tuple[str, ...] = ()
    rotation: keras.Variable
    reflection: keras.Variable
    attention: keras.Variable

    def build(self, input_shape: object = None) -> None:
        super().build(input_shape)
        for name in self.map_weights:
            angles = None if name == "attention" else keras.initializers.RandomUniform(-1, 1)
            setattr(self, name, self.add_relation_weight(name, initializer=angles))

    def rotate(self, x: Tensor, relations: Tensor) -> Tensor:
        return givens.rotate(x, rows(givens.unit_pairs(self.rotation), relations))

    def reflect(self, x: Tensor, relations: Tensor) -> Tensor:
        return givens.reflect(x, rows(givens.unit_pairs(self.reflection), relations))

    def attend(self, x: Tensor, relations: Tensor) -> Tensor:
        """Mixes `y` in {`Rot x`, `Ref x`} with weights `softmax(a . y / sqrt(d))`."""
        reflected = self.reflect(x, relations)
        gap = self.rotate(x, relations) - reflected
        # A softmax over two is the sigmoid of their difference.
        weight = ops.sigmoid(dot(rows(self.attention, relations), gap) / math.sqrt(self.dim))
        return reflected + weight * gap
