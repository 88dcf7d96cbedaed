"""The facts that are likeliest to be wrong."""

import numpy as np
import tqdm

from tfkge._support.errors import InputError, require
from tfkge._support.machine import require_memory
from tfkge._support.settings import EVIDENCE
from tfkge._support.tables import Row
from tfkge.auditing.doubts import Doubts
from tfkge.auditing.judge import Judge, columns_of, made_up
from tfkge.auditing.screen import Screen
from tfkge.datasets import KnowledgeGraph, Names
from tfkge.datasets.triples import Ids, with_reciprocals, without_reciprocals
from tfkge.prediction import triple_rows
from tfkge.reasoning.evidence import Evidence, Plan

#: The probabilities assume that so large a share of the facts is wrong.
WRONG_SHARE = 0.01
FEWEST_FACTS = 100
_SHARPNESS = 3
_FOLDS = 10
# Of a graph with over twice so many facts, so many are examples for the judges. So many others,
# or that share if it is more, are picked out by a screen, and only those are judged.
_SAMPLE, _SCREENED_SHARE = 30_000, 0.005
_BYTES_PER_FACT = 500
_REPLACEMENTS_TRIED = 6


def audit(
    graph: KnowledgeGraph, top: int = 100, *, names: Names | None = None, progress: bool = False
) -> list[Row]:
    """The `top` least plausible facts of all splits, each with the `probability` that it is right.

    A row also says `why`, and has a likelier `replacement` triple if there is one. No fact is
    evidence for itself, or an example for the judge that judges it.

    Args:
        names: Adds `head_name` and `tail_name`, and is used in the text.
    """
    require(top > 0, "top", "positive", top)
    graph, vocabulary = graph.unsplit(), graph.vocabulary
    names = names or Names.of(vocabulary)
    whose, ratios, judges = judged(graph, top, progress)
    worst = np.argsort(ratios, kind="stable")[:top]
    suspects, chances = graph.train[worst], _chances(ratios[worst])

    evidence = Evidence(graph.index.without(suspects[: len(ratios) // _FOLDS]), _plan(graph))
    better, ratios_of_better = _replacements(evidence, graph, suspects, judges, whose[worst])
    doubts = Doubts(graph, names)
    rows = triple_rows(vocabulary, suspects, chances, names)
    is_likelier = ratios_of_better > np.maximum(ratios[worst], 0)
    for row, suspect, other, has_other in zip(rows, suspects, better, is_likelier, strict=True):
        row["why"] = "; ".join(doubts.about(*suspect.tolist()))
        row["replacement"] = list(vocabulary.labels(other[None])[0]) if has_other else None
        if names:
            head, relation, tail = vocabulary.labels(other[None])[0]
            row["replacement_name"] = [names[head], relation, names[tail]] if has_other else None
    return rows


def judged(
    graph: KnowledgeGraph, top: int, progress: bool
) -> tuple[np.ndarray, np.ndarray, list[Judge]]:
    """For each training fact, its judge's number and log ratio; and the two judges.

    A fact that the screen let pass has an infinite ratio.
    """
    facts, plan, random = graph.train, _plan(graph), np.random.default_rng(0)
    if len(facts) < FEWEST_FACTS:
        raise InputError(f"An audit learns from the graph, and needs {FEWEST_FACTS} facts.")
    is_large = len(facts) > 2 * _SAMPLE
    screened = max(_SAMPLE, 3 * top, round(_SCREENED_SHARE * len(facts))) * is_large
    size = _BYTES_PER_FACT * len(facts) + 6 * plan.num_columns * min(screened, len(facts))
    require_memory(size, f"An audit of {len(facts):,} facts")
    turns = random.permutation(len(facts))
    folds, is_example = turns % _FOLDS, turns < (_SAMPLE if is_large else len(facts))
    screen = Screen(graph.train_index, facts[is_example], plan, random) if is_large else None
    rows, true, false = [], [], []
    for fold in tqdm.trange(_FOLDS, desc="Evidence", unit="fold", disable=not progress):
        evidence = Evidence(graph.train_index.without(facts[folds == fold]), plan)
        examples, others = (np.flatnonzero(x & (folds == fold)) for x in (is_example, ~is_example))
        if screen:
            others = others[screen.least_plausible(evidence, facts[others], screened // _FOLDS)]
        rows.append(np.append(examples, others))
        triples = [facts[rows[-1]], made_up(facts[examples], graph.train_index, random)]
        columns = columns_of(evidence.features, np.concatenate(triples))
        true.append(columns[: len(rows[-1])])
        false.append(columns[len(rows[-1]) :])
        del evidence  # Or two would be held at once.
    sampled = [columns[is_example[own]] for columns, own in zip(true, rows, strict=True)]
    halves = [[np.concatenate(x[start::2]) for x in (sampled, false)] for start in (1, 0)]
    if not all(len(half[1]) for half in halves):
        raise InputError(
            f"{graph.name} has nearly every triple there could be, so none stands out."
        )
    judges, ratios = [Judge(*half) for half in halves], np.full(len(facts), np.inf)
    for fold, columns in enumerate(true):
        ratios[rows[fold]] = judges[fold % 2].log_ratios(columns)
    return folds % 2, ratios, judges


def _chances(log_ratios: np.ndarray) -> np.ndarray:
    """`1 - WRONG_SHARE / ratio`, since the judge's facts include the wrong ones; kept above 0."""
    excess = np.logaddexp(0, _SHARPNESS * (log_ratios - np.log(WRONG_SHARE))) / _SHARPNESS
    return -np.expm1(-excess)


def _plan(graph: KnowledgeGraph) -> Plan:
    return Plan.of(EVIDENCE + ("types",) * bool(graph.vocabulary.types), {})


def _replacements(
    evidence: Evidence, graph: KnowledgeGraph, suspects: Ids, judges: list[Judge], whose: Ids
) -> tuple[Ids, np.ndarray]:
    """For each suspect, the best new triple that keeps one of its ends, and its log ratio."""
    index = evidence.index
    heads, relations, _ = with_reciprocals(suspects, index.num_relations).T
    proposed = evidence.candidates(heads, relations)
    is_open = ~graph.index.contains(heads[:, None], relations[:, None], proposed)
    is_open &= (proposed != heads[:, None]) & (proposed >= 0)
    rows, places = np.nonzero(is_open & (np.cumsum(is_open, axis=1) <= _REPLACEMENTS_TRIED))
    best, ratios = suspects.copy(), np.full(len(suspects), -np.inf)
    if not len(rows):
        return best, ratios
    edges = np.c_[heads[rows], relations[rows], proposed[rows, places]]
    tried, owners = without_reciprocals(edges, index.num_relations), rows % len(suspects)
    columns = columns_of(evidence.features, tried)
    found = np.choose(whose[owners], [judge.log_ratios(columns) for judge in judges])
    # A query that has many answers gains a plausible one by chance, so it is the less likely to
    # be the one that was answered wrongly.
    merit = found - 2 * np.log1p(index.spans(heads, relations)[1][rows])
    order = np.argsort(merit, kind="stable")
    best[owners[order]], ratios[owners[order]] = tried[order], found[order]
    return best, ratios
