import csv
from pathlib import Path

import pytest

from helpers import ROOT, run_python
from tfkge.rules import RULES


def trial(script):
    flags = ("--trial_epochs=1", "--cache=cache", "--results=results")
    run_python(ROOT / f"reproductions/{script}.py", *flags)
    assert Path(f"results/trials/{script}.png").read_bytes().startswith(b"\x89PNG")
    return list(csv.DictReader(Path(f"results/trials/{script}.csv").read_text().splitlines()))


def test_theorem1_recovers_the_papers_constants():
    slope, alpha, *_ = (float(row["measured"]) for row in trial("theorem1"))
    assert (slope, alpha) == pytest.approx((-0.471, 2.123), rel=0.003)


def test_speede_rules_measures_every_rule():
    rows = trial("speede_rules")
    assert [row["rule"] for row in rows if row["scorer"] == "SpeedE"] == list(RULES)
    assert all(0 <= float(row["measured"]) <= 1 for row in rows)
