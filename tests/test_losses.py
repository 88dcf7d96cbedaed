import numpy as np
import pytest
import tensorflow as tf

from tfkge import losses


def softplus(x):
    return np.logaddexp(0, x)


POSITIVE, NEGATIVE = 0.5, np.array([-2.0, 0.0, 30.0])
WEIGHTS = np.exp(0.1 * NEGATIVE) / np.exp(0.1 * NEGATIVE).sum()
CASES = [
    (losses.Sigmoid(3), (softplus(-0.5) + softplus(NEGATIVE).sum()) / 4),
    (losses.SelfAdversarial(2, 0.1), softplus(-2.5) + WEIGHTS @ softplus(2 + NEGATIVE)),
    (losses.Softmax(), -np.log(np.exp(0.5) / (np.exp(0.5) + np.exp(NEGATIVE).sum()))),
]


@pytest.mark.parametrize(("loss", "expected"), CASES)
def test_values_also_after_a_config_round_trip(loss, expected):
    for twin in (loss, type(loss).from_config(loss.get_config())):
        assert float(twin(np.array([POSITIVE]), NEGATIVE[None])) == pytest.approx(
            expected, rel=1e-5
        )


def test_self_adversarial_weights_are_held_constant():
    negative = tf.constant([NEGATIVE], tf.float32)
    with tf.GradientTape() as tape:
        tape.watch(negative)
        loss = losses.SelfAdversarial(2, 0.1).call(tf.constant([POSITIVE]), negative)
    expected = WEIGHTS / (1 + np.exp(-2 - NEGATIVE))
    np.testing.assert_allclose(tape.gradient(loss, negative)[0], expected, rtol=1e-5)
