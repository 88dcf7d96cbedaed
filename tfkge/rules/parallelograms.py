"""SpeedE's Theorem 4.1 by construction: parallelograms that capture each rule and no other."""

from typing import NamedTuple

import numpy as np

from tfkge._support.errors import require
from tfkge.layers import SpeedE


class Parallelogram(NamedTuple):
    """`|h - head_center - tail_slope t| <= w` and `|t - tail_center - head_slope h| <= w`."""

    head_center: float
    tail_center: float
    tail_slope: float
    head_slope: float

    def mirrored(self) -> Parallelogram:
        """The inverse relation: the reflection in the line `h = t`."""
        return Parallelogram(self.tail_center, self.head_center, self.head_slope, self.tail_slope)

    def corners(self, width: float = 1.0) -> np.ndarray:
        """`[4, 2]` points `(h, t)`, in order round the edge."""
        sides = np.array([[1, -self.tail_slope], [-self.head_slope, 1]])
        offsets = width * np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]])
        return np.linalg.solve(sides, (offsets + self[:2]).T).T


_LOPSIDED = Parallelogram(-0.25, 0.75, -0.25, 0.5)

#: For `w = 1` and one dimension. Apart from what its rule needs, each set is in general position.
PARALLELOGRAMS = {
    # Its own mirror image.
    "symmetry": [Parallelogram(0, 0, 0.5, 0.5)],
    # Clear of its mirror image.
    "anti-symmetry": [Parallelogram(1.75, -1.25, 0, 0.5)],
    "inversion": [_LOPSIDED, _LOPSIDED.mirrored()],
    # The third covers every (x, z) that the first two reach through some y.
    "composition": [
        Parallelogram(-0.5, -0.75, -0.75, 1),
        Parallelogram(0.5, 2, 1, -2.25),
        Parallelogram(-0.25, 0.5, 0.25, -0.25),
    ],
    # Steeper slopes make a smaller parallelogram, which fits inside the second.
    "hierarchy": [Parallelogram(0.75, 0.25, -2.75, 1.5), Parallelogram(-0.25, 0.75, 0.75, -0.5)],
    # The third covers the overlap of the first two, and neither of them.
    "intersection": [
        Parallelogram(-0.75, 0.5, 0.75, -1.75),
        Parallelogram(1.25, 0.75, 0, -0.25),
        Parallelogram(0.5, 0.25, 0.25, 0.5),
    ],
    # Clear of each other.
    "mutual exclusion": [Parallelogram(-0.25, -1, -0.25, 0.75), Parallelogram(-2.5, 0.25, 0, 0.75)],
}


def capturing_scorer(rule: str, entities: np.ndarray, band_width: float = 1.0) -> SpeedE:
    """A SpeedE whose relations capture `rule`, whatever the `[N, d]` embeddings `entities` are.

    `is_inside` gives its true triples. Every dimension has the same parallelograms.
    """
    require(rule in PARALLELOGRAMS, "rule", f"one of {list(PARALLELOGRAMS)}", rule)
    shapes = PARALLELOGRAMS[rule]
    num_entities, dim = entities.shape
    scorer = SpeedE(num_entities, len(shapes), dim, band_width=band_width, slopes="paper")
    scorer.build(None)
    table = np.array([*shapes, *(shape.mirrored() for shape in shapes)])
    scorer.entity.assign(entities)
    scorer.center.assign(band_width * table[:, :2].repeat(dim, axis=1))
    scorer.slope.assign(table[:, 2:].repeat(dim, axis=1))
    for weight in (scorer.lower_slope, scorer.slope_gap):
        weight.assign(np.ones(weight.shape))
    return scorer
