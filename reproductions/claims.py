"""The papers' claims, each judged from the CSVs."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator

from harness import METRIC_NAMES, read_csv
from jobs import read_record
from table2 import CHAMI, DATASETS, LOW, QUOTED, SOURCE
from tables import Cell, measured_cells

WN, FB = DATASETS
Finding = tuple[bool, str]


class NotRun(Exception):
    """A cell that a claim needs is empty."""


def cell(table: str, dataset: str, method: str, metric: str = "mrr", **where: object) -> Cell:
    found = measured_cells(table, dataset=dataset, method=method, metric=metric, **where)
    if not found:
        raise NotRun
    return found[0]


def spread(dataset: str, metric: str = "mrr") -> float:
    """The wider of RotH's and MulDE-RotH's ranges over three seeds."""
    cells = (cell("table2", dataset, method, source=SOURCE) for method in ("RotH", "MulDE-RotH"))
    seeds = [[read_record(run)["test"]["full"][metric] for run in c["run"].split()] for c in cells]
    if min(map(len, seeds)) < 3:
        raise NotRun
    return max(max(values) - min(values) for values in seeds)


def leads(pairs: Iterable[tuple[Cell, Cell]]) -> Finding:
    """Whether each first cell is above its second by more than the spread of seeds."""
    verdicts, parts = [], []
    for better, worse in pairs:
        gap = float(better["measured"]) - float(worse["measured"])
        noise = spread(better["dataset"], better["metric"])
        verdicts.append(gap > noise)
        sign = "≈" if abs(gap) <= noise else ">" if gap > 0 else "<"
        place = f"{better['dataset']} {METRIC_NAMES[better['metric']]}"
        parts.append(f"{place}: {_named(better)} {sign} {_named(worse)}")
    return all(verdicts), "<br>".join(parts)


def _named(found: Cell) -> str:
    dim = "" if found["dim"] == "32" else f" {found['dim']}-d"
    return f"{found['method']}{dim} {float(found['measured']):.3f}"


def best(cells: Iterable[Cell]) -> Cell:
    return max(cells, key=lambda found: float(found["measured"]))


def juniors_gain(suffix: str) -> Finding:
    return leads(
        (cell("table2", data, f"MulDE-{name}"), cell("table2", data, name + suffix, dim=32))
        for data in DATASETS
        for name in ("TransH", "DistH", "RefH", "RotH")
    )


def junior_leads(methods: Iterable[str], source: str) -> Finding:
    return leads(
        (
            cell("table2", data, "MulDE-RotH"),
            best(cell("table2", data, m, source=source) for m in methods),
        )
        for data in DATASETS
    )


def small_juniors_gain_most() -> Finding:
    def gain(dim: int) -> float:
        taught, alone = (cell("table3", WN, method, dim=dim) for method in ("MulDE-RotH", "RotH"))
        return float(taught["measured"]) - float(alone["measured"])

    gains = {dim: gain(dim) for dim in (8, 16, 32, 64)}
    evidence = ", ".join(f"{dim}-d {value:+.3f}" for dim, value in gains.items())
    return gains[8] > max(gains[32], gains[64]) + spread(WN), f"MRR gained: {evidence}"


def large_teachers_teach_worse() -> Finding:
    larger = (cell("table3", WN, f"MulDE-RotH from {dim}-d") for dim in (256, 512))
    return leads((cell("table3", WN, "MulDE-RotH", dim=32), junior) for junior in larger)


def ablation(*methods: str, of: str = "MulDE") -> Finding:
    return leads((cell("table4", d, of), cell("table4", d, m)) for d in DATASETS for m in methods)


def ensemble_beats_large_models() -> Finding:
    def singles(data: str) -> Iterator[Cell]:
        for name in ("TransH", "DistH", "RefH", "RotH"):
            yield from (cell("figure1", data, name, "hits_at_10", dim=d) for d in (128, 256, 512))

    return leads(
        (cell("figure1", d, "Ensemble", "hits_at_10", dim=64), best(singles(d))) for d in DATASETS
    )


def early_lead(*others: str) -> Finding:
    def early(method: str) -> float:
        curve = read_record(cell("figure3", WN, method)["run"])["curve"]
        return min(curve, key=lambda point: abs(point["epoch"] - 10))["val_hits_at_1"]

    values = {method: early(method) for method in ("MulDE", *others)}
    evidence = ", ".join(f"{method} {value:.3f}" for method, value in values.items())
    holds = all(values["MulDE"] > values[other] + spread(WN, "hits_at_1") for other in others)
    return holds, f"Validation Hits@1 at epoch 10: {evidence}"


def bars(dataset: str, metric: str, *pairs: tuple[str, str]) -> Finding:
    return leads(
        (cell("figure4", dataset, a, metric), cell("figure4", dataset, b, metric)) for a, b in pairs
    )


def speede_leads(own_protocol: str, others_protocol: str) -> Finding:
    speede = cell("speede_table1", WN, "SpeedE", protocol=own_protocol)
    return leads([(speede, cell("speede_table1", WN, "RotH", protocol=others_protocol))])


def speede_is_competitive() -> Finding:
    names = ("SpeedE", "MinSpeedE", "ExpressivE", "TuckER", "RefH", "RotH", "AttH")
    speede, *others = (cell("speede_table1", FB, name, protocol="full") for name in names)
    rival = best(others)
    return float(speede["measured"]) > float(rival["measured"]) - 0.005, leads([(speede, rival)])[1]


def speede_leads_on_yago() -> Finding:
    names = ("SpeedE", "ExpressivE", "RefH", "RotH", "AttH")
    speede, *others = (
        cell("speede_table1", "yago3-10", n, "hits_at_1", protocol="full") for n in names
    )
    return best([speede, *others]) == speede, f"Hits@1: {_named(speede)}, {_named(best(others))}"


def speede_converges_first() -> Finding:
    names = ("SpeedE", "ExpressivE", "ConE", "RotH")
    cells = [cell("speede_table2_costs", WN, name, "minutes_to_0.490") for name in names]
    own, *others = (float(c["measured"].replace("not reached", "inf")) for c in cells)
    evidence = ", ".join(f"{c['method']} {c['measured']}" for c in cells)
    return 5 * own <= min(others) and own < float("inf"), f"Minutes: {evidence}"


def speede_is_as_good_when_small() -> Finding:
    speede, *others = (
        cell("speede_table2", WN, n) for n in ("SpeedE", "ExpressivE", "ConE", "RotH")
    )
    holds = float(speede["measured"]) >= float(best(others)["measured"]) - spread(WN)
    return holds, leads((speede, other) for other in others)[1]


def _rows(name: str) -> list[Cell]:
    if not (rows := read_csv(name)):
        raise NotRun
    return rows


def inference_is_faster(*methods: str) -> Finding:
    rows = [row for row in _rows("speede_inference") if row["method"] in methods]
    holds = all(float(row["measured"]) >= 0.8 * float(row["published"] or 0) for row in rows)
    return holds, "<br>".join(
        "{method}, a {work}: {measured} times SpeedE's".format(**r) for r in rows
    )


def theorem_holds() -> Finding:
    rows = [row for row in _rows("theorem1") if row["published"]]
    holds = all(abs(float(row["measured"]) / float(row["published"]) - 1) < 0.01 for row in rows)
    return holds, ", ".join("{quantity} {measured} ({published})".format(**row) for row in rows)


def rules_are_learned() -> Finding:
    rows = [row for row in _rows("speede_rules") if row["scorer"] == "SpeedE"]
    evidence = ", ".join("{rule} {measured}".format(**row) for row in rows)
    return all(float(row["measured"]) > 0.8 for row in rows), evidence


@dataclasses.dataclass(frozen=True)
class Claim:
    text: str
    judge: Callable[[], Finding]

    def verdict(self) -> tuple[str, str]:
        try:
            holds, evidence = self.judge()
        except NotRun:
            return "not run", ""
        return "reproduced" if holds else "**not reproduced**", evidence


MULDE = [
    Claim("Distilling improves all four Juniors", lambda: juniors_gain("")),
    Claim("It does so against an equal number of epochs alone", lambda: juniors_gain(" continued")),
    Claim("MulDE-RotH beats the earlier 32-d models", lambda: junior_leads(LOW, CHAMI)),
    Claim(
        "It beats high-dimensional TransE, DistMult, ComplEx and ConvE",
        lambda: junior_leads(("TransE", "DistMult", "ComplEx", "ConvE"), QUOTED),
    ),
    Claim("The smallest Juniors gain most", small_juniors_gain_most),
    Claim(
        "Teachers of 256 or 512 dimensions teach worse than those of 64", large_teachers_teach_worse
    ),
    Claim("The top K beats random candidates", lambda: ablation("MulDE w/o TopK")),
    Claim("It does so with one teacher too", lambda: ablation("KD64d", of="KD64d w/ TopK")),
    Claim("Relation scaling helps", lambda: ablation("MulDE w/o RS")),
    Claim("Contrast attention helps", lambda: ablation("MulDE w/o CA")),
    Claim("Four teachers beat one", lambda: ablation("KD64d w/ TopK", "KD512d w/ TopK")),
    Claim(
        "The 64-d ensemble beats any single model of more dimensions", ensemble_beats_large_models
    ),
    Claim(
        "MulDE converges faster than RotH alone or with one teacher",
        lambda: early_lead("RotH", "KD"),
    ),
    Claim("Contrast attention speeds up the early epochs", lambda: early_lead("MulDE-CA")),
    Claim("Hyperbolic space beats Euclidean", lambda: bars(WN, "mrr", ("teaH_stuH", "teaE_stuE"))),
    Claim(
        "It matters more in the teachers than in the Junior",
        lambda: bars(WN, "mrr", ("teaH_stuE", "teaE_stuH")),
    ),
    Claim(
        "Every subset of the teachers is worse than all four",
        lambda: bars(
            FB, "hits_at_10", *(("T+D+R2+R1", s) for s in ("T+D", "R2+R1", "T+D+R2", "T+D+R1"))
        ),
    ),
    Claim("Theorem 1's constants, to 1%", theorem_holds),
]
SPEEDE = [
    Claim(
        "SpeedE under `seen` leads RotH under `full`, as printed",
        lambda: speede_leads("seen", "full"),
    ),
    Claim("It still leads with both under `full`", lambda: speede_leads("full", "full")),
    Claim("It still leads with both under `seen`", lambda: speede_leads("seen", "seen")),
    Claim("It is competitive on FB15k-237: within 0.005 of the best", speede_is_competitive),
    Claim("It leads on YAGO3-10", speede_leads_on_yago),
    Claim("At 50 dimensions it matches the others at 200 and 500", speede_is_as_good_when_small),
    Claim("It reaches validation MRR 0.490 at least five times sooner", speede_converges_first),
    Claim(
        "It scores a triple in half of ExpressivE's time, to within 20%",
        lambda: inference_is_faster("ExpressivE"),
    ),
    Claim(
        "And in a sixth of RotH's and AttH's, likewise", lambda: inference_is_faster("RotH", "AttH")
    ),
    Claim(
        "Beyond Theorem 4.1: training finds each rule that it can express (above 0.8)",
        rules_are_learned,
    ),
]
