"""The distributions from which `admit` draws a patient."""

import math
from typing import Any, Protocol

import numpy as np

from psych_envs.core.compile import compiled, compiled_apart
from psych_envs.core.fields import Array
from psych_envs.core.noise import Bits, bits_at, to_normal, to_uniform


class Draws(Protocol):
    """A position in one patient's sequence of random numbers."""

    key: Bits
    drawn: Any


@compiled
def _next_bits(draws: Draws) -> Bits:
    draws.drawn += 1
    # Counters below zero; the noise of the steps uses those above.
    return bits_at(draws.key, np.int64(-draws.drawn))


@compiled
def unless_chosen(chosen: float, drawn: float) -> float:
    """The value that the user chose at reset, if any (it is NaN otherwise), or the drawn one.

    The draw is made either way, so choosing one trait leaves the other draws as they were.
    """
    return drawn if math.isnan(chosen) else chosen


@compiled
def draw_uniform(draws: Draws, low: float, high: float) -> float:
    """Draw from the uniform distribution between `low` and `high`."""
    return low + (high - low) * to_uniform(_next_bits(draws))


@compiled
def draw_normal(draws: Draws, mean: float, sd: float) -> float:
    """Draw from the normal distribution with this mean and standard deviation."""
    return mean + sd * to_normal(_next_bits(draws))


@compiled_apart
def draw_truncated_normal(draws: Draws, mean: float, sd: float, low: float, high: float) -> float:
    """Draw from a normal distribution restricted to [low, high], which must contain the mean."""
    while True:
        if high - low > sd:
            value = draw_normal(draws, mean, sd)
            if low <= value <= high:
                return value
        else:  # A narrow window would reject nearly every normal draw.
            value = draw_uniform(draws, low, high)
            if -2 * sd * sd * math.log(draw_uniform(draws, 0.0, 1.0)) >= (value - mean) ** 2:
                return value


@compiled
def _draw_gamma(draws: Draws, shape: float) -> float:
    """Gamma with scale 1, by the method of Marsaglia and Tsang (2000)."""
    d = shape + (2 / 3 if shape < 1 else -1 / 3)
    c = 1 / math.sqrt(9 * d)
    while True:
        x = draw_normal(draws, 0.0, 1.0)
        v = (1 + c * x) ** 3
        u = draw_uniform(draws, 0.0, 1.0)
        if v > 0 and (u < 1 - 0.0331 * x**4 or math.log(u) < x * x / 2 + d * (1 - v + math.log(v))):
            return d * v if shape >= 1 else d * v * math.pow(draw_uniform(draws, 0, 1), 1 / shape)


@compiled
def _second_least(draws: Draws, uniforms: int) -> float:
    least = second = 1.0
    for _ in range(uniforms):
        u = draw_uniform(draws, 0.0, 1.0)
        second = min(second, max(least, u))
        least = min(least, u)
    return second


@compiled_apart
def draw_beta(draws: Draws, a: float, b: float) -> float:
    """Draw from the beta distribution. Both `a` and `b` should be at least 0.1."""
    larger = max(a, b)
    if min(a, b) == 2 and larger <= 12 and larger == int(larger):
        # Beta(2, k) is the second least of k + 1 uniforms, which needs no rejection or logarithm.
        value = _second_least(draws, int(larger) + 1)
        return value if a == 2 else 1 - value
    x = _draw_gamma(draws, a)
    return x / (x + _draw_gamma(draws, b))


@compiled
def draw_category(draws: Draws, shares: Array) -> float:
    """Draw an index into `shares`, with a probability proportional to that entry."""
    total = 0.0
    for index in range(len(shares)):
        total += shares[index]
    left = draw_uniform(draws, 0.0, total)
    category = 0.0
    for index in range(len(shares) - 1):
        left -= shares[index]
        category += left > 0
    return category
