"""MulDE's Figure 1: Hits@10 against dimension, for four scorers and for their sum."""

from collections.abc import Iterator

import harness
from mulde_recipes import TEACHERS, teachers
from table2 import DATASETS
from tables import Row, Table, measured_cells

DIMS = (32, 64, 128, 256, 512)


def rows(dataset: str) -> Iterator[Row]:
    for dim in DIMS:
        members = teachers(dataset, dim=dim)
        yield from (Row(dataset, member.scorer, member) for member in members)
        yield Row(dataset, "Ensemble", members)


def draw() -> None:
    with harness.figure("figure1", panels=2) as grid:
        for axes, dataset in zip(grid, DATASETS, strict=True):
            for method in (*TEACHERS, "Ensemble"):
                cells = measured_cells(
                    "figure1", dataset=dataset, method=method, metric="hits_at_10"
                )
                points = [[float(cell[key]) for cell in cells] for key in ("dim", "measured")]
                axes.plot(*points, "o-", label=method)
            axes.set_xscale("log", base=2)
            axes.set_xticks(DIMS, map(str, DIMS))
            axes.set(title=dataset, xlabel="dimension", ylabel="test Hits@10")
        lines = axes.get_lines()
        axes.figure.legend(handles=lines, loc="outside lower center", ncols=len(lines))


TABLE = Table("figure1", [row for dataset in DATASETS for row in rows(dataset)], draw)

if __name__ == "__main__":
    harness.run(TABLE.main)
