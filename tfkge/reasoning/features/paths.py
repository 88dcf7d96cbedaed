"""Rules of the form `r1, r2, ... => r`, with the confidence that the graph gives them."""

import itertools
from typing import NamedTuple

import numpy as np

from tfkge.datasets.index import GraphIndex
from tfkge.datasets.triples import Ids
from tfkge.reasoning.feature import NOBODY, Reason, register_feature
from tfkge.reasoning.groups import Groups, compact, erase, kernel, step_kernel
from tfkge.reasoning.spreading import Reach, SpreadingFeature
from tfkge.reasoning.tally import new_tally, row_of
from tfkge.reasoning.typed_walks import follow, typed_walk

_PROBES = 8
_CITED = 3
_EDGES_FOR_A_REASON = 30_000_000


class PathOptions(NamedTuple):
    #: As for `typed_walk`.
    budgets: tuple[int, ...] = (2000, 10_000, 1500, 1000, 800)
    crowd: int = 1500
    #: From which rules are counted.
    most_heads: int = 20_000
    #: The table of counts has at most 2 to this power of rows.
    table_bits: int = 23
    prior_cases: int = 5
    prior_power: float = 0.5


@register_feature
class Paths(SpreadingFeature):
    """Paths of two to five steps, each weighted by how often its relations gave this one."""

    name = "paths"
    column_names = (
        "path_strength",
        "best_path",
        "second_path",
        "all_paths",
        "paths_by_flow",
        "paths_by_weight",
        "best_short_path",
        "short_paths_by_weight",
        "best_path_support",
    )
    defaults = PathOptions()

    def __init__(self, index: GraphIndex, options: PathOptions | None = None) -> None:
        super().__init__(index, options)
        self._base = 2 * index.num_relations + 1
        heads = np.flatnonzero(index.degrees).astype(np.int32)
        heads = np.sort(np.random.RandomState(0).permutation(heads)[: self.options.most_heads])
        bits = min((32 * len(index.tails) + 2**16).bit_length(), self.options.table_bits)
        self._table = np.zeros((2**bits, 2), np.int64)
        _count_rules(self.groups, heads, self._base, self.options, self._table)

    def spread(self, heads: Ids, relations: Ids) -> Reach:
        rules = (self._table, self._base, self.options)
        return _spread(self.groups, *rules, heads, relations, self.blanks(2))

    def scaled(self, values: np.ndarray) -> np.ndarray:
        return np.log1p(np.array([1e4, 200, 200, 200, 1e5, 1e3, 200, 1e3, 1], np.float32) * values)

    def reasons(self, head: int, relation: int, tail: int) -> list[Reason]:
        patterns = _patterns(
            self.groups, self._table, self._base, self.options, int(head), int(relation), int(tail)
        )
        found = (
            self._reason(head, relation, tail, compact(pattern))
            for _, pattern in sorted(patterns, key=lambda pair: -pair[0])[: 3 * _CITED]
        )
        return list(itertools.islice(filter(None, found), _CITED))

    def _reason(self, head: int, relation: int, tail: int, pattern: Ids) -> Reason | None:
        """The table's counts are from a sample, so the rule is counted anew."""
        index, asked = self.index, (pattern, int(relation))
        path = follow(self.groups, compact([head]), *asked, int(tail), _EDGES_FOR_A_REASON)[0]
        if not len(path):
            return None
        sources = compact(np.unique(index.heads[index.relations == pattern[0]]))
        _, hits, cases, done = follow(self.groups, sources, *asked, NOBODY, _EDGES_FOR_A_REASON)
        if not hits:
            return None
        edges = list(zip(path[:-1].tolist(), pattern.tolist(), path[1:].tolist(), strict=True))
        text = (
            f"{', and '.join(self.phrase(*edge) for edge in edges)}; this pattern gave "
            f"{{r[{relation % index.num_relations}]}} in {hits:,} of {cases:,} cases"
        )
        if done < len(sources):
            text += f" (from the first {done:,} of the {len(sources):,} entities that start it)"
        return Reason(text, tuple(self.fact(*edge) for edge in edges))


@step_kernel
def _slot(table: np.ndarray, key: int) -> int:
    """Where a hash table has the key, or room for it; -1 if it is too crowded there."""
    mixed = key * -7046029254386353131
    for probe in range(_PROBES):
        slot = ((mixed >> 36) + probe) & (len(table) - 1)
        if table[slot, 0] == key or table[slot, 0] == 0:
            return slot
    return -1


