"""A product of `d` Poincare discs with `c = 1`. A point is `[..., 2d]`, paired as in `givens`."""

from keras import ops

from tfkge.ops import poincare
from tfkge.ops.basics import Tensor


def sq_norms(x: Tensor) -> Tensor:
    """`[..., d]`: the squared norm in each disc."""
    return ops.add(*ops.split(x * x, 2, axis=-1))


def scale(x: Tensor, factors: Tensor) -> Tensor:
    """Multiplies each disc's point by its one of the `[..., d]` factors."""
    return x * ops.concatenate([factors, factors], axis=-1)


def exp_map(v: Tensor) -> Tensor:
    return scale(v, poincare.exp_scale(sq_norms(v), 1.0))


def mobius_add(x: Tensor, y: Tensor) -> Tensor:
    of_sum, of_x = poincare.mobius_factors(sq_norms(x), sq_norms(y), sq_norms(x + y), 1.0)
    return scale(x + y, of_sum) + scale(x, of_x)


def angle_between(x: Tensor, y: Tensor) -> Tensor:
    """`[..., d]`: the angle at the origin in each disc, from 0 to pi."""
    (xu, xv), (yu, yv) = ops.split(x, 2, axis=-1), ops.split(y, 2, axis=-1)
    # The offset keeps the gradient finite where a point is the origin.
    return ops.arctan2(ops.abs(xu * yv - xv * yu) + 1e-9, xu * yu + xv * yv)
