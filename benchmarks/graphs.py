"""Generated graphs of any size, written as a user's file would be."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

import tfkge
from tfkge.datasets.triples import Ids, distinct

FACTS_PER_ENTITY = 10
_RELATIONS, _TYPES, _COMMUNITY = 300, 12, 240
_LOCAL_SHARE, _COMPOSED_SHARE = 0.7, 0.25


def family(entities: int) -> tuple[Ids, list[str], list[str]]:
    graph = tfkge.datasets.family(entities)
    return graph.triples, list(graph.vocabulary.entities), list(graph.vocabulary.relations)


def power_law(entities: int) -> tuple[Ids, list[str], list[str]]:
    """Degrees and the relations' sizes follow Zipf's law. Each relation joins two types.

    Most facts stay within a community. Some close a path of two others, as a rule would.
    """
    random, count = np.random.default_rng(0), 2 * FACTS_PER_ENTITY * entities

    def zipf(size: int, power: float, draws: int = count) -> Ids:
        return np.searchsorted(
            ends := np.cumsum(np.arange(1, size + 1) ** -power), ends[-1] * random.random(draws)
        )

    # An entity's type is its id modulo `_TYPES`, and a community is a stretch of ids.
    slots, local = entities // _TYPES, _COMMUNITY // _TYPES
    relations, types = zipf(_RELATIONS // 2, 1.0), random.integers(_TYPES, size=(2, _RELATIONS))
    heads = random.permutation(slots)[zipf(slots, 0.3)]
    near = np.minimum(heads // local * local + zipf(local, 1.0), slots - 1)
    anywhere = random.permutation(slots)[zipf(slots, 1.0)]
    tails = np.where(random.random(count) < _LOCAL_SHARE, near, anywhere)
    ends = np.stack([heads, tails]) * _TYPES + types[:, relations]
    facts = distinct(np.c_[ends[0], relations, ends[1]])
    facts = random.permutation(facts)[: round((1 - _COMPOSED_SHARE) * FACTS_PER_ENTITY * entities)]

    onward = np.full(entities, -1)
    onward[facts[:, 0]] = np.arange(len(facts))
    following = onward[facts[:, 2]]
    first, second = facts[following >= 0], facts[following[following >= 0]]
    rule = _RELATIONS // 2 + (7 * first[:, 1] + second[:, 1]) % (_RELATIONS // 2)
    composed = np.c_[first[:, 0], rule, second[:, 2]][: FACTS_PER_ENTITY * entities - len(facts)]
    labels = [f"e{i}" for i in range(entities)], [f"r{i}" for i in range(_RELATIONS)]
    return distinct(np.concatenate([facts, composed])), *labels


GENERATORS = {"family": family, "power_law": power_law}


def write(kind: str, entities: int, path: Path, share: slice = np.s_[:]) -> None:
    """`share` takes some of the facts, which are in a random order."""
    triples, *labels = GENERATORS[kind](entities)
    facts = np.random.RandomState(0).permutation(triples)[: FACTS_PER_ENTITY * entities][share]
    names, relations = map(pa.array, labels)
    columns = map(pa.Array.take, (names, relations, names), facts.T, strict=True)
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    pyarrow.csv.write_csv(pa.table(list(columns), names=list("hrt")), path, options)
