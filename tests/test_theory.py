import math

import numpy as np
import pytest

from tfkge import theory


def test_the_integral_has_its_closed_form_on_the_sphere_in_three_dimensions():
    # There D is uniform on [0, 12].
    mean = math.expm1(12) / 12
    weighted = (11 * math.exp(12) + 1) / 12
    assert theory.entropy_gap(3) == pytest.approx(math.log(mean) - weighted / mean, abs=1e-5)


def test_the_slope_is_the_large_deviation_rate():
    # For large d, e^D tilts cos(theta) to the root of 2 x^2 - x - 2.
    cosine = (1 - np.sqrt(17)) / 4
    assert theory.entropy_slope() == pytest.approx(np.log(1 - cosine**2) / 2, abs=5e-4)


def test_the_bounds_of_the_benchmarks():
    assert theory.dimension_bound(40_943, 11) == pytest.approx(50.2, abs=0.15)
    assert theory.dimension_bound(14_541, 237) == pytest.approx(52.3, abs=0.15)
    assert theory.suggested_dim(14_541, 237) == 56
