"""MulDE's Table 1: the sizes of the data sets, counted from the data."""

import harness
from tfkge import datasets

QUANTITIES = ("relations", "entities", "train", "valid", "test")
PUBLISHED = {
    "fb15k-237": (237, 14_541, 272_115, 17_535, 20_466),
    "wn18rr": (11, 40_943, 86_845, 3_034, 3_134),
}


def main() -> None:
    rows = []
    for name, published in PUBLISHED.items():
        graph = datasets.load(harness.FLAGS.trial_data or name)
        splits = (len(graph.split(split)) for split in QUANTITIES[2:])
        counted = (graph.num_relations, graph.num_entities, *splits)
        for quantity, ours, theirs in zip(QUANTITIES, counted, published, strict=True):
            rows.append(
                {"dataset": name, "quantity": quantity, "measured": ours, "published": theirs}
            )
            print(f"{name:11}{quantity:10}{ours:>9,} ({theirs:,})")
    harness.write_csv("table1", rows)


if __name__ == "__main__":
    harness.run(main)
