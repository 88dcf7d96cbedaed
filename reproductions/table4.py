"""MulDE's Table 4: ablations of a 32-d RotH Junior."""

from collections.abc import Iterator

import harness
from mulde_recipes import distilled, teachers
from table2 import DATASETS, SOURCE
from tables import Row, Table

# MRR, Hits@1 and Hits@10, on each of `DATASETS`.
PUBLISHED = {
    "MulDE": ((0.481, 0.433, 0.574), (0.328, 0.237, 0.515)),
    "MulDE w/o TopK": ((0.456, 0.413, 0.534), (0.321, 0.231, 0.502)),
    "MulDE w/o RS": ((0.476, 0.430, 0.571), (0.325, 0.234, 0.513)),
    "MulDE w/o CA": ((0.481, 0.422, 0.573), (0.325, 0.233, 0.511)),
    "KD512d w/ TopK": ((0.469, 0.421, 0.564), (0.322, 0.229, 0.502)),
    "KD64d w/ TopK": ((0.467, 0.425, 0.553), (0.324, 0.238, 0.506)),
    "KD64d": ((0.459, 0.424, 0.540), (0.321, 0.230, 0.498)),
}


def rows(dataset: str) -> Iterator[Row]:
    large, small = (teachers(dataset, ["RotH"], dim) for dim in (512, 64))
    recipes = (
        distilled(dataset, "RotH"),
        distilled(dataset, "RotH", random_candidates=True),
        distilled(dataset, "RotH", relation_scaling=False),
        distilled(dataset, "RotH", contrast_attention=False),
        distilled(dataset, "RotH", taught_by=large),
        distilled(dataset, "RotH", taught_by=small),
        distilled(dataset, "RotH", taught_by=small, random_candidates=True),
    )
    for (method, published), recipe in zip(PUBLISHED.items(), recipes, strict=True):
        seeds = 3 if method == "MulDE" else 1
        yield Row(dataset, method, recipe, SOURCE, published[DATASETS.index(dataset)], seeds=seeds)


TABLE = Table("table4", [row for dataset in DATASETS for row in rows(dataset)])

if __name__ == "__main__":
    harness.run(TABLE.main)
