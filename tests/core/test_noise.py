import math

import numba
import numpy as np
import pytest
from scipy import stats

from psych_envs.core import draws
from psych_envs.core.noise import bits_at, to_normal, to_uniform
from psych_envs.engine.memory import SLOT


@numba.njit
def normals(key, n):
    return np.array([to_normal(bits_at(np.uint64(key), i)) for i in range(n)])


@numba.njit
def first_uniform_of_each_key(n, counter):
    return np.array([to_uniform(bits_at(bits_at(np.uint64(1), i), counter)) for i in range(n)])


@numba.njit
def sample(slots, kind, a, n):
    out = np.empty(n)
    for i in range(n):
        if kind == 0:
            out[i] = draws.draw_beta(slots[0], a[0], a[1])
        elif kind == 1:
            out[i] = draws.draw_truncated_normal(slots[0], a[0], a[1], a[2], a[3])
        else:
            out[i] = draws.draw_category(slots[0], a)
    return out


def drawn(kind, arguments, n=200_000):
    return sample(np.ones(1, SLOT), kind, np.array(arguments, float), n)


def test_bits_are_splitmix64():
    # The generator's first outputs from state 1234567, by its definition in Python integers.
    state, mask = 1234567, 2**64 - 1
    for counter in (1, 2, 3):
        z = state = (state + 0x9E3779B97F4A7C15) & mask
        z = ((z ^ z >> 30) * 0xBF58476D1CE4E5B9) & mask
        z = ((z ^ z >> 27) * 0x94D049BB133111EB) & mask
        with np.errstate(over="ignore"):
            assert bits_at(np.uint64(1234567), counter) == z ^ z >> 31


def test_normals_fit_in_the_body_and_the_tails():
    x = normals(7, 30_000_000)
    assert stats.kstest(x[:1_000_000], "norm").pvalue > 0.01
    half = np.array([*np.arange(0.1, 3.6, 0.1), 3.6542, 3.8, 4, 4.25, 4.5, 4.8, np.inf])
    edges = np.concatenate([-half[::-1], [0], half])
    expected = np.diff(stats.norm.cdf(edges)) * len(x)
    assert stats.chisquare(np.histogram(x, edges)[0], expected).pvalue > 0.01
    assert abs(np.corrcoef(x[:2_000_000], x[1:2_000_001])[0, 1]) < 4 / math.sqrt(2e6)


def test_patients_luck_is_uniform_and_independent_across_steps():
    first, second = (first_uniform_of_each_key(500_000, counter) for counter in (0, 1))
    assert 0 < first.min() < first.max() < 1
    assert stats.chisquare(np.histogram2d(first, second, 20)[0].ravel()).pvalue > 0.01


@pytest.mark.parametrize("shape", [(2, 3), (3, 2), (2, 2), (8, 2), (9, 11), (0.3, 2), (2.5, 1)])
def test_beta(shape):
    assert stats.kstest(drawn(0, shape), stats.beta(*shape).cdf).pvalue > 0.001


@pytest.mark.parametrize(("mean", "sd", "low", "high"), [(175, 40, 150, 300), (0, 1, -0.1, 0.8)])
def test_truncated_normal(mean, sd, low, high):
    exact = stats.truncnorm((low - mean) / sd, (high - mean) / sd, mean, sd)
    assert stats.kstest(drawn(1, (mean, sd, low, high)), exact.cdf).pvalue > 0.001


def test_category_follows_unnormalised_shares():
    counts = np.bincount(drawn(2, (1, 0, 5, 4)).astype(int))
    assert counts[1] == 0
    assert stats.chisquare(counts[[0, 2, 3]], [20_000, 100_000, 80_000]).pvalue > 0.001
