"""`exp` and `tanh` as plain arithmetic, which runs on several patients at once.

A call into the C library, as `math.exp` makes, keeps the compiler from using vector instructions.
"""

import math

import numpy as np

from psych_envs.core.compile import clip, compiled
from psych_envs.core.fields import Array

_ROUNDER = 1.5 * 2.0**52  # Adding it rounds to a whole number, and leaves that in the low bits.
_LN2_HIGH, _LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
_SERIES = tuple(1 / math.factorial(power) for power in range(14))
_SHORT = 6


@compiled
def _exp_parts(x: float) -> tuple[float, float]:
    """A power of two and a small `rest`, such that exp(x) is the power times 1 + `rest`."""
    x = clip(x, -708.0, 709.0)
    rounded = x * (1 / math.log(2)) + _ROUNDER
    k = rounded - _ROUNDER
    r = x - k * _LN2_HIGH - k * _LN2_LOW
    # The Taylor series, in parts that the processor can work out side by side.
    c, r2 = _SERIES, r * r
    r4 = r2 * r2
    low = c[2] + c[3] * r + (c[4] + c[5] * r) * r2
    middle = c[6] + c[7] * r + (c[8] + c[9] * r) * r2
    high = c[10] + c[11] * r + (c[12] + c[13] * r) * r2
    power = np.int64((np.float64(rounded).view(np.int64) + 1023) << 52).view(np.float64)
    return power, r + r2 * (low + (middle + high * r4) * r4)


@compiled
def exp(x: float) -> float:
    """`math.exp` to within two units in the last place, with `x` held to [-708, 709]."""
    power, rest = _exp_parts(x)
    return power * (1 + rest)


@compiled
def tanh(x: float) -> float:
    """`math.tanh` to within a few units in the last place."""
    power, rest = _exp_parts(2 * x)
    less_one = power * rest + (power - 1)
    return less_one / (less_one + 2)


@compiled
def pick(values: Array, index: float) -> float:
    """`values[int(index)]`. A short vector is summed, so that no patient needs an address."""
    if len(values) > _SHORT:
        return float(values[int(index)])
    found = 0.0
    for j in range(_SHORT):  # A constant, so that the compiler unrolls it.
        if j < len(values):
            found += values[j] * (index == j)
    return found