@step_kernel
def _add(table: np.ndarray, key: int, count: int) -> bool:
    slot = _slot(table, key)
    if slot >= 0:
        table[slot, 0] = key
        table[slot, 1] += count
    return slot >= 0


@step_kernel
def _count(table: np.ndarray, key: int) -> int:
    slot = _slot(table, key)
    return table[slot, 1] if slot >= 0 else 0


@kernel
def _count_rules(
    groups: Groups, heads: Ids, base: int, options: PathOptions, table: np.ndarray
) -> None:
    """A key is a pattern's code and one more digit: 0 for its cases, or else `r + 1` for hits."""
    firsts, relations, starts, tails, _ = groups
    rows, latest = np.zeros(len(firsts) - 1, np.int32), np.zeros(len(firsts) - 1, np.int32)
    # The head's edges to one entity are chained.
    earlier, kinds = np.empty(len(tails) + 1, np.int32), np.empty(len(tails) + 1, np.int32)
    for head in heads:
        links = 0
        for group in range(firsts[head], firsts[head + 1]):
            for edge in range(starts[group], starts[group + 1]):
                links += 1
                earlier[links], kinds[links] = latest[tails[edge]], relations[group]
                latest[tails[edge]] = links
        walk = typed_walk(groups, np.int64(head), base, options.budgets, options.crowd, rows)
        codes, _, _, steps, bounds, ends, _, _ = walk
        for pattern, code in enumerate(codes):
            cases = bounds[pattern + 1] - bounds[pattern]
            if steps[pattern] < 2 or not _add(table, code * base, cases):
                continue
            for end in range(bounds[pattern], bounds[pattern + 1]):
                link = latest[ends[end]]
                while link:
                    _add(table, code * base + kinds[link] + 1, 1)
                    link = earlier[link]
        first, last = starts[firsts[head]], starts[firsts[head + 1]]
        erase(latest, tails[first:last])


@kernel
def _spread(
    groups: Groups,
    table: np.ndarray,
    base: int,
    options: PathOptions,
    heads: Ids,
    asked: Ids,
    marks: Ids,
) -> Reach:
    rows, scratch = marks[0], marks[1]
    offsets, entities, values = new_tally(len(heads), min(sum(options.budgets) + 1, len(rows)), 9)
    for query, head in enumerate(heads):
        offsets[query + 1] = offsets[query]
        if not query or head != heads[query - 1]:
            walk = typed_walk(groups, np.int64(head), base, options.budgets, options.crowd, scratch)
            codes, _, _, steps, bounds, ends, flows, weights = walk
        for pattern, code in enumerate(codes):
            hits = _count(table, code * base + asked[query] + 1) if steps[pattern] > 1 else 0
            if not hits:
                continue
            chance = np.float32(hits / (_count(table, code * base) + options.prior_cases))
            for end in range(bounds[pattern], bounds[pattern + 1]):
                row = row_of(offsets, entities, values, rows, query, ends[end])
                values[row, 0] += chance * chance
                values[row, 2] = max(values[row, 2], min(values[row, 1], chance))
                if chance > values[row, 1]:
                    values[row, 1], values[row, 8] = chance, hits
                values[row, 3] += chance
                values[row, 4] += chance * flows[end]
                values[row, 5] += chance * weights[end]
                if steps[pattern] == 2:
                    values[row, 6] = max(values[row, 6], chance)
                    values[row, 7] += chance * weights[end]
    erase(rows, entities[: offsets[-1]])
    return Reach(offsets, entities, values)


@kernel
def _patterns(
    groups: Groups,
    table: np.ndarray,
    base: int,
    options: PathOptions,
    head: int,
    relation: int,
    tail: int,
) -> list[tuple[float, Ids]]:
    """The rules that give one triple, each as its confidence and its relations."""
    scratch, found = np.zeros(len(groups.firsts) - 1, np.int32), []
    walk = typed_walk(groups, head, base, options.budgets, options.crowd, scratch)
    for pattern, code in enumerate(walk.codes):
        hits = _count(table, code * base + relation + 1)
        for end in range(walk.bounds[pattern], walk.bounds[pattern + 1]):
            if hits and walk.steps[pattern] > 1 and walk.entities[end] == tail:
                relations, part = np.empty(walk.steps[pattern], np.int32), pattern
                while part:
                    relations[walk.steps[part] - 1], part = walk.lasts[part], walk.parents[part]
                found.append((hits / (_count(table, code * base) + options.prior_cases), relations))
    return found
