"""Counter-based random numbers for compiled code.

A draw is a pure function of a 64-bit key and a counter (the SplitMix64 generator), so a patient's
noise at a step depends on nothing else: not the policy, the batch or any global state.
"""

import math
from typing import Any

import numpy as np

from psych_envs.core.compile import compiled, compiled_apart
from psych_envs.core.fields import Array

Bits = Any
"""A `np.uint64`."""

_STRIDE = np.uint64(0x9E3779B97F4A7C15)
_ONE = np.float64(1).view(np.uint64)
_LAYERS = 256
_TAIL = 3.6541528853610088  # Where the base layer of a 256-layer ziggurat ends.


def _ziggurat() -> tuple[Array, Array]:
    """Right edges of equal-area layers under exp(-x²/2), widest first, and the curve there."""
    height = math.exp(-0.5 * _TAIL**2)
    area = _TAIL * height + math.sqrt(math.pi / 2) * math.erfc(_TAIL / math.sqrt(2))
    edges = [area / height, _TAIL]
    for _ in range(_LAYERS - 2):
        height += area / edges[-1]
        edges.append(math.sqrt(-2 * math.log(height)))
    widths = np.array([*edges, 0.0])
    return widths, np.exp(-0.5 * widths**2)


_EDGE, _HEIGHT = _ziggurat()


@compiled
def bits_at(key: Bits, counter: Any) -> Bits:
    """64 random bits: entry `counter` of the sequence that `key` names."""
    z = key + np.uint64(counter) * _STRIDE
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@compiled
def to_uniform(bits: Bits) -> float:
    """A uniform draw in (0, 1), ends excluded."""
    # The top 52 bits become the fraction of a number from 1 to 2. Unlike a conversion from an
    # integer, this has a vector instruction on every processor.
    above_one = np.uint64((bits >> np.uint64(12)) | _ONE).view(np.float64)
    return float(above_one) - (1 - 2.0**-53)


@compiled
def _ziggurat_point(bits: Bits) -> tuple[Any, float]:
    layer = bits & np.uint64(_LAYERS - 1)
    return layer, float(np.int64(bits) >> 11) * 2.0**-52 * _EDGE[layer]


@compiled_apart
def _normal_from_edge(bits: Bits) -> float:
    """Finish the 1.5% of ziggurat draws that do not land wholly under the curve."""
    while True:
        layer, x = _ziggurat_point(bits)
        above = layer + np.uint64(1)
        if abs(x) < _EDGE[above]:
            return x
        if layer == 0:
            while True:
                beyond = -math.log(to_uniform(bits_at(bits, 1))) / _TAIL
                if -2 * math.log(to_uniform(bits_at(bits, 2))) > beyond * beyond:
                    return math.copysign(_TAIL + beyond, x)
                bits = bits_at(bits, 3)
        rise = to_uniform(bits_at(bits, 1)) * (_HEIGHT[above] - _HEIGHT[layer])
        if _HEIGHT[layer] + rise < math.exp(-0.5 * x * x):
            return x
        bits = bits_at(bits, 2)


@compiled
def to_normal(bits: Bits) -> float:
    """A standard normal draw, exact in the tails, by the ziggurat method."""
    layer, x = _ziggurat_point(bits)
    if abs(x) < _EDGE[layer + np.uint64(1)]:
        return x
    return _normal_from_edge(bits)
