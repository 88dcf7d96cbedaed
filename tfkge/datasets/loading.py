"""One entry point for every source of a graph."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tfkge._support.errors import InputError, require
from tfkge.datasets.benchmarks import BENCHMARKS
from tfkge.datasets.family_graph import DEFAULT_PEOPLE, family
from tfkge.datasets.graph import KnowledgeGraph
from tfkge.datasets.prepared import load_prepared
from tfkge.datasets.reading.layout import Layout
from tfkge.datasets.vocabulary import Labels, Vocabulary

#: A name, a path or a DataFrame.
type Source = Any


def load(
    source: Source,
    *,
    types: str | os.PathLike[str] | None = None,
    on_note: Callable[[str], object] | None = None,
    **layout: Any,
) -> KnowledgeGraph:
    """Loads a graph.

    Args:
        source: A benchmark's name; "family" or "family:PEOPLE"; a folder of train, valid and test
            files; or one file or DataFrame, which is split.
        types: A file with a row for each entity: its label, its type and, optionally, its name.
        on_note: Is told which columns of a table were taken.
        **layout: The fields of `Layout`, for a table that is ambiguous.
    """
    graph = _load(source, Layout(**layout), on_note)
    if types is None:
        return graph
    notes: list[str] = []
    vocabulary = read_types(types, graph.vocabulary, Layout(**layout).encoding, notes.append)
    if on_note:
        on_note(*notes)
    return KnowledgeGraph(vocabulary, graph.facts, name=graph.name, notes=(*graph.notes, *notes))


def read_types(
    path: str | os.PathLike[str],
    vocabulary: Vocabulary,
    encoding: str = "utf-8",
    on_note: Callable[[str], object] | None = None,
) -> Vocabulary:
    """The vocabulary, with the types and any names in a table of nodes."""
    from tfkge.datasets.reading import formats, nodes

    grid = formats.read_table(Path(path).expanduser(), Layout(encoding=encoding))
    described = nodes.with_types(grid, vocabulary)
    grid.report_columns(on_note)
    return described


def _load(
    source: Source, layout: Layout, on_note: Callable[[str], object] | None
) -> KnowledgeGraph:
    if isinstance(source, str):
        generated = re.fullmatch(r"family(?::(\d+))?", source)
        if (generated or source.lower() in BENCHMARKS) and _holds_data(Path(source)):
            raise InputError(
                f"{source} is both a built-in data set and a path here. Write ./{source} for the "
                "path, or use another working directory."
            )
        if generated:
            return family(int(generated[1] or DEFAULT_PEOPLE))
        if source.lower() in BENCHMARKS:
            return load_prepared(BENCHMARKS[source.lower()])
    return _read(source, layout, on_note)


def read_rows(
    source: Any, *, on_note: Callable[[str], object] | None = None, **layout: Any
) -> list[Labels]:
    """The head, relation and tail labels of a file, a DataFrame or a list, row by row.

    Repeats stay, and a missing cell is "". `on_note` is told which columns of a table were taken.
    """
    if not isinstance(source, str | os.PathLike) and not hasattr(source, "columns"):
        rows = list(source)
        for row in rows:
            require(len(row) == 3 and not isinstance(row, str), "row", "three labels", row)
        return [(_text(head), _text(relation), _text(tail)) for head, relation, tail in rows]
    from tfkge.datasets.reading import formats

    if isinstance(source, str | os.PathLike):
        grid = formats.read_file(Path(source).expanduser(), Layout(**layout), allow_missing=True)
    else:
        grid = formats.read_frame(source, Layout(**layout), allow_missing=True)
    grid.report_columns(on_note)
    return list(zip(*(column.to_pylist() for column in grid.columns), strict=True))


def _text(cell: object) -> str:
    return "" if cell is None else str(cell)


def _holds_data(path: Path) -> bool:
    return path.is_file() or any(path.glob("train*.*"))


def _read(
    source: Source, layout: Layout, on_note: Callable[[str], object] | None
) -> KnowledgeGraph:
    # Arrow takes longer to import than a prepared benchmark does to load.
    import pyarrow

    from tfkge.datasets.reading import assembly, folders, formats

    if not isinstance(source, str | os.PathLike):
        grids, name = {"train": formats.read_frame(source, layout)}, "DataFrame"
    elif (path := Path(source).expanduser()).is_dir():
        grids, name = folders.read_folder(path, layout), path.resolve().name
    elif path.exists():
        grids, name = {"train": formats.read_file(path, layout)}, path.name
    else:
        names = ", ".join([*BENCHMARKS, "family"])
        raise InputError(f"{source} is not a file, a folder or a built-in data set ({names}).")
    for split in grids:
        grids[split].report_columns(on_note)
    assembly.merge_unicode_forms(list(grids.values()))
    graph = assembly.assemble(grids, name)
    del grids
    pyarrow.default_memory_pool().release_unused()
    return graph
