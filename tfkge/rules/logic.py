"""Rules over relations that are boolean `[head, tail]` matrices."""

import dataclasses
from collections.abc import Sequence

import numpy as np

#: A relation's position, and its two variables: `(0, "xy")` is `r0(X, Y)`.
Atom = tuple[int, str]


@dataclasses.dataclass(frozen=True)
class Rule:
    """`body => head`, or `body => not head` if it `forbids`."""

    body: tuple[Atom, ...]
    head: Atom
    forbids: bool = False
    both_ways: bool = False

    @property
    def num_relations(self) -> int:
        return 1 + max(relation for relation, _ in (*self.body, self.head))

    def consequences(self, relations: Sequence[np.ndarray]) -> np.ndarray:
        """The pairs that the body implies, or forbids, for the head's relation."""
        variables = ",".join(names for _, names in self.body)
        matrices = (relations[relation].astype(np.float32) for relation, _ in self.body)
        return np.einsum(f"{variables}->{self.head[1]}", *matrices, optimize=True) > 0

    def holds(self, relations: Sequence[np.ndarray]) -> bool:
        implied, stated = self.consequences(relations), relations[self.head[0]]
        if self.both_ways:
            return np.array_equal(implied, stated)
        return not (implied & (stated if self.forbids else ~stated)).any()


RULES = {
    "symmetry": Rule(((0, "xy"),), (0, "yx")),
    "anti-symmetry": Rule(((0, "xy"),), (0, "yx"), forbids=True),
    "inversion": Rule(((0, "xy"),), (1, "yx"), both_ways=True),
    "composition": Rule(((0, "xy"), (1, "yz")), (2, "xz")),
    "hierarchy": Rule(((0, "xy"),), (1, "xy")),
    "intersection": Rule(((0, "xy"), (1, "xy")), (2, "xy")),
    "mutual exclusion": Rule(((0, "xy"),), (1, "xy"), forbids=True),
}
