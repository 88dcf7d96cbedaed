"""MulDE's Table 2: link prediction at 32 dimensions, alone and distilled, and at high ones."""

from collections.abc import Iterator

import harness
import mulde_recipes
from baseline_recipes import baseline, high_dimensional
from tables import Row, Table

SOURCE = "Wang et al. 2021"
CHAMI = "Chami et al. 2020"
QUOTED = "quoted by Wang et al. 2021"
DATASETS = ("wn18rr", "fb15k-237")

# MRR, Hits@1 and Hits@10, on each of `DATASETS`.
OWN = {
    "RotH": ((0.463, 0.416, 0.547), (0.310, 0.221, 0.489)),
    "MulDE-RotH": ((0.481, 0.433, 0.574), (0.328, 0.237, 0.515)),
    "RefH": ((0.453, 0.414, 0.526), (0.302, 0.215, 0.474)),
    "MulDE-RefH": ((0.479, 0.434, 0.569), (0.325, 0.233, 0.508)),
    "DistH": ((0.439, 0.399, 0.511), (0.293, 0.202, 0.474)),
    "MulDE-DistH": ((0.460, 0.417, 0.545), (0.326, 0.235, 0.509)),
    "TransH": ((0.231, 0.081, 0.518), (0.308, 0.217, 0.488)),
    "MulDE-TransH": ((0.267, 0.094, 0.540), (0.328, 0.236, 0.511)),
}
LOW = {
    "RotatE": ((0.387, 0.330, 0.491), (0.290, 0.208, 0.458)),
    "RefH": ((0.447, 0.408, 0.518), (0.312, 0.224, 0.489)),
    "RotH": ((0.472, 0.428, 0.553), (0.314, 0.223, 0.497)),
    "AttH": ((0.466, 0.419, 0.551), (0.324, 0.236, 0.501)),
}
HIGH = {
    "TransE": ((0.207, 0.012, 0.476), (0.256, 0.152, 0.456)),
    "DistMult": ((0.412, 0.372, 0.484), (0.286, 0.202, 0.445)),
    "ComplEx": ((0.431, 0.395, 0.513), (0.283, 0.202, 0.447)),
    "ConvE": ((0.430, 0.400, 0.520), (0.316, 0.237, 0.501)),
    "RotatE": ((0.476, 0.428, 0.571), (0.338, 0.241, 0.533)),
    "TuckER": ((0.470, 0.443, 0.526), (0.358, 0.266, 0.544)),
    "QuatE": ((0.488, 0.438, 0.582), (0.348, 0.248, 0.550)),
    "RefH": ((0.461, 0.404, 0.568), (0.346, 0.252, 0.536)),
    "RotH": ((0.496, 0.449, 0.586), (0.344, 0.246, 0.535)),
    "AttH": ((0.486, 0.443, 0.573), (0.348, 0.252, 0.540)),
}


def rows(dataset: str) -> Iterator[Row]:
    column = DATASETS.index(dataset)
    for method, published in OWN.items():
        scorer = method.removeprefix("MulDE-")
        build = mulde_recipes.plain if scorer == method else mulde_recipes.distilled
        seeds = 3 if scorer == "RotH" else 1
        yield Row(dataset, method, build(dataset, scorer), SOURCE, published[column], seeds=seeds)
        if scorer != method:
            note = "the distilled run's start and schedule, without teachers"
            yield Row(
                dataset, f"{scorer} continued", mulde_recipes.continued(dataset, scorer), note=note
            )
    for method, published in LOW.items():
        yield Row(dataset, method, baseline(dataset, method), CHAMI, published[column])
    if dataset == "wn18rr":
        recipe, published = mulde_recipes.faithful(), OWN["MulDE-RotH"]
        yield Row(dataset, "MulDE-RotH faithful", recipe, SOURCE, published[column], slow=True)
    for method, published in HIGH.items():
        yield Row(
            dataset, method, high_dimensional(dataset, method), QUOTED, published[column], slow=True
        )
    for method in ("DistMult-N3", "ComplEx-N3"):
        yield Row(dataset, method, high_dimensional(dataset, method), slow=True)


TABLE = Table("table2", [row for dataset in DATASETS for row in rows(dataset)])

if __name__ == "__main__":
    harness.run(TABLE.main)
