"""Hides each fold in turn, gathers the evidence for its facts, and fits the re-ranker to it."""

import functools
import itertools
import json
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tqdm

from tfkge._support.errors import InputError
from tfkge._support.machine import MANY_FACTS, release_memory
from tfkge.datasets import GraphIndex, KnowledgeGraph
from tfkge.datasets.facts import TEST
from tfkge.datasets.triples import Ids, distinct_queries
from tfkge.distribution import Arrays
from tfkge.methods.job import Job
from tfkge.methods.reasoning.settings import ReasoningSettings
from tfkge.methods.recipe import Recipe
from tfkge.models import LinkPredictor, Predictor, ensemble
from tfkge.models.reasoner import Reasoner, Teacher
from tfkge.reasoning import NOBODY
from tfkge.reasoning.embeddings import Embeddings
from tfkge.reasoning.evidence import Evidence, Plan
from tfkge.reasoning.examples import Examples, hidden_examples
from tfkge.reasoning.folds import assign_folds
from tfkge.reasoning.reranker import Reranker
from tfkge.reasoning.trainer import RerankerTrainer


def trained(job: Job) -> Reasoner:
    """Of the graph's triples, only the training ones are evidence or examples."""
    recipe, graph, settings = job.recipe, job.graph, _settings(job.recipe)
    new_reranker(recipe, graph)  # A mistake in its settings is named before the teachers train.
    examples = training_examples(job)
    release_memory(len(graph.train))
    teachers = job.teachers if settings.embeddings else ()
    with job.strategy.scope():
        reranker = new_reranker(recipe, graph)
        reranker.adapt(examples.sample_of_columns())
        trainer = RerankerTrainer(reranker, settings.outside_weight, settings.leniency)
        options = {"weight_decay": settings.weight_decay} | recipe.optimizer_options
        optimizer = keras.optimizers.AdamW(job.schedule(len(examples)), **options)
        trainer.compile(optimizer, seed=recipe.seed)

    model = assembled(new_reranker(recipe, graph), recipe, graph, teachers)
    held_out, validation = Examples(), None
    if len(graph.valid):
        ranker: Any = model.ranker()
        sample = graph.split(
            "valid",
            recipe.validation_protocol or "full",
            recipe.validation_triples,
            recipe.relations,
        )
        held_out.add_held_out(ranker.evidence, sample, graph.index)
        validation = held_out.batches(recipe.batch_size)

    def result() -> Reasoner:
        model.reranker.set_weights(reranker.get_weights())
        return model

    def batches(epoch: Any) -> Any:
        return examples.batches(recipe.batch_size, recipe.seed, epoch)

    try:
        job.fit(trainer, result, batches, validation)
    finally:
        examples.clear()
        held_out.clear()
    return model


def new_reranker(recipe: Recipe, graph: KnowledgeGraph) -> Reranker:
    keras.utils.set_random_seed(recipe.seed)
    try:
        sizes = (graph.num_relations, _plan(recipe).num_columns)
        reranker = Reranker(*sizes, **_settings(recipe).network)
    except (TypeError, ValueError) as error:
        raise InputError(f"The reasoner's settings: {error}") from error
    reranker.build(None)
    return reranker


def assembled(
    reranker: Reranker, recipe: Recipe, graph: KnowledgeGraph, teachers: Sequence[Predictor]
) -> Reasoner:
    has_teacher = teachers and _settings(recipe).embeddings
    teacher = Teacher.of(_as_one(teachers).scorer, graph) if has_teacher else None
    parts = (reranker, graph.vocabulary, _plan(recipe), teacher, len(graph.train))
    model = Reasoner(*parts, name="reasoner")
    model.set_learned_facts(graph.facts)
    return model


class _Fold(NamedTuple):
    """Its rows among the training triples, and how many of their queries are asked."""

    rows: Ids
    num_queries: int


