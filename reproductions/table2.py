"""MulDE's Table 2: link prediction at 32 dimensions, alone and distilled."""

import harness
import mulde_recipes
from tables import Row, reproduce

SOURCE = "Wang et al. 2021"

# MRR, Hits@1 and Hits@10.
PUBLISHED = {
    "wn18rr": {
        "RotH": (0.463, 0.416, 0.547),
        "MulDE-RotH": (0.481, 0.433, 0.574),
        "RefH": (0.453, 0.414, 0.526),
        "MulDE-RefH": (0.479, 0.434, 0.569),
        "DistH": (0.439, 0.399, 0.511),
        "MulDE-DistH": (0.460, 0.417, 0.545),
        "TransH": (0.231, 0.081, 0.518),
        "MulDE-TransH": (0.267, 0.094, 0.540),
    },
    "fb15k-237": {
        "RotH": (0.310, 0.221, 0.489),
        "MulDE-RotH": (0.328, 0.237, 0.515),
        "RefH": (0.302, 0.215, 0.474),
        "MulDE-RefH": (0.325, 0.233, 0.508),
        "DistH": (0.293, 0.202, 0.474),
        "MulDE-DistH": (0.326, 0.235, 0.509),
        "TransH": (0.308, 0.217, 0.488),
        "MulDE-TransH": (0.328, 0.236, 0.511),
    },
}


def row(dataset: str, method: str) -> Row:
    scorer = method.removeprefix("MulDE-")
    build = mulde_recipes.plain if scorer == method else mulde_recipes.distilled
    recipe = build(dataset, scorer)
    note = mulde_recipes.departures(recipe)
    return Row(dataset, method, recipe, SOURCE, PUBLISHED[dataset][method], note=note)


def main() -> None:
    reproduce(
        "table2", [row(dataset, method) for dataset in PUBLISHED for method in PUBLISHED[dataset]]
    )


if __name__ == "__main__":
    harness.run(main)
