"""SpeedE's Table 2, on WN18RR under protocol `seen`: size, and time to validation MRR 0.490."""

import harness
from baseline_recipes import converging
from jobs import read_record
from speede_table1 import SOURCE
from tables import Row, Table, measured_cells

TARGET = 0.490
# Dimension, MRR, minutes on a GPU, and millions of parameters.
PUBLISHED = {
    "SpeedE": (50, 0.500, 6, 2),
    "ExpressivE": (200, 0.500, 31, 8),
    "ConE": (500, 0.496, 90, 20),
    "RotH": (500, 0.496, 120, 21),
}
ROWS = [
    Row("wn18rr", method, converging(method, dim), SOURCE, (mrr, None, None), "seen")
    for method, (dim, mrr, *_) in PUBLISHED.items()
]


def costs() -> None:
    """Minutes are on one core, with compiling and any earlier stage, and without validating."""
    rows = []
    for cell in measured_cells("speede_table2", metric="mrr"):
        record, (*_, minutes, millions) = read_record(cell["run"]), PUBLISHED[cell["method"]]
        before = sum(
            read_record(run)["curve"][-1]["training_seconds"] for run in record["prerequisites"]
        )
        reached = (
            before + p["training_seconds"] for p in record["curve"] if p["val_mrr"] >= TARGET
        )
        seconds = next(reached, None)
        figures = {
            "minutes_to_0.490": (
                "not reached" if seconds is None else f"{seconds / 60:.2f}",
                minutes,
            ),
            "million_parameters": (f"{record['parameters'] / 1e6:.2f}", millions),
        }
        for metric, (ours, theirs) in figures.items():
            rows.append(cell | {"metric": metric, "measured": ours, "published": theirs})
            print(f"{cell['method']:12}{metric:20}{ours} ({theirs})")
    if rows:
        harness.write_csv("speede_table2_costs", rows)


TABLE = Table("speede_table2", ROWS, costs)

if __name__ == "__main__":
    harness.run(TABLE.main)
