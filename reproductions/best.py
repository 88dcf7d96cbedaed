"""Beyond the papers: what `tfkge distill` trains by default, and what each ingredient adds."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import harness
from jobs import read_record
from table2 import DATASETS
from tables import Cell, ForGraph, Row, Table, measured_cells
from tfkge._support.settings import EVIDENCE
from tfkge.datasets import KnowledgeGraph
from tfkge.recipes import Recipe, default_recipe, default_tutoring

METHOD = "Tutored-AffE"
SEEDS_BY_DIM = {"wn18rr": {8: 3, 16: 1, 32: 3}, "fb15k-237": {8: 1, 16: 1, 32: 3}}
#: reasoner.py takes every kind of evidence away from the teacher itself.
ABLATED = ("counts", "links", "walks", "peers")
MILLIONS = (0.2, 0.5, 1, 2, 5, 10, 20)


def tutored(dim: int = 32, options: dict[str, Any] | None = None, **changes: Any) -> ForGraph:
    def make(graph: KnowledgeGraph) -> Recipe:
        recipe = default_tutoring(graph, dim=dim, scorer_options=options or {})
        assert recipe.tutoring
        return recipe.replace(tutoring=dataclasses.replace(recipe.tutoring, **changes))

    return ForGraph(dim, make)


def ablations(dataset: str) -> Iterator[tuple[str, ForGraph]]:
    yield "w/o teachers", ForGraph(32, lambda graph: default_recipe(graph, "AffE"))
    yield "w/o evidence", tutored(evidence=())
    for kind in ABLATED:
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


def by_dim(dataset: str, method: str) -> list[Cell]:
    """For each dimension, the cell with the most seeds."""
    where = {"dataset": dataset, "method": method, "metric": "mrr"}
    cells = [c for name in ("best", "table2", "table3") for c in measured_cells(name, **where)]
    found = {int(cell["dim"]): cell for cell in sorted(cells, key=lambda cell: cell["seeds"])}
    return [found[dim] for dim in sorted(found)]


def draw() -> None:
    with harness.figure("best", panels=2) as grid:
        for axes, dataset in zip(grid, DATASETS, strict=True):
            axes.set(title=dataset, xlabel="parameters, millions", ylabel="test MRR", xscale="log")
            axes.set_xticks(MILLIONS, map(str, MILLIONS))
            axes.minorticks_off()
            axes.margins(0.1)
            for method in (METHOD, "MulDE-RotH", "RotH"):
                axes.plot(*points(by_dim(dataset, method)), "o-", label=method)
            cells = by_dim(dataset, METHOD)
            for cell, *spot in zip(cells, *points(cells), strict=True):
                axes.annotate(
                    f"{cell['dim']}-d", spot, (0, 6), textcoords="offset points", ha="right"
                )
            others = measured_cells("table2", dataset=dataset, metric="mrr")
            wide = [cell for cell in others if int(cell["dim"]) > 64]
            axes.plot(*points(wide), "x", color="grey", label="200 to 500-d, measured")
            if published := [float(cell["published"]) for cell in wide if cell["published"]]:
                axes.axhline(max(published), c="grey", ls=":", label="Their best, as published")
        lines = grid[0].get_lines()
        axes.figure.legend(handles=lines, loc="outside lower center", ncols=len(lines))


TABLE = Table("best", [row for dataset in DATASETS for row in rows(dataset)], draw)

if __name__ == "__main__":
    harness.run(TABLE.main)
