"""Each kind of evidence, against plain loops and dense algebra."""

import itertools
import re

import numpy as np
import pytest

from tfkge._support.settings import EVIDENCE
from tfkge.datasets import GraphIndex
from tfkge.datasets.triples import with_reciprocals
from tfkge.reasoning import FEATURES, NOBODY, features
from tfkge.reasoning.evidence import Evidence, Plan
from tfkge.reasoning.folds import NEVER, assign_folds

N, R = 14, 3
FACTS = np.unique(np.random.default_rng(0).integers((N, R, N), size=(70, 3)), axis=0)
INDEX = GraphIndex(FACTS, N, R)
EDGES = set(map(tuple, with_reciprocals(FACTS, R).tolist()))
LINKED = np.zeros((2 * R, N, N))
LINKED[tuple(np.array(sorted(EDGES)).T[[1, 0, 2]])] = 1
HEADS, RELATIONS = np.divmod(np.arange(N * 2 * R), 2 * R)
NEW = [x for x in itertools.product(range(N), range(2 * R), range(N)) if x not in EDGES][::7]


def table(feature, name):
    """`[head, relation, tail]` values of one column."""
    everyone = np.tile(np.arange(N), (len(HEADS), 1))
    columns = feature.columns(HEADS, RELATIONS, everyone)
    return columns[..., feature.column_names.index(name)].reshape(N, 2 * R, N)


def counts_in(reason):
    return tuple(map(int, re.search(r"(\d+) of (\d+)", reason.text).groups()))


def test_the_default_evidence_is_all_that_is_built_in():
    names = {getattr(features, name).name for name in features.__all__}
    assert names == {*EVIDENCE, "types", "weights"}  # Those two need a graph that has them.


def test_counts_are_those_of_the_facts():
    feature = features.Counts(INDEX)
    times = np.expm1(table(feature, "times_an_answer"))
    np.testing.assert_allclose(times[0], LINKED.sum(axis=1), atol=1e-4)
    known = np.expm1(table(feature, "known_answers"))
    np.testing.assert_allclose(known[..., 0], LINKED.sum(axis=2).T, atol=1e-4)


def test_a_link_is_worth_how_often_it_comes_with_the_relation():
    together = np.einsum("aht,bht->ab", LINKED, LINKED)
    chances = together / (together.diagonal()[:, None] + 3)
    expected = (LINKED[:, :, None, :] * chances[:, None, :, None]).max(axis=0)
    np.testing.assert_allclose(table(features.Links(INDEX), "best_link") ** 2, expected, atol=1e-5)


def test_walks_are_powers_of_the_transition_matrix():
    feature, moves = features.Walks(INDEX), LINKED.sum(axis=0)
    moves /= moves.sum(axis=1, keepdims=True)
    powers = [np.linalg.matrix_power(moves, steps) for steps in range(1, 7)]
    for steps, power in enumerate(powers, 1):
        found = np.expm1(table(feature, f"walk_{steps}")[:, 1]) / 3e4
        np.testing.assert_allclose(found, power, atol=1e-5)
    nearness = sum(0.6**i * power for i, power in enumerate(powers)) * (1 - np.eye(N))
    found = np.expm1(table(feature, "nearness_of_askers")) / 3e4
    np.testing.assert_allclose(found, np.einsum("hx,rxt->hrt", nearness, LINKED), atol=1e-4)


def test_peers_and_siblings_find_the_surest_rule_with_a_constant():
    peers = np.expm1(table(features.Peers(INDEX), "best_rule_among_all_peers")) / 50
    siblings = np.expm1(table(features.Siblings(INDEX), "best_sibling_rule")) / 50
    for h, r, t in NEW:
        alike = [LINKED[link, :, other] for x, link, other in EDGES if x == h]
        best = max(x @ LINKED[r, :, t] / (x.sum() - 1 + 3) for x in alike)
        assert peers[h, r, t] == pytest.approx(best, abs=1e-5)
        alike = [LINKED[link, :, other] for x, link, other in EDGES if x == t]
        best = max(x @ LINKED[r, h] / (x.sum() + 3) for x in alike)
        assert siblings[h, r, t] == pytest.approx(best, abs=1e-5)


def ends_of(pattern):
    """The pairs that a path of these relations links, without repeating an entity."""
    paths = [(x,) for x in range(N)]
    for link in pattern:
        paths = [(*p, x) for p in paths for x in np.flatnonzero(LINKED[link, p[-1]]) if x not in p]
    return {(path[0], path[-1]) for path in paths}


