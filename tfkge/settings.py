"""Plain, frozen settings. This module loads neither Keras nor TensorFlow."""

import dataclasses
from collections.abc import Sequence
from typing import Literal

from tfkge.errors import require

STRATEGIES = ("auto", "single", "mirrored")


@dataclasses.dataclass(frozen=True)
class Negatives:
    """The tails against which a true triple is contrasted. Its own tail never counts as one.

    Args:
        count: How many to draw, uniformly, or "all" for every entity.
        shared: One list for the whole batch, which makes its scores one matmul, or one for each
            example.
        filtered: Ignore the query's other training answers too. It pays where queries have many.
        resampled: Score all `count`, but differentiate only this many for each example, drawn by
            their shares of the gradient. It is unbiased, and much faster for scorers that are not
            a matmul.
    """

    count: int | Literal["all"] = 256
    shared: bool = True
    filtered: bool = False
    resampled: int | None = None

    def __post_init__(self) -> None:
        is_count = isinstance(self.count, int) and self.count > 0
        require(is_count or self.count == "all", "count", 'positive or "all"', self.count)
        if self.resampled is not None:
            divides = (
                self.count != "all" and self.resampled > 0 and self.count % self.resampled == 0
            )
            require(divides, "resampled", "a divisor of `count`", self.resampled)


@dataclasses.dataclass(frozen=True)
class Distillation:
    """MulDE's settings.

    Args:
        top_k: K, the number of candidates for each query; at most every entity.
        alpha: The weight of the soft loss; the hard loss gets `1 - alpha`.
        temperature: Divides the soft labels, which as a sum over teachers are sharper than any
            one model's scores. 1 is the paper's loss.
        l2: Eq. 13's weight on the sum of the squares of all trained weights.
        refresh_every: Epochs for which the top K and the teachers' scores are kept. 0 takes them
            at every step, as the paper does.
        random_candidates: Ablation: the answer and uniform draws in place of the top K.
        relation_scaling, contrast_attention: The Senior's mechanisms; False is an ablation.
    """

    top_k: int = 300
    alpha: float = 0.1
    temperature: float = 1.0
    l2: float = 0.0
    refresh_every: int = 5
    random_candidates: bool = False
    relation_scaling: bool = True
    contrast_attention: bool = True

    def __post_init__(self) -> None:
        require(self.top_k > 1, "top_k", "at least 2", self.top_k)
        require(0 <= self.alpha <= 1, "alpha", "from 0 to 1", self.alpha)
        require(self.temperature > 0, "temperature", "positive", self.temperature)
        require(self.l2 >= 0, "l2", "zero or more", self.l2)
        require(self.refresh_every >= 0, "refresh_every", "zero or more", self.refresh_every)

    @property
    def keeps_candidates(self) -> bool:
        return self.refresh_every > 0 and not self.random_candidates


@dataclasses.dataclass(frozen=True)
class Layout:
    """How to read a table of triples. What is left as None is worked out, or asked for.

    Args:
        columns: The head, relation and tail columns, by header name or by position from 1.
        delimiter: One character, "tab", or "space" for any run of white space.
        header: Whether the first row names the columns.
        truth_column: A column that marks rows as true (1) or false (0, -1). Only the true are read.
        encoding: The text's encoding.
    """

    columns: Sequence[str | int] | None = None
    delimiter: str | None = None
    header: bool | None = None
    truth_column: str | int | None = None
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        three = self.columns is None or len(set(self.columns)) == len(self.columns) == 3
        require(three, "columns", "three different columns: head, relation, tail", self.columns)
        single = self.delimiter in (None, "tab", "space") or len(self.delimiter or "") == 1
        require(single, "delimiter", 'one character, "tab" or "space"', self.delimiter)
