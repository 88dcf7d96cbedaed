"""From a triple's two scores to its one probability.

The formulas take NumPy arrays or tensors, so that an export has the same ones.
"""

import dataclasses
import sys
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from tfkge._support.errors import require

type Tensor = Any

#: The share of true triples in a list, for a model that has to assume one.
DEFAULT_BASE_RATE = 0.5
#: Rates of missing answers are stored in a byte each, in steps of this on a log scale.
LOG_RATE_STEP = 1 / 6
_LARGEST_EXPONENT = 80.0


@dataclasses.dataclass(frozen=True, eq=False)
class MissingFactOdds:
    """The odds that a triple is one of the graph's missing facts.

    The inputs are the triple's two scores, their gap, `rate(h, r)`, `rate(t, r')`, whether a
    companion implies it, and 1. A `rate` is the log of how many answers such a query usually lacks,
    and `r'` is the reciprocal. Each relation weighs the inputs, and bends their sum. One curve then
    makes that the log odds.
    A score only ranks one query's answers. The rates make a query without sense unlikely.

    Args:
        roles: For each entity, its group of those that have the same kinds of fact.
        log_rates: `[roles, 2 relations]`, in steps of `LOG_RATE_STEP`.
        ceilings: `[2]`. A score above those of nearly all facts is no stronger evidence.
        weights: `[relations, 7]`.
        bends: `[relations, 4]`: the slopes before, between and after two `joints`, and a shift.
        knots, slopes, intercept: A rising, piecewise linear curve, with a slope before each knot
            and one after the last.
    """

    roles: np.ndarray
    log_rates: np.ndarray
    ceilings: np.ndarray
    weights: np.ndarray
    joints: np.ndarray
    bends: np.ndarray
    knots: np.ndarray
    slopes: np.ndarray
    intercept: np.ndarray

    def log_odds(self, triples: Tensor, scores: Tensor, is_implied: Tensor = False) -> Tensor:
        """`[n]`, of `[n, 3]` ids and their `[2, n]` scores as a tail and as a head."""
        bent = self.bent(self.inputs(triples, scores, is_implied), triples[:, 1])
        return _ops(bent).sum(stretches(bent, self.knots) * self.slopes, axis=1) + self.intercept

    def bent(self, inputs: Tensor, relations: Tensor) -> Tensor:
        ops = _ops(inputs)
        linear = ops.sum(inputs * ops.take(self.weights, relations, axis=0), axis=1)
        bends = ops.take(self.bends, relations, axis=0)
        return bends[:, 3] + ops.sum(stretches(linear, self.joints) * bends[:, :3], axis=1)

    def inputs(self, triples: Tensor, scores: Tensor, is_implied: Tensor) -> Tensor:
        """`[n, 7]`."""
        ops, (heads, relations, tails) = _ops(scores), (triples[:, i] for i in range(3))
        reciprocals = relations + self.log_rates.shape[1] // 2
        rates = [self.log_rate(heads, relations), self.log_rate(tails, reciprocals)]
        as_tail, as_head = (ops.minimum(scores[i], self.ceilings[i]) for i in range(2))
        gap = ops.abs(as_tail - as_head)
        flags = [ops.zeros_like(gap) + np.float32(is_implied), ops.ones_like(gap)]
        return ops.stack([as_tail, as_head, gap, *rates, *flags], axis=1)

    def log_rate(self, heads: Tensor, relations: Tensor) -> Tensor:
        ops = _ops(heads)
        roles = ops.array(ops.take(self.roles, heads, axis=0), "int32")
        steps = ops.take(self.log_rates.ravel(), roles * self.log_rates.shape[1] + relations, 0)
        return ops.array(steps, "float32") * LOG_RATE_STEP


def _ops(x: Tensor) -> Any:
    """NumPy, or for a tensor Keras's functions of the same names."""
    return np if isinstance(x, np.ndarray) else sys.modules["keras"].ops


def _sigmoid(x: Tensor) -> Tensor:
    ops = _ops(x)
    return 1 / (1 + ops.exp(ops.minimum(-x, _LARGEST_EXPONENT)))


def stretches(x: Tensor, knots: np.ndarray) -> Tensor:
    """`[n, knots + 1]`: how far each of `[n]` has come before the first knot, and after each."""
    starts, widths = np.append(knots[0], knots), np.diff(knots, prepend=knots[0], append=1e30)
    lows = np.append(-1e30, np.zeros(len(knots)))
    ops = _ops(x)
    return ops.minimum(
        ops.maximum(x[:, None] - starts.astype("f"), lows.astype("f")), widths.astype("f")
    )


@dataclasses.dataclass(frozen=True, eq=False)
class Calibration:
    """A model's probabilities.

    Args:
        missing: The default meaning. None if too few facts were held out to fit it.
        listed: For a list of which half is true, `log odds = listed . (tail score, head score, 1)`.
        verified: Whether that list's false triples were given by the user, rather than drawn.
    """

    missing: MissingFactOdds | None
    listed: np.ndarray
    verified: bool = False

    def base_rate(self, given: float | None) -> float | None:
        """The share of true triples that is assumed; None for the chance of a missing fact."""
        require(given is None or 0 < given < 1, "base_rate", "between 0 and 1", given)
        return given or (DEFAULT_BASE_RATE if self.verified or not self.missing else None)

    def probabilities(
        self,
        triples: Tensor,
        scores: Tensor,
        base_rate: float | None = None,
        is_implied: Tensor = False,
    ) -> Tensor:
        """`[n]`, of `[n, 3]` ids and their `[2, n]` scores as a tail and as a head."""
        if share := self.base_rate(base_rate):
            tail, head, intercept = self.listed.tolist()
            prior = float(np.log(share / (1 - share)))
            return _sigmoid(tail * scores[0] + head * scores[1] + intercept + prior)
        assert self.missing
        return _sigmoid(self.missing.log_odds(triples, scores, is_implied))

    def assumption(self, base_rate: float | None = None) -> str:
        if not (share := self.base_rate(base_rate)):
            return (
                "A probability is the chance of being one of the graph's missing facts, if it "
                "lacks about as many as were held out."
            )
        others = "like the verified false triples" if self.verified else "of the right types"
        return (
            f"Probabilities assume a base rate of {share:g}: that share of the triples is "
            f"true, and the rest are false but {others}."
        )

    def to_arrays(self) -> dict[str, np.ndarray]:
        missing = dataclasses.asdict(self.missing) if self.missing else {}
        return missing | {"listed": self.listed, "verified": np.array(self.verified)}

    @classmethod
    def from_arrays(cls, stored: Mapping[str, np.ndarray]) -> Self:
        arrays = dict(stored)
        listed, verified = arrays.pop("listed"), bool(arrays.pop("verified"))
        return cls(MissingFactOdds(**arrays) if arrays else None, listed, verified)
