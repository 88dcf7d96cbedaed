"""SpeedE's Theorem 4.1: each constructed scorer obeys what follows from its rule, and nothing else.

In one dimension a triple is true where four linear inequalities in its two embeddings are. So
linear programs settle whether a rule holds for all real embeddings, with no grid and no sample.
"""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.optimize import linprog

import harness
import tfkge
from tfkge.rules import RULES, Rule, capturing_scorer
from tfkge.rules.logic import Atom

_VARIABLES = "xyz"
_TOLERANCE = 1e-6  # Symmetry and inversion hold with no room to spare.
_SOLVED, _INFEASIBLE, _UNBOUNDED = 0, 2, 3


def inequalities(
    scorer: tfkge.layers.SpeedE, atoms: Sequence[Atom]
) -> tuple[np.ndarray, np.ndarray]:
    """`A` and `b` such that all the atoms are true where `A @ (x, y, z) <= b`."""
    sides, limits = [], []
    for relation, variables in atoms:
        ends = np.eye(len(_VARIABLES))[[_VARIABLES.index(name) for name in variables]]
        bands = ends - scorer.slope.numpy()[relation, :, None] * ends[::-1]
        center = scorer.center.numpy()[relation]
        sides += [bands, -bands]
        limits += [scorer.band_width + center, scorer.band_width - center]
    return np.concatenate(sides), np.concatenate(limits)


def _highest(direction: np.ndarray, sides: np.ndarray, limits: np.ndarray) -> float:
    """Minus infinity, if no point meets the inequalities."""
    result = linprog(-direction, sides, limits, bounds=(None, None))
    if result.status == _SOLVED:
        return float(-result.fun)
    if result.status not in (_INFEASIBLE, _UNBOUNDED):
        raise RuntimeError(result.message)
    return np.inf if result.status == _UNBOUNDED else -np.inf


def obeys(scorer: tfkge.layers.SpeedE, rule: Rule) -> bool:
    """Whether no embeddings at all make a one-dimensional scorer break a one-way rule."""
    if rule.forbids:
        both = inequalities(scorer, (*rule.body, rule.head))
        return _highest(np.zeros(len(_VARIABLES)), *both) == -np.inf
    body = inequalities(scorer, rule.body)
    edges = zip(*inequalities(scorer, [rule.head]), strict=True)
    return all(_highest(side, *body) <= limit + _TOLERANCE for side, limit in edges)


def candidates(num_relations: int) -> Iterator[Rule]:
    """The seven rules with every choice of relations. An inversion is two of them."""
    for rule in RULES.values():
        for ids in itertools.product(range(num_relations), repeat=rule.num_relations):
            *body, head = ((ids[r], variables) for r, variables in (*rule.body, rule.head))
            yield Rule(tuple(body), head, rule.forbids)


def follows(candidate: Rule, rule: Rule) -> bool:
    """By logic alone: assume the candidate's premises, and apply the rule until nothing is new."""

    def place(atom: Atom) -> tuple[int, ...]:
        return (atom[0], *map(_VARIABLES.index, atom[1]))

    facts = np.zeros((rule.num_relations, len(_VARIABLES), len(_VARIABLES)), bool)
    for atom in (*candidate.body, candidate.head) if candidate.forbids else candidate.body:
        facts[place(atom)] = True
    directions = [rule, Rule((rule.head,), rule.body[0])] if rule.both_ways else [rule]
    while not rule.holds(list(facts)):
        if rule.forbids:
            return True  # The assumptions contradict the rule.
        for direction in directions:
            facts[direction.head[0]] |= direction.consequences(list(facts))
    return not candidate.forbids and bool(facts[place(candidate.head)])


def check(name: str, scorer: tfkge.layers.SpeedE) -> dict[str, object]:
    """Counts the rules that follow but are broken, and those that hold without following."""
    rule = RULES[name]
    distinct = set(candidates(rule.num_relations))  # Symmetry is also an inversion.
    pairs = [(follows(c, rule), obeys(scorer, c)) for c in distinct]
    missed, unwanted = pairs.count((True, False)), pairs.count((False, True))
    right = len(pairs) - missed - unwanted
    counts = {"checked": len(pairs), "measured": right, "missed": missed, "unwanted": unwanted}
    return {"rule": name, **counts}


def main() -> None:
    rows = [check(name, capturing_scorer(name, np.zeros((2, 1)))) for name in RULES]
    for row in rows:
        print("{rule:18}{measured} of {checked} rules as they should be".format(**row))
    harness.write_csv("speede_theorem", rows)


if __name__ == "__main__":
    harness.run(main)
