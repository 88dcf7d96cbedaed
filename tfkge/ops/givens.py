"""Givens rotations and reflections.

Coordinate `i` is paired with coordinate `i + d/2`: halves vectorise, where neighbours do not.
"""

from keras import ops

from tfkge.ops.basics import Tensor, safe_sqrt


def unit_pairs(pairs: Tensor) -> Tensor:
    """Normalises each pair of `[..., d]` to `(cos, sin)`."""
    u, v = ops.split(pairs, 2, axis=-1)
    length = safe_sqrt(u * u + v * v)
    return ops.concatenate([u / length, v / length], axis=-1)


def rotate(x: Tensor, angles: Tensor) -> Tensor:
    """`(cos u - sin v, sin u + cos v)`, which is the complex product of `x` and `angles`."""
    u, v = ops.split(x, 2, axis=-1)
    cos, sin = ops.split(angles, 2, axis=-1)
    return ops.concatenate([cos * u - sin * v, sin * u + cos * v], axis=-1)


def reflect(x: Tensor, angles: Tensor) -> Tensor:
    """`(cos u + sin v, sin u - cos v)`."""
    u, v = ops.split(x, 2, axis=-1)
    return rotate(ops.concatenate([u, -v], axis=-1), angles)
