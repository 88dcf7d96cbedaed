"""Takes columns in their order where names do not tell, unless the cells say otherwise."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfkge._support.errors import InputError
from tfkge.datasets.reading import roles
from tfkge.datasets.reading.grid import (
    NUMBER,
    WHOLE,
    Grid,
    columns_option,
    has_fractions,
    mostly,
)
from tfkge.datasets.reading.headers import FEWEST_ROWS_TO_JUDGE

_CHANCE_OVERLAP = 0.2
_FEW_RELATIONS = 5
_MOST_RATINGS = 11


def by_position(grid: Grid, used: list[int], are_queries: bool) -> tuple[list[int], list[int]]:
    """The triples' columns, or the pairs'; and the columns beyond them that nothing explains."""
    is_wide = len(used) > 3
    is_index = is_wide or (len(used) == 3 and used[0] in roles.called(grid.names, roles.ROW_NUMBER))
    if is_index and _counts_rows(grid.columns[used[0]]):
        used = used[1:]
    relations = roles.called_relation(grid.names)[:1]
    measures = roles.called(grid.names, f"{roles.WEIGHT}|{roles.TIME}" if is_wide else roles.WEIGHT)
    labels = [c for c in used if c not in measures]
    used = labels if len(labels) >= 2 + len(relations) else used
    if relations:
        ends = [c for c in used if c not in relations]
        if len(ends) < 2:
            raise grid.error(f"{grid.describe(relations[0])} needs a head and a tail beside it.")
        return [ends[0], *relations, ends[1]], ends[2:]
    is_pair = len(used) == 2 and (used[1] == used[0] + 1 or bool(grid.names))
    is_set_aside = any(c not in used for c in grid.used())
    if (
        len(used) < 3
        and len(grid.columns) > 2
        and not is_set_aside
        and (are_queries or not is_pair)
    ):
        return [0, 1, 2], []  # One of the three is empty throughout.
    if len(used) < 2:
        raise grid.error("one column, where a head and a tail are needed.", 0)
    if len(used) > 2 and not are_queries:
        _refuse_ratings(grid, used)
    is_weighted = len(used) == 4 and has_fractions(grid.columns[used[3]])
    return used[:3], [] if is_weighted else used[3:]


def _refuse_ratings(grid: Grid, used: list[int]) -> None:
    """Two columns of many ids, and then one of a few numbers, are not head, relation and tail."""
    *pair, third = used[:3]
    columns = [grid.columns[c] for c in used[:3]]
    if not all(map(mostly, columns, (WHOLE, WHOLE, NUMBER), strict=True)):
        return
    varied = [len(pc.unique(column)) for column in columns]
    if varied[2] <= _MOST_RATINGS < min(varied[:2]):
        time = f" --time_column={used[3] + 1}" if len(used) > 3 else ""
        raise grid.error(
            f"{grid.describe(third)} has only {varied[2]} different numbers. If they are users' "
            f"ratings of items, pass {columns_option(pair)} --bipartite --weight_column={third + 1}"
            f"{time}. If they are relations, pass {columns_option([pair[0], third, pair[1]])}."
        )


def checked(grid: Grid, chosen: list[int], are_queries: bool) -> list[int]:
    """Of three columns that are taken in order: all, or the first two if the last has weights."""
    varied = [len(pc.unique(grid.columns[c])) for c in chosen]
    if _ends_in_weights(grid, chosen, varied):
        return chosen[:2]
    if len(grid) >= FEWEST_ROWS_TO_JUDGE:
        _refuse_other_order(grid, chosen, varied, are_queries)
    return chosen


def _counts_rows(column: pa.Array) -> bool:
    """Whether the cells, after one that may be a header, are rising whole numbers."""
    numbers = column[1:]
    if not len(numbers) or not pc.all(pc.match_substring_regex(numbers, r"^\d{1,15}$")).as_py():
        return False
    return bool((np.diff(numbers.cast(pa.int64()).to_numpy()) > 0).all())


def _ends_in_weights(grid: Grid, chosen: list[int], varied: list[int]) -> bool:
    """Fractions after two columns of entities are weights. Other numbers there are in doubt."""
    first, middle, last = chosen
    if has_fractions(grid.columns[middle]):
        raise _numbers_in_doubt(grid, middle, [first, last], chosen)
    if not mostly(grid.columns[last], NUMBER):
        return False
    are_whole = not has_fractions(grid.columns[last])
    if are_whole and mostly(grid.columns[first], WHOLE):
        return False  # Everything goes by an id.
    is_varied = varied[1] > _FEW_RELATIONS and 2 * varied[1] > min(varied[0], varied[2])
    are_entities = is_varied or grid.overlap(first, middle) > _CHANCE_OVERLAP
    if are_entities == are_whole:
        raise _numbers_in_doubt(grid, last, [first, middle], chosen)
    return are_entities


def _numbers_in_doubt(grid: Grid, column: int, pair: list[int], chosen: list[int]) -> InputError:
    return grid.error(
        f"{grid.describe(column)} holds numbers, such as {grid.row(len(grid) - 1)[column]}. Pass "
        f"{columns_option(pair)} if they are weights, or {columns_option(chosen)} if labels."
    )


def _refuse_other_order(
    grid: Grid, chosen: list[int], varied: list[int], are_queries: bool
) -> None:
    """Relations are few, and are no entities' labels: refuse a file that says otherwise."""
    for odd, other, order in ((2, 0, (0, 2, 1)), (0, 2, (1, 0, 2))):
        if varied[odd] >= varied[1]:
            continue
        ends_share, middle_shares = (grid.overlap(chosen[c], chosen[other]) for c in (odd, 1))
        is_odd = 2 * varied[odd] <= varied[1] and middle_shares > max(
            _CHANCE_OVERLAP, 2 * ends_share
        )
        # Where no columns share labels, a relation still has tails of its own. Queries do not.
        if not (is_odd or are_queries or ends_share) and varied[1] > _FEW_RELATIONS:
            pairs = pa.table([grid.columns[c] for c in chosen[1:]], ["middle", "last"])
            is_odd = len(pairs.group_by(pairs.column_names).aggregate([])) >= 2 * varied[2]
        if is_odd:
            swapped = [chosen[i] for i in order]
            raise grid.error(
                f"{grid.describe(chosen[odd])}, not the middle one, seems to hold the relations. "
                f"Pass {columns_option(swapped)} if so, {columns_option(chosen)} if not, or "
                f"{columns_option(swapped[::2])} to ignore it."
            )
