"""Our `exp`, `tanh` and `pick` against the standard library's, compiled and as plain Python."""

import math

import numba
import numpy as np
import pytest

from psych_envs.core.maths import exp, pick, tanh

RNG = np.random.default_rng(0)
POINTS = [0.0, *(x for size in (1e-9, 1e-2, 1, 30, 700) for x in RNG.uniform(-size, size, 4000))]


@pytest.mark.parametrize(("ours", "theirs", "units"), [(exp, math.exp, 2), (tanh, math.tanh, 4)])
def test_they_differ_from_the_c_library_only_in_the_last_places(ours, theirs, units):
    machine = numba.njit(lambda x: ours(x))
    found = [machine(x) for x in POINTS]
    np.testing.assert_array_max_ulp(np.array(found), np.array([*map(theirs, POINTS)]), units)
    assert found == [ours(x) for x in POINTS]


def test_extreme_arguments_saturate_and_nan_stays_nan():
    assert 0 < exp(-math.inf) < 1e-307 and 1e307 < exp(math.inf) < math.inf
    assert (tanh(math.inf), tanh(-1e9)) == (1, -1)
    assert math.isnan(exp(math.nan)) and math.isnan(tanh(math.nan))


@pytest.mark.parametrize("size", [1, 3, 6, 7, 20])
def test_pick_is_indexing(size):
    values = RNG.normal(size=size)
    assert [pick(values, float(j)) for j in range(size)] == values.tolist()