def test_a_path_of_two_steps_is_worth_its_rules_confidence():
    found = np.expm1(table(features.Paths(INDEX), "best_short_path")) / 200
    expected = np.zeros_like(found)
    for pairs in map(ends_of, itertools.product(range(2 * R), repeat=2)):
        chances = sum(LINKED[:, h, t] for h, t in pairs) / (len(pairs) + 5)
        for h, t in pairs:
            expected[h, :, t] = np.maximum(expected[h, :, t], chances)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_the_regression_is_a_ridge_regression_on_all_other_facts():
    options = features.Regression.options_with({"damping": 0, "ridge": 0.5})
    found = table(features.Regression(INDEX, options), "head_expects") / 3
    shared = [(r, t) for r in range(2 * R) for t in range(N) if LINKED[r, :, t].sum() >= 3]
    inputs = np.c_[np.transpose([LINKED[r, :, t] for r, t in shared]), LINKED.any(axis=2).T]
    for r, t in itertools.product(range(2 * R), range(N)):
        x = np.delete(inputs, shared.index((r, t)), axis=1) if (r, t) in shared else inputs
        penalty = np.diag(0.5 * np.sqrt(x.sum(axis=0) + 1) + 1e-3 * x.sum(axis=0))
        expected = x @ np.linalg.solve(x.T @ x + penalty, x.T @ LINKED[r, :, t])
        is_new = LINKED[r, :, t] == 0
        np.testing.assert_allclose(found[is_new, r, t], expected[is_new], atol=1e-4)
    mirrored = table(features.Regression(INDEX, options), "tail_expects") / 3
    for h, r, t in NEW:
        assert mirrored[t, (r + R) % (2 * R), h] == pytest.approx(found[h, r, t], abs=1e-4)


def test_a_role_is_expected_from_the_other_roles():
    has = LINKED.any(axis=2).T.astype(float)
    found = np.sinh(table(features.Roles(INDEX), "head_expected_at_all")[..., 0]) / 10
    for r in range(2 * R):
        x = np.delete(has, r, axis=1)
        slopes = np.linalg.solve(x.T @ x + 3 * np.eye(2 * R - 1), x.T @ has[:, r])
        np.testing.assert_allclose(found[:, r], x @ slopes, atol=1e-4)


@pytest.mark.parametrize("name", EVIDENCE)
def test_reasons_cite_only_real_facts(name):
    feature = FEATURES[name](INDEX)
    cited = {x for triple in NEW for reason in feature.reasons(*triple) for x in reason.facts}
    assert cited and cited <= set(map(tuple, FACTS.tolist()))


def test_the_counts_in_a_paths_reason_are_exact():
    feature, lengths = features.Paths(INDEX), set()
    for h, r, t in (triple for triple in NEW if triple[1] < R):
        for reason in feature.reasons(h, r, t):
            here, pattern = h, []
            for first, link, last in reason.facts:
                pattern.append(link if first == here else link + R)
                here = last if first == here else first
            pairs = ends_of(pattern)
            assert here == t
            assert counts_in(reason) == (sum((x, r, y) in EDGES for x, y in pairs), len(pairs))
            lengths.add(len(pattern))
    assert {2, 3} <= lengths


@pytest.mark.parametrize("kind", [features.Peers, features.Siblings, features.Regression])
def test_the_counts_in_a_rule_with_a_constant_are_exact(kind):
    """The sentence is read as a user would: X stands for any entity."""
    feature, checked = kind(INDEX), 0
    for reason in (reason for triple in NEW for reason in feature.reasons(*triple)):
        words = reason.worded(str, str).split("; ")[1].split()
        body, result = (
            {x for x in range(N) if tuple(x if w == "X" else int(w) for w in atom) in EDGES}
            for atom in (words[:3], words[5:8])
        )
        assert counts_in(reason) == (len(body & result), len(body) - 1)
        checked += 1
    assert checked > 20


def test_a_case_has_distinct_candidates_and_the_facts_among_them():
    plan = Plan.of(EVIDENCE, {"candidates": {"num_candidates": 9}})
    cases = Evidence(INDEX, plan).cases(HEADS, RELATIONS)
    assert (cases.candidates[:, 0] == HEADS).all()
    for h, r, listed, is_open, edges in zip(
        HEADS, RELATIONS, cases.candidates, cases.is_open, cases.edges, strict=True
    ):
        assert len(set(listed)) == 9
        assert is_open.tolist() == [(h, r, t) not in EDGES for t in listed]
        found = [(listed[a], link, listed[b]) for a, link, b in edges if link != NOBODY]
        among = {(a, x, b) for a, x, b in EDGES if a != b and {a, b} <= set(listed)}
        assert sorted(map(tuple, with_reciprocals(np.array(found), R) % (N, 2 * R, N))) == sorted(
            among
        )


def test_a_querys_evidence_does_not_depend_on_the_others_in_its_batch():
    evidence = Evidence(INDEX, Plan.of(EVIDENCE, {}))
    order = np.random.default_rng(0).permutation(len(HEADS))
    together, shuffled = (evidence.cases(HEADS[x], RELATIONS[x]) for x in (slice(None), order))
    for first, second in zip(together, shuffled, strict=True):
        np.testing.assert_array_equal(first[order], second)


def test_folds_share_out_the_facts_and_can_keep_a_pairs_links_together():
    pairs = [frozenset(fact[::2]) for fact in FACTS.tolist()]
    assert np.bincount(assign_folds(FACTS, 0.25)).max() == -(-len(FACTS) // 4)
    is_hidden = assign_folds(FACTS, 0.25, "only") != NEVER
    assert is_hidden.tolist() == [pairs.count(pair) == 1 for pair in pairs]
    folds = assign_folds(FACTS, 0.25, together=1.0)
    assert len(set(zip(pairs, folds, strict=True))) == len(set(pairs)) < len(pairs)
