"""MulDE's Table 3, on WN18RR: (a) the Junior's dimension, and (b) the teachers'."""

from collections.abc import Iterator

import harness
from mulde_recipes import TEACHER_DIM, distilled, plain, schedule, sigmoid, teachers
from table2 import SOURCE
from tables import Row, Table

DATASET = "wn18rr"

# MRR, Hits@1 and Hits@10 of RotH and of MulDE-RotH.
BY_JUNIOR_DIM = {
    8: ((0.210, 0.140, 0.352), (0.399, 0.350, 0.483)),
    16: ((0.412, 0.358, 0.501), (0.464, 0.419, 0.547)),
    32: ((0.463, 0.416, 0.547), (0.481, 0.433, 0.574)),
    64: ((0.477, 0.429, 0.564), (0.482, 0.430, 0.579)),
}
# The settings that did better on validation than the 32-d ones, for RotH without teachers.
ALONE = {8: schedule(100, 5e-3) | sigmoid(20)}
# Those of the teachers together, and of their 32-d Junior.
BY_TEACHER_DIM = {
    64: ((0.487, 0.440, 0.581), (0.481, 0.433, 0.574)),
    128: ((0.488, 0.437, 0.582), (0.480, 0.430, 0.572)),
    256: ((0.483, 0.434, 0.578), (0.473, 0.424, 0.569)),
    512: ((0.479, 0.423, 0.584), (0.469, 0.412, 0.574)),
}


def rows() -> Iterator[Row]:
    for dim, (alone, taught) in BY_JUNIOR_DIM.items():
        baseline = plain(DATASET, "RotH", dim).replace(**ALONE.get(dim, {}))
        yield Row(DATASET, "RotH", baseline, SOURCE, alone)
        yield Row(DATASET, "MulDE-RotH", distilled(DATASET, "RotH", dim), SOURCE, taught)
    for dim, (together, junior) in BY_TEACHER_DIM.items():
        members = teachers(DATASET, dim=dim)
        yield Row(DATASET, "Teachers", members, SOURCE, together, note="the sum of their scores")
        if dim != TEACHER_DIM:
            recipe = distilled(DATASET, "RotH").replace(teachers=members)
            yield Row(DATASET, f"MulDE-RotH from {dim}-d", recipe, SOURCE, junior)


TABLE = Table("table3", list(rows()))

if __name__ == "__main__":
    harness.run(TABLE.main)
