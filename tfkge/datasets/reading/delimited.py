"""Splits delimited text into a grid. A row is a line, so a stray quote cannot swallow others."""

import collections
import csv
import shlex

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfkge.datasets.reading.grid import Grid
from tfkge.errors import InputError

_NAMES = {"\t": "tab", ",": "comma", ";": "semicolon", "|": "bar", " ": "space"}
_SAMPLE_LINES = 200
_MOST_COLUMNS = 1000
_CELL_BREAK = "\x1f"


def split_text(text: str, source: str, delimiter: str | None) -> Grid:
    whole = pa.array([text.replace("\r\n", "\n").replace("\r", "\n")], pa.large_string())
    lines = pc.split_pattern(whole, "\n").flatten()
    has_text = _mask(pc.not_equal(pc.utf8_trim_whitespace(lines), ""))
    lines = lines.filter(has_text)
    if not len(lines):
        raise InputError(f"{source} is empty.")
    if delimiter is None:
        delimiter = _find_delimiter(lines[:_SAMPLE_LINES].to_pylist(), source)
    delimiter = {"tab": "\t", "space": " "}.get(delimiter, delimiter)

    cells = _split_lines(lines, delimiter)
    offsets, flat = cells.offsets.to_numpy(), pc.utf8_trim_whitespace(cells.values)
    widths = np.diff(offsets)
    grid = Grid(source, [], np.flatnonzero(has_text) + 1)
    if widths.max() > _MOST_COLUMNS:
        raise grid.error(f"more than {_MOST_COLUMNS} columns.", int(widths.argmax()))
    for column in range(widths.max()):
        positions = pa.array(offsets[:-1] + column, mask=widths <= column)
        grid.columns.append(flat.take(positions).fill_null(""))
    grid.note(f"{_NAMES.get(delimiter, repr(delimiter))}-separated")
    return grid


def _split_lines(lines: pa.Array, delimiter: str) -> pa.ListArray:
    if delimiter == " ":
        marked = pc.replace_substring_regex(pc.utf8_trim_whitespace(lines), r"\s+", _CELL_BREAK)
    else:
        marked = pc.replace_substring(lines, delimiter, _CELL_BREAK)
    quoted = pc.match_substring(lines, '"')
    parsed = [
        _CELL_BREAK.join(_cells(line, delimiter)) for line in lines.filter(quoted).to_pylist()
    ]
    marked = pc.replace_with_mask(marked, quoted, pa.array(parsed, marked.type))
    return pc.split_pattern(marked, _CELL_BREAK)


def _cells(line: str, delimiter: str) -> list[str]:
    """One line's cells. Quotes that are not CSV's quoting belong to their labels."""
    plain = line.split(None if delimiter == " " else delimiter)
    if '"' not in line:
        return plain
    if delimiter == "\t":
        # A label cannot hold a tab, so a writer quotes every cell, or those with , ; or " inside.
        every = all(_is_quoted(cell) for cell in plain if cell and not cell.isdigit())
        return [
            cell[1:-1].replace('""', '"')
            if _is_quoted(cell) and (every or set(cell[1:-1]) & set(',;"'))
            else cell
            for cell in plain
        ]
    try:
        return next(
            csv.reader([line.strip()], delimiter=delimiter, skipinitialspace=True, strict=True)
        )
    except csv.Error:
        return plain


def _is_quoted(cell: str) -> bool:
    return len(cell) > 1 and cell[0] == cell[-1] == '"' and '"' not in cell[1:-1].replace('""', "")


def _find_delimiter(sample: list[str], source: str) -> str:
    """The delimiter that gives most lines the same number of cells, three or more."""
    regular = {}
    for delimiter in _NAMES:
        widths = collections.Counter(len(_cells(line, delimiter)) for line in sample)
        regular[delimiter] = max((n for width, n in widths.items() if width >= 3), default=0)
    # Labels often hold spaces and commas, and hardly ever tabs.
    if 2 * sum("\t" in line for line in sample) >= len(sample):
        return "\t"
    marks = [mark for mark in ",;|" if regular[mark] == max(map(regular.__getitem__, ",;|"))]
    if 2 * regular[marks[0]] >= len(sample):
        if len(marks) > 1:
            options = " or ".join(f"--delimiter={shlex.quote(mark)}" for mark in marks)
            raise InputError(f"{source} can be split in more than one way. Pass {options}.")
        return marks[0]
    if 2 * regular[" "] >= len(sample):
        return " "
    raise InputError(
        f"{source} does not have three columns (head, relation, tail) between tabs, commas, "
        f"semicolons or spaces; it starts {sample[0][:60]!r}. For another mark, pass --delimiter."
    )


def _mask(array: pa.Array) -> np.ndarray:
    return array.to_numpy(zero_copy_only=False)
