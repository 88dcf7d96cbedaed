"""The ends of the paths from one entity, grouped by the relations along them."""

from typing import NamedTuple

import numpy as np

from tfkge.datasets.triples import Ids
from tfkge.reasoning.groups import Groups, affordable, erase, find_group, kernel

_SHORT = 3
_SEVERAL = -1


class Ends(NamedTuple):
    """Pattern `p`, a sequence of relations, leads to the rows `bounds[p]` to `bounds[p + 1]`.

    Pattern 0 is the empty one. Shorter ones come first.
    """

    #: Digits in base `2 * num_relations + 1`: each relation, plus 1. They may wrap around.
    codes: Ids
    #: The pattern without its last relation, and that relation.
    parents: Ids
    lasts: Ids
    steps: Ids
    bounds: Ids
    entities: Ids
    #: The chance of ending here for a walk that picks a relation, and then one of its answers.
    flows: np.ndarray
    #: The number of paths, each weighted down by the sizes of the groups along it.
    weights: np.ndarray


@kernel
def typed_walk(
    groups: Groups, head: int, base: int, budgets: tuple[int, ...], crowd: int, rows: Ids
) -> Ends:
    """Follows the edges with the most flow. No path comes back to an entity on it.

    Args:
        budgets: The most edges that each step follows.
        crowd: Where three steps reach so many ends, longer paths say little and are left out.
        rows: A zero for each entity. It is left so.
    """
    most = sum(budgets) + 2
    firsts, relations, starts, tails, _ = groups
    codes, steps = np.empty(most, np.int64), np.empty(most, np.int32)
    parents, lasts = np.empty(most, np.int32), np.empty(most, np.int32)
    bounds, entities = np.empty(most + 1, np.int32), np.empty(most, np.int32)
    flows, weights = np.empty(most, np.float32), np.empty(most, np.float32)
    # A row's pattern, and the second and the last but one entity of its paths, if they agree.
    owners, seconds = np.empty(most, np.int32), np.empty(most, np.int32)
    previous = np.empty(most, np.int32)
    codes[0] = steps[0] = bounds[0] = owners[0] = 0
    bounds[1], entities[0], seconds[0], previous[0] = 1, head, _SEVERAL, _SEVERAL
    flows[0] = weights[0] = 1
    # A move is a row and one of its entity's groups. Those with one relation are chained.
    sources, moves = np.empty(most, np.int32), np.empty(most, np.int32)
    worth, costs = np.empty(most, np.float32), np.empty(most, np.int32)
    latest, earlier = np.zeros(base, np.int32), np.empty(most, np.int32)
    patterns, frontier, size = 1, 0, 1
    for step in range(len(budgets)):
        if step >= _SHORT and size > crowd:
            break
        for row in range(frontier, size):
            costs[row] = firsts[entities[row] + 1] - firsts[entities[row]]
            worth[row] = flows[row] / max(int(costs[row]), 1)
        count = 0
        for row in affordable(worth[frontier:size], costs[frontier:size], budgets[step]):
            entity = entities[frontier + row]
            for group in range(firsts[entity], firsts[entity + 1]):
                sources[count], moves[count] = frontier + row, group
                count += 1
        for i in range(count):
            entity, costs[i] = entities[sources[i]], starts[moves[i] + 1] - starts[moves[i]]
            worth[i] = flows[sources[i]] / (costs[i] * (firsts[entity + 1] - firsts[entity]))
        chosen, frontier, begin = affordable(worth[:count], costs[:count], budgets[step]), size, 0
        while begin < len(chosen):
            owner, end = owners[sources[chosen[begin]]], begin
            while end < len(chosen) and owners[sources[chosen[end]]] == owner:
                relation = relations[moves[chosen[end]]]
                earlier[end], latest[relation] = latest[relation], end + 1
                end += 1
            for place in range(begin, end):
                relation = relations[moves[chosen[place]]]
                link, latest[relation] = latest[relation], 0
                while link:
                    i, link = chosen[link - 1], earlier[link - 1]
                    source = sources[i]
                    weight = weights[source] / np.sqrt(np.float32(costs[i] if step else 1))
                    for edge in range(starts[moves[i]], starts[moves[i] + 1]):
                        tail, here = tails[edge], entities[source]
                        if (tail == head) | (tail == here) | (tail == seconds[source]):
                            continue
                        if tail == previous[source]:
                            continue
                        row, second = rows[tail], seconds[source] if step else tail
                        if row < bounds[patterns]:
                            row = rows[tail] = size
                            size += 1
                            entities[row], owners[row] = tail, patterns
                            seconds[row], previous[row] = second, here
                            flows[row] = weights[row] = 0
                        else:
                            seconds[row] = second if seconds[row] == second else _SEVERAL
                            previous[row] = _SEVERAL
                        flows[row] += worth[i]
                        weights[row] += weight
                if size > bounds[patterns]:
                    codes[patterns], steps[patterns] = codes[owner] * base + relation + 1, step + 1
                    parents[patterns], lasts[patterns] = owner, relation
                    patterns += 1
                    bounds[patterns] = size
            begin = end
    erase(rows, entities[:size])
    return Ends(codes[:patterns], parents, lasts, steps, bounds, entities, flows, weights)


@kernel
def follow(
    groups: Groups, sources: Ids, pattern: Ids, relation: int, goal: int, budget: int
) -> tuple[Ids, int, int, int]:
    """Every path of a pattern that repeats no entity, from each source in turn, within a budget.

    Returns the entities of the first path that ends at `goal`, if one does. Otherwise returns the
    pairs of a source and an end that `relation` links, all such pairs, and the sources finished.
    """
    firsts, relations, starts, tails, _ = groups
    reached_by = np.zeros(len(firsts) - 1, np.int32)
    path, steps = np.empty(len(pattern) + 1, np.int32), len(pattern)
    edges, stops = np.empty(steps, np.int32), np.empty(steps, np.int32)
    hits = cases = 0
    for done, source in enumerate(sources):
        path[0], step, ends, has_arrived = source, 0, 0, True
        while step >= 0:
            if has_arrived:
                group = find_group(firsts, relations, path[step], pattern[step])
                edges[step], stops[step] = starts[max(group, 0)], starts[group + 1]
                has_arrived = False
            if edges[step] >= stops[step]:
                step -= 1
                continue
            budget -= 1
            if budget < 0:
                return path[:0], hits, cases, done
            entity = path[step + 1] = tails[edges[step]]
            edges[step] += 1
            is_repeated = False
            for earlier in range(step + 1):
                is_repeated |= path[earlier] == entity
            if is_repeated:
                continue
            if step + 1 < steps:
                step, has_arrived = step + 1, True
            elif entity == goal:
                return path, hits, cases, done
            elif reached_by[entity] != done + 1:
                reached_by[entity], ends = done + 1, ends + 1
        cases += ends
        own = find_group(firsts, relations, source, relation)
        for edge in range(starts[max(own, 0)], starts[own + 1]):
            hits += reached_by[tails[edge]] == done + 1
    return path[:0], hits, cases, len(sources)