def training_examples(job: Job) -> Examples:
    graph, settings, plan = job.graph, _settings(job.recipe), _plan(job.recipe)
    folds = _planned_folds(graph, settings, job.recipe.seed)
    twin = _twin(job, folds) if settings.embeddings else None

    def gathered(number: int) -> Arrays:
        seed, hidden = [job.recipe.seed, number], graph.train[folds[number].rows]
        random, embeddings = np.random.default_rng(seed), None
        if twin and number < settings.taught_folds:
            knows = twin.graph().seen & (
                random.random(graph.num_entities) >= settings.unknown_share
            )
            embeddings = Embeddings(twin.ranker(), np.where(knows, np.arange(len(knows)), NOBODY))
        answers = GraphIndex(hidden, graph.num_entities, graph.num_relations)
        queries = np.column_stack(answers.counts.nonzero())
        queries = queries[np.sort(random.permutation(len(queries))[: folds[number].num_queries])]
        evidence = Evidence(graph.train_index.without(hidden), plan, embeddings)
        return hidden_examples(evidence, answers, queries, settings.missed_share, seed)

    examples, started = Examples(on_disk=len(graph.train) >= MANY_FACTS), time.perf_counter()
    tables = job.divided("folds", [functools.partial(gathered, i) for i in range(len(folds))])
    shown = {"total": len(folds), "disable": None if job.progress else True}
    for table in tqdm.tqdm(tables, "Evidence", unit="fold", **shown):
        examples.add(table)
        del table
        release_memory(len(graph.train))
    job.record["evidence_seconds"] = round(time.perf_counter() - started, 1)
    return examples


def _planned_folds(graph: KnowledgeGraph, settings: ReasoningSettings, seed: int) -> list[_Fold]:
    # Both kinds of fold get their turn, however few queries are wanted.
    most = min(settings.queries_of_a_fold, -(-settings.num_queries // (settings.taught_folds + 1)))
    folds, left = [], settings.num_queries
    for rows in itertools.islice(_folds(graph, settings, seed), settings.num_folds):
        folds.append(_Fold(rows, min(distinct_queries(graph.train[rows]), most, left)))
        if not (left := left - folds[-1].num_queries):
            break
    return folds


def _folds(graph: KnowledgeGraph, settings: ReasoningSettings, seed: int) -> Iterator[Ids]:
    """Rows of the training triples, without end."""
    for turn in itertools.count():
        choices = (settings.together, seed * 1000 + turn)
        folds = assign_folds(graph.train, settings.fold_share, settings.held_back, *choices)
        if folds.max() < 0:
            raise InputError("No fact is the only link of its entities. Use `held_back` 'any'.")
        yield from (np.flatnonzero(folds == number) for number in range(folds.max() + 1))


def _twin(job: Job, folds: Sequence[_Fold]) -> LinkPredictor | None:
    """The teachers, trained again without the first folds. Both train at once, given workers."""
    graph, is_hidden = job.graph, np.zeros(len(job.graph.facts), bool)
    for fold in folds[: _settings(job.recipe).taught_folds]:
        is_hidden[fold.rows] = True
    if is_hidden.sum() == len(graph.train):
        return None
    recipes = job.recipe.teachers or [_recipe_of(teacher) for teacher in job.given_teachers]
    rest = graph.with_facts(graph.facts.moved(is_hidden, TEST))
    models = job.run([(x, rest) for x in recipes] + [(x, graph) for x in job.recipe.teachers])
    job.teachers = job.given_teachers or models[len(recipes) :]
    return _as_one(models[: len(recipes)])


def _recipe_of(teacher: Predictor) -> Recipe:
    stored = json.loads(teacher.recipe_json or "{}")
    if "scorer" not in stored or Recipe.method_in(stored).name != "plain":
        raise InputError("A reasoner's teachers must be scorers that `tfkge train` made.")
    return Recipe.from_dict(stored)


def _as_one(teachers: Sequence[Predictor]) -> LinkPredictor:
    if not isinstance(model := ensemble(teachers), LinkPredictor):
        raise InputError("A reasoner's teachers must be scorers.")
    return model


def _settings(recipe: Recipe) -> ReasoningSettings:
    assert isinstance(recipe.method, ReasoningSettings)
    return recipe.method


def _plan(recipe: Recipe) -> Plan:
    return Plan.of(_settings(recipe).evidence, _settings(recipe).evidence_options)
