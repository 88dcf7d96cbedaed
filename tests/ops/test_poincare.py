import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

import references
from tfkge.ops import givens, poincare

vectors = st.lists(st.floats(-0.5, 0.5, width=32), min_size=4, max_size=4).map(np.float32)
curvatures = st.sampled_from([np.float32(c) for c in (1e-4, 0.3, 1.0)])


@given(vectors, vectors, curvatures)
def test_mobius_addition_matches_the_textbook_and_cancels_on_the_left(u, v, c):
    x, y = poincare.exp_map(u, c), poincare.exp_map(v, c)
    total = poincare.mobius_add(x, y, c)
    np.testing.assert_allclose(total, references.mobius(x.numpy(), y.numpy(), c), atol=1e-5)
    np.testing.assert_allclose(poincare.mobius_add(-x, total, c), y, atol=1e-4)


@given(vectors, vectors.filter(lambda v: abs(v).min() > 0.01))
def test_givens_maps_keep_lengths_and_a_reflection_undoes_itself(x, pairs):
    angles = givens.unit_pairs(pairs)
    assert np.linalg.norm(givens.rotate(x, angles)) == pytest.approx(np.linalg.norm(x), abs=1e-5)
    np.testing.assert_allclose(givens.reflect(givens.reflect(x, angles), angles), x, atol=1e-5)


def test_results_stay_inside_the_clipped_ball():
    edge = poincare.exp_map(np.float32([50, 0]), np.float32(4))
    np.testing.assert_allclose(edge, [0.498, 0], atol=1e-6)
    np.testing.assert_allclose(poincare.mobius_add(edge, edge, np.float32(4)), edge, atol=1e-6)
    np.testing.assert_array_equal(poincare.mobius_add(edge, -edge, np.float32(4)), [0, 0])


def test_squared_arccosh_and_its_gradient():
    u = tf.constant([0.0, 1e-4, 0.5, 1e4])
    with tf.GradientTape() as tape:
        tape.watch(u)
        value = poincare.sq_arccosh1p(u)
    z = 1 + u.numpy()[1:].astype(float)
    np.testing.assert_allclose(value, [0, *np.arccosh(z) ** 2], rtol=1e-4, atol=1e-9)
    slopes = tape.gradient(value, u)
    np.testing.assert_allclose(slopes[1:], 2 * np.arccosh(z) / np.sqrt(z * z - 1), rtol=1e-4)
    assert float(slopes[0]) == pytest.approx(2, abs=0.1)
