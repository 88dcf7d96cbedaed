"""The candidates as a scorer sees them: reductions to `[B, C]`, never `[B, C, d]` itself."""

import abc
import functools
import itertools
from collections.abc import Callable

from keras import ops

from tfkge.ops.basics import Tensor, rows, sq_norm
from tfkge.ops.gathered_dot import gathered_dot

_UNROLLED = 32


class Tails(abc.ABC):
    """`C` candidates for each of `B` queries. Results broadcast to `[B, C]`."""

    def __init__(self, vectors: Tensor, bias: Tensor | None, ids: Tensor) -> None:
        self._vectors = vectors
        self.bias = bias
        self.ids = ids

    @abc.abstractmethod
    def dot(self, x: Tensor) -> Tensor:
        """`x[b] . t` for `x` of shape `[B, d]`."""

    @property
    def sq_norm(self) -> Tensor:
        """`|t|^2`."""
        return self._per_pair(sq_norm(self._vectors)[..., 0])

    def sum(self, term: Callable[..., Tensor], *operands: Tensor) -> Tensor:
        """`sum_i term(t[i], operand[b, i], ...)` for operands of shape `[B, d]`.

        With operands `n` times narrower than `t`, `term` is given `n` equal parts of `t`, such as
        the real and imaginary halves.
        """
        return self._reduce(term, operands, ops.sum, ops.add)

    def max(self, term: Callable[..., Tensor], *operands: Tensor) -> Tensor:
        """`max_i term(t[i], operand[b, i], ...)`; see `sum`."""
        return self._reduce(term, operands, ops.max, ops.maximum)

    def _per_pair(self, per_vector: Tensor) -> Tensor:
        return per_vector

    def _reduce(
        self,
        term: Callable[..., Tensor],
        operands: tuple[Tensor, ...],
        over_axis: Callable[..., Tensor],
        combine: Callable[[Tensor, Tensor], Tensor],
    ) -> Tensor:
        parts = _split_like(self._per_pair(self._vectors), operands[0])
        return over_axis(term(*parts, *(x[:, None] for x in operands)), axis=-1)


class SharedTails(Tails):
    """One `[C, d]` list for the whole batch, which may be every entity."""

    def dot(self, x: Tensor) -> Tensor:
        return ops.matmul(x, ops.transpose(self._vectors))

    def _per_pair(self, per_vector: Tensor) -> Tensor:
        return per_vector[None]

    def _reduce(
        self,
        term: Callable[..., Tensor],
        operands: tuple[Tensor, ...],
        over_axis: Callable[..., Tensor],
        combine: Callable[[Tensor, Tensor], Tensor],
    ) -> Tensor:
        # Unrolled, the terms fuse into one vectorised pass over [B, C].
        parts = [ops.transpose(part)[:, None] for part in _split_like(self._vectors, operands[0])]
        columns = [ops.transpose(x)[:, :, None] for x in operands]
        arguments, width = parts + columns, operands[0].shape[-1]

        def unrolled(start: Tensor, count: int) -> Tensor:
            block = (ops.slice(x, (start, 0, 0), (count, *ops.shape(x)[1:])) for x in arguments)
            coordinates = zip(*(ops.unstack(x, count) for x in block), strict=True)
            return functools.reduce(combine, itertools.starmap(term, coordinates))

        # Compiling hundreds of unrolled terms would take minutes, so most go round a loop.
        loops = 0 if width <= 2 * _UNROLLED else (width - 1) // _UNROLLED
        result = unrolled(loops * _UNROLLED, width - loops * _UNROLLED)
        if not loops:
            return result
        return ops.while_loop(
            lambda *_: True,
            lambda start, total: (start + _UNROLLED, combine(total, unrolled(start, _UNROLLED))),
            (0, result),
            maximum_iterations=loops,
        )[1]


class ListedTails(Tails):
    """A short list for each query, gathered as `[B, C, d]`."""

    def dot(self, x: Tensor) -> Tensor:
        if self._vectors.shape[1] == 1:
            return ops.sum(self._vectors * x[:, None], axis=-1)
        return ops.einsum("bcd,bd->bc", self._vectors, x)


class IndexedTails(Tails):
    """A long list for each query, as `[B, C]` ids into the `[N, d]` table."""

    def dot(self, x: Tensor) -> Tensor:
        return gathered_dot(self._vectors, self.ids, x)

    def _per_pair(self, per_vector: Tensor) -> Tensor:
        return rows(per_vector, self.ids)


def _split_like(vectors: Tensor, operand: Tensor) -> list[Tensor]:
    return ops.split(vectors, vectors.shape[-1] // operand.shape[-1], axis=-1)
