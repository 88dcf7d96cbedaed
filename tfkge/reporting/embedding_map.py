"""A map of the entities, on which those with like embeddings are near."""

from collections.abc import Mapping

import numpy as np
from sklearn.manifold import TSNE

from tfkge._support.errors import InputError
from tfkge.datasets import KnowledgeGraph
from tfkge.models import Predictor
from tfkge.reporting.markup import Markup, tag

_MOST_POINTS, _FEWEST_POINTS = 1200, 5
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#6a3d9a")
_WIDTH, _HEIGHT = 900, 560


def embedding_map(
    model: Predictor, graph: KnowledgeGraph, names: Mapping[str, str]
) -> list[Markup]:
    vocabulary, index = graph.vocabulary, graph.index
    has_embedding = [x in model.vocabulary.entity_ids for x in vocabulary.entities]
    ids = np.flatnonzero(has_embedding & (index.degrees > 0))
    if len(ids) < _FEWEST_POINTS:
        raise InputError("The model has too few embeddings for a map.")
    if len(ids) > _MOST_POINTS:
        chances = np.sqrt(index.degrees[ids]) / np.sqrt(index.degrees[ids]).sum()
        ids = np.random.default_rng(0).choice(ids, _MOST_POINTS, replace=False, p=chances)
    labels = [vocabulary.entities[i] for i in ids.tolist()]
    mapper = TSNE(perplexity=min(30, len(ids) / 3), max_iter=400, metric="cosine", random_state=0)
    points = mapper.fit_transform(model.embeddings(labels))
    points = (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-9)
    points = 10 + points * [_WIDTH - 20, _HEIGHT - 20]

    groups = [_group(graph, i) for i in ids.tolist()]
    commonest = sorted(set(groups), key=lambda group: (-groups.count(group), group))
    colours = dict(zip(commonest, _COLOURS, strict=False))
    circles = (
        tag(
            "circle",
            tag("title", f"{names.get(label, label)} ({group})"),
            cx=f"{x:.1f}",
            cy=f"{y:.1f}",
            r=4,
            fill=colours.get(group, "#aaa"),
        )
        for label, group, (x, y) in zip(labels, groups, points, strict=True)
    )
    keys = (
        tag("span", f"\u25cf {group}\u2003", style=f"color: {x}") for group, x in colours.items()
    )
    text = (
        f"{len(ids):,} of the {graph.num_entities:,} entities, placed by t-SNE so that those with "
        "like embeddings are near. Point at one for its name."
    )
    drawing = tag("svg", *circles, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label=text)
    return [tag("p", text), tag("p", *keys), drawing]


def _group(graph: KnowledgeGraph, entity: int) -> str:
    """Its type, or else the place that it most often has in a fact."""
    vocabulary, index = graph.vocabulary, graph.index
    if types := vocabulary.types.get(vocabulary.entities[entity]):
        return types[0]
    own = index.relations[slice(*index.starts[entity : entity + 2])]
    is_tail, relation = divmod(int(np.bincount(own).argmax()), graph.num_relations)
    return f"{'tail' if is_tail else 'head'} of {vocabulary.relations[relation]}"
