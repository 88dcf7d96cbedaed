"""MulDE's Figure 3: validation Hits@1 of a 32-d RotH on WN18RR, epoch by epoch, from random."""

import harness
from jobs import read_record
from mulde_recipes import faithful, sigmoid, teachers
from tables import Row, Table, measured_cells

DATASET = "wn18rr"
RECIPES = {
    "RotH": faithful().replace(distillation=None, teachers=(), **sigmoid(5)),
    "KD": faithful(taught_by=teachers(DATASET, ["RotH"]), random_candidates=True),
    "MulDE": faithful(),
    "MulDE-CA": faithful(contrast_attention=False),
}


def draw() -> None:
    with harness.figure("figure3", panels=2) as (whole, late):
        for cell in measured_cells("figure3", metric="hits_at_1"):
            curve = read_record(cell["run"])["curve"]
            points = [(point["epoch"], point["val_hits_at_1"]) for point in curve]
            for axes, shown in ((whole, points), (late, points[len(points) // 4 :])):
                axes.plot(*zip(*shown, strict=True), label=cell["method"])
                axes.legend()
        whole.set(title="All epochs", xlabel="epoch", ylabel="validation Hits@1")
        late.set(title="The last three quarters", xlabel="epoch")
        late.legend(title="-CA: no contrast attention")


TABLE = Table("figure3", [Row(DATASET, *named) for named in RECIPES.items()], draw)

if __name__ == "__main__":
    harness.run(TABLE.main)
