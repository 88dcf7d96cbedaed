"""MulDE's Figure 4: (a) Euclidean against hyperbolic teachers and Juniors; (b) fewer teachers."""

from collections.abc import Iterator

import harness
from mulde_recipes import TEACHERS, distilled, teachers
from tables import Row, Table, measured_cells

SPACES = {"E": ("TransE", "DistE", "RefE", "RotE"), "H": TEACHERS}
LETTERS = {"T": "TransH", "D": "DistH", "R2": "RefH", "R1": "RotH"}
SUBSETS = ("T+D", "R2+R1", "T+D+R2", "T+D+R1", "T+D+R2+R1")
PANELS = {"wn18rr": "mrr", "fb15k-237": "hits_at_10"}


def rows() -> Iterator[Row]:
    for space, names in SPACES.items():
        for junior in SPACES:
            recipe = distilled("wn18rr", f"Rot{junior}", taught_by=teachers("wn18rr", names))
            yield Row("wn18rr", f"tea{space}_stu{junior}", recipe)
    for subset in SUBSETS:
        chosen = teachers("fb15k-237", [LETTERS[letter] for letter in subset.split("+")])
        yield Row("fb15k-237", subset, distilled("fb15k-237", "RotH", taught_by=chosen))


def draw() -> None:
    with harness.figure("figure4", panels=2) as grid:
        for axes, (dataset, metric) in zip(grid, PANELS.items(), strict=True):
            cells = measured_cells("figure4", dataset=dataset, metric=metric)
            values = [float(cell["measured"]) for cell in cells]
            axes.bar_label(axes.bar([cell["method"] for cell in cells], values), fmt="%.3f")
            limits = (min(values, default=0) - 0.02, max(values, default=0) + 0.005)
            axes.set(title=dataset, ylabel=f"test {harness.METRIC_NAMES[metric]}", ylim=limits)
        grid[1].set_xlabel(", ".join(f"{letter}: {name}" for letter, name in LETTERS.items()))


TABLE = Table("figure4", list(rows()), draw)

if __name__ == "__main__":
    harness.run(TABLE.main)
