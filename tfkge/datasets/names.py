"""Readable names for entity labels."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from tfkge._support.errors import InputError
from tfkge.datasets.reading.layout import Layout
from tfkge.datasets.vocabulary import Vocabulary, composed, not_found

_MOST_SHOWN = 10


class Names(dict[str, str]):
    """Maps a label to its name, or to itself if it has none. Names need not be unique."""

    def __init__(self, names: Mapping[str, str], vocabulary: Vocabulary) -> None:
        self._labels = ids = vocabulary.entity_ids
        self._spellings = vocabulary.entities
        super().__init__(
            {self._spellings[ids[key]]: name for key, name in names.items() if key in ids and name}
        )
        self._by_name: dict[str, list[str]] = {}
        for label, name in self.items():
            self._by_name.setdefault(composed(name), []).append(label)

    @classmethod
    def of(cls, vocabulary: Vocabulary) -> Names | None:
        """The names that came with a graph, if any."""
        return cls(vocabulary.names, vocabulary) if vocabulary.names else None

    @classmethod
    def read(
        cls,
        path: str | os.PathLike[str],
        vocabulary: Vocabulary,
        encoding: str = "utf-8",
        on_note: Callable[[str], object] | None = None,
    ) -> Names:
        """Reads a table of labels and names. `on_note` is told which columns were taken."""
        from tfkge.datasets.reading import formats, nodes

        grid = formats.read_table(Path(path).expanduser(), Layout(encoding=encoding))
        names = nodes.names_by_label(grid, vocabulary.entity_ids)
        grid.report_columns(on_note)
        return cls(names, vocabulary)

    def __missing__(self, label: str) -> str:
        return label

    def label(self, text: str, hint: bool = True) -> str:
        """`text` if it is a label, and otherwise the label of the one entity of that name."""
        if text in self._labels:
            return self._spellings[self._labels[text]]
        labels = self._by_name.get(composed(text))
        if labels is None:
            raise not_found(text, "entity", [*self._by_name, *self._labels] if hint else ())
        if len(labels) > 1:
            shown = ", ".join(labels[:_MOST_SHOWN])
            raise InputError(f"{len(labels)} entities are named {text!r}. Give a label: {shown}.")
        return labels[0]
