import numpy as np
import pytest

from helpers import numbered_graph
from tfkge import layers
from tfkge.recipes import default_recipe


def test_n3_sums_the_cubed_moduli():
    scorer = layers.ComplEx(2, 1, dim=2, n3=0.5)
    scorer.build(None)
    scorer.relation.assign([[0, 1], [0, 0]])
    penalty = scorer.penalty(np.float32([[3, 4]]), np.int32([0]), np.float32([[-2, 0]]))
    assert float(penalty[0]) == pytest.approx(0.5 * (125 + 1 + 8))


def test_the_cone_loss_is_the_angle_outside_the_parents_cone_in_both_directions():
    scorer = layers.ConE(2, 1, dim=1, parent_is_tail=[0])
    x, y = np.array([0.5, 0.0]), np.array([0.5, 0.4])
    # The angle at x between the ray from the origin and the geodesic to y (Ganea et al., 2018).
    cosine = (x @ y * (1 + x @ x) - x @ x * (1 + y @ y)) / (
        np.linalg.norm(x) * np.linalg.norm(x - y) * np.sqrt(1 + (x @ x) * (y @ y) - 2 * x @ y)
    )
    expected = 0.5 * (np.arccos(cosine) - np.arcsin(0.1 * 0.75 / 0.5))

    parent, outside, inside = (
        np.float32([p * np.arctanh(np.linalg.norm(p)) / np.linalg.norm(p)]) for p in (x, y, 1.5 * x)
    )
    forward, reciprocal = np.int32([0]), np.int32([1])
    assert float(scorer.penalty(outside, forward, parent)[0]) == pytest.approx(expected, rel=1e-4)
    assert float(scorer.penalty(parent, reciprocal, outside)[0]) == pytest.approx(
        expected, rel=1e-4
    )
    assert float(scorer.penalty(inside, forward, parent)[0]) == 0


def test_cones_are_inferred_unless_given_and_follow_a_run_without_them():
    tree = numbered_graph(30, 2, train=[[child // 3, 0, child] for child in range(1, 30)])
    inferred = default_recipe(tree, "ConE")
    assert inferred.scorer_options == {"parent_is_head": [0], "parent_is_tail": []}
    assert inferred.start.scorer_options == {}
    given = default_recipe(tree, "ConE", scorer_options={"parent_is_tail": [1]})
    assert given.scorer_options == {"parent_is_tail": [1]}
