"""The Poincare ball of curvature `-c`.

Points are `[..., d]`; `c` is a scalar or `[..., 1]`. Every result is clipped to the radius
`MAX_RADIUS / sqrt(c)`, which keeps float32 accurate.
"""

from keras import ops

from tfkge.ops.basics import TINY, Tensor, safe_sqrt, sq_norm

MAX_RADIUS = 0.996


def exp_scale(tangent_sq_norm: Tensor, c: Tensor) -> Tensor:
    """`tanh(sqrt(c)|v|) / (sqrt(c)|v|)`, the factor by which `exp_map` shrinks `v`."""
    length = safe_sqrt(c * tangent_sq_norm)
    return ops.minimum(ops.tanh(length), MAX_RADIUS) / length


def exp_map(v: Tensor, c: Tensor) -> Tensor:
    """Maps a tangent vector at the origin into the ball."""
    return v * exp_scale(sq_norm(v), c)


def clip_scale(point_sq_norm: Tensor, c: Tensor) -> Tensor:
    """The factor, at most 1, that brings a point back inside the clipped ball."""
    return MAX_RADIUS / ops.sqrt(ops.maximum(c * point_sq_norm, MAX_RADIUS**2))


def mobius_add(x: Tensor, y: Tensor, c: Tensor) -> Tensor:
    """`((1 + 2c x.y + c|y|^2) x + (1 - c|x|^2) y) / (1 + 2c x.y + c^2 |x|^2 |y|^2)`."""
    total = x + y
    of_sum, of_x = mobius_factors(sq_norm(x), sq_norm(y), sq_norm(total), c)
    return of_sum * total + of_x * x


def mobius_factors(x_sq: Tensor, y_sq: Tensor, sum_sq: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
    """`(a, b)` such that `x (+) y = a (x + y) + b x`, from the squared norms of `x`, `y`, `x + y`.

    In this form nothing cancels, even for opposite points at the edge.
    """
    x_room = 1 - c * x_sq
    denominator = ops.maximum(x_room * (1 - c * y_sq) + c * sum_sq, TINY)
    scale = clip_scale(sum_sq / denominator, c) / denominator
    return scale * x_room, scale * c * sum_sq


def lorentz_factors(point_sq_norm: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
    """`(a, g)` such that `(1 + a, g x)` is the point `x` on the unit hyperboloid.

    Leaving the 1 out keeps distances accurate when training drives `c` towards zero.
    """
    inverse_room = 2 / (1 - c * point_sq_norm)
    return inverse_room * c * point_sq_norm, inverse_room * ops.sqrt(c)


def tangent_lorentz_factors(tangent_sq_norm: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
    """`(a, g)` such that `(1 + a, g v)` is `exp_map(v)` on the unit hyperboloid."""
    shrink = exp_scale(tangent_sq_norm, c)
    height, stretch = lorentz_factors(shrink * shrink * tangent_sq_norm, c)
    return height, stretch * shrink


@ops.custom_gradient
def sq_arccosh1p(u: Tensor) -> tuple[Tensor, object]:
    """`arccosh(1 + u)^2`: with `1 + u = x0 y0 - x . y` it is `c` times the squared distance.

    The derivative, `2 arccosh(1 + u) / sqrt(u (u + 2))`, tends to 2 at zero. Writing it out keeps
    it finite there, and costs less than the chain rule.
    """
    u = ops.maximum(u, 1e-12)
    root = ops.sqrt(u * (u + 2))
    angle = ops.log(1 + (u + root))
    return angle * angle, lambda upstream: upstream * 2 * angle / root
