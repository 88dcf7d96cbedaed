"""Beyond the papers: what `tfkge distill` trains by default, and what each ingredient adds."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import harness
from jobs import read_record
from table2 import DATASETS
from tables import Cell, ForGraph, Row, Table, measured_cells
from tfkge.datasets import KnowledgeGraph
from tfkge.recipes import Recipe, default_recipe, default_tutoring
from tfkge.settings import EVIDENCE

METHOD = "Tutored-AffE"
SEEDS_BY_DIM = {"wn18rr": {8: 3, 16: 1, 32: 3}, "fb15k-237": {8: 1, 16: 1, 32: 3}}


def tutored(dim: int = 32, options: dict[str, Any] | None = None, **changes: Any) -> ForGraph:
    def make(graph: KnowledgeGraph) -> Recipe:
        recipe = default_tutoring(graph, dim=dim, scorer_options=options or {})
        assert recipe.tutoring
        return recipe.replace(tutoring=dataclasses.replace(recipe.tutoring, **changes))

    return ForGraph(dim, make)


def ablations(dataset: str) -> Iterator[tuple[str, ForGraph]]:
    yield "w/o teachers", ForGraph(32, lambda graph: default_recipe(graph, "AffE"))
    yield "w/o evidence", tutored(evidence=())
    for kind in EVIDENCE:
        yield f"w/o {kind}", tutored(evidence=[other for other in EVIDENCE if other != kind])
    yield "w/o unanswered queries", tutored(unanswered=False)
    yield "w/o matrices", tutored(options={"block": 1})
    yield "w/o self bias", tutored(options={"self_bias": False})
    if dataset == "fb15k-237":
        yield "w/o matched slice", tutored(held_back="any")


def rows(dataset: str) -> Iterator[Row]:
    for dim, seeds in SEEDS_BY_DIM[dataset].items():
        yield Row(dataset, METHOD, tutored(dim), seeds=seeds)
    yield from (Row(dataset, name, recipe) for name, recipe in ablations(dataset))


def points(cells: list[Cell]) -> tuple[list[float], list[float]]:
    """Millions of parameters, and MRRs."""
    sizes = [read_record(cell["run"].split()[0])["parameters"] / 1e6 for cell in cells]
    return sizes, [float(cell["measured"]) for cell in cells]


def by_dim(dataset: str, method: str, *tables: str) -> list[Cell]:
    """One cell for each dimension, from the first table that has it."""
    where = {"dataset": dataset, "method": method, "metric": "mrr"}
    found = {int(c["dim"]): c for name in tables[::-1] for c in measured_cells(name, **where)}
    return [found[dim] for dim in sorted(found)]


def draw() -> None:
    with harness.figure("best", panels=2) as grid:
        for axes, dataset in zip(grid, DATASETS, strict=True):
            for method in (METHOD, "MulDE-RotH", "RotH"):
                cells = by_dim(dataset, method, "best", "table2", "table3")
                axes.plot(*points(cells), "o-", label=method)
                for cell, *spot in zip(cells, *points(cells), strict=True):
                    offset = {"xytext": (0, 5), "textcoords": "offset points"}
                    axes.annotate(cell["dim"], spot, ha="center", fontsize=8, **offset)
            others = measured_cells("table2", dataset=dataset, metric="mrr")
            wide = [cell for cell in others if int(cell["dim"]) > 64]
            axes.plot(*points(wide), "x", color="grey", label="Wide models, measured here")
            if published := [float(cell["published"]) for cell in wide if cell["published"]]:
                axes.axhline(
                    max(published), c="grey", ls=":", label="The best of them, as published"
                )
            axes.set(title=dataset, xlabel="parameters, millions", ylabel="test MRR", xscale="log")
            axes.xaxis.set_major_formatter("{x:g}")
            axes.margins(y=0.08)
        lines = grid[0].get_lines()
        axes.figure.legend(handles=lines, loc="outside lower center", ncols=len(lines))


TABLE = Table("best", [row for dataset in DATASETS for row in rows(dataset)], draw)

if __name__ == "__main__":
    harness.run(TABLE.main)
