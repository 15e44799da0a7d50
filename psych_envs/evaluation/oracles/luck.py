"""The noise that oracles plan with: a few balanced draws, unrelated to any patient's own."""

from statistics import NormalDist

import numpy as np

from psych_envs.core.fields import Array, as_float
from psych_envs.core.layout import Layout

_SHUFFLES = 50


def _strata(role: str, size: int) -> Array:
    """One value from each of `size` equally likely slices of the distribution."""
    middles = (np.arange(size) + 0.5) / size
    if role == "uniform":
        return middles
    values = np.array([NormalDist().inv_cdf(middle) for middle in middles])
    return values / (values.std() or 1.0)  # The middles alone fall short of unit variance.


def one_step(noise: Layout, size: int) -> Array:
    """`size` equally likely noise records, as nearly uncorrelated as a few shuffles make them.

    Equal weights suit rewards with steps: a Gaussian rule puts most of its weight on a few draws,
    and so misjudges the chance of crossing a threshold.
    """
    rng = np.random.default_rng(0)
    records = np.zeros(size, noise.dtype)
    columns = as_float(records)
    for j, field in enumerate(noise.columns.values()):
        values = _strata(field.role, size)
        if j:
            shuffles = rng.permuted(np.tile(values, (_SHUFFLES, 1)), axis=1)
            earlier = columns[:, :j] - columns[:, :j].mean(axis=0)
            values = shuffles[np.abs(shuffles @ earlier).max(axis=1).argmin()]
        columns[:, j] = values
    return records
