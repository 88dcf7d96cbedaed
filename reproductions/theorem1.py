"""MulDE's Theorem 1: the model's entropy falls in a line with the dimension."""

import math

import matplotlib.pyplot as plt
import numpy as np

import harness
from tfkge import theory

PUBLISHED = {"slope": -0.471, "alpha": 2.123}
# Entities and relations.
GRAPHS = {"WN18RR": (40_943, 11), "FB15k-237": (14_541, 237)}


def main() -> None:
    slope = theory.entropy_slope()
    measured = {"slope": slope, "alpha": -1 / slope}
    measured |= {f"bound for {name}": theory.dimension_bound(*n) for name, n in GRAPHS.items()}
    rows = [
        {"quantity": name, "measured": f"{value:.4f}", "published": PUBLISHED.get(name, "")}
        for name, value in measured.items()
    ]
    harness.write_csv("theorem1", rows)
    for row in rows:
        print("{quantity:22}{measured:>9}  {published}".format(**row))

    dims = np.arange(2, 81, 3)
    figure, axes = plt.subplots(figsize=(6, 4), layout="constrained")
    axes.plot(dims, [theory.entropy_gap(int(dim)) for dim in dims], "o", label="numerical integral")
    axes.plot(dims, slope * dims, label=f"{slope:.4f} d")
    for (name, sizes), colour in zip(GRAPHS.items(), ("C2", "C3"), strict=True):
        label = f"-log N of {name}: d > {theory.dimension_bound(*sizes):.1f}"
        axes.axhline(-math.log(sizes[0] ** 2 * sizes[1]), color=colour, linestyle=":", label=label)
    axes.set(xlabel="dimension d", ylabel="$H_M - \\log N$", title="MulDE's Theorem 1")
    axes.legend()
    figure.savefig(harness.results_folder() / "theorem1.png", dpi=120)


if __name__ == "__main__":
    harness.run(main)
