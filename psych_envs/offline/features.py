"""A fixed basis that lets a linear fit follow curved functions of the observation."""

import numpy as np

from psych_envs.core.fields import Array

UNITS = 128


class Features:
    """A constant, the standardised observation and `UNITS` random rectified mixtures of it.

    Args:
        observations: A sample, which sets the centre and scale.
    """

    def __init__(self, observations: Array) -> None:
        self._centre = observations.mean(axis=0, dtype=float)
        spread = observations.std(axis=0, dtype=float)
        self._spread = np.where(spread > 1e-6, spread, 1.0)
        random, width = np.random.default_rng(0), observations.shape[1]
        self._mixing = random.normal(size=(width, UNITS)) / np.sqrt(width)
        self._offsets = random.normal(size=UNITS)
        self.size = 1 + width + UNITS

    def __call__(self, observations: Array) -> Array:
        """One row of features for each observation."""
        standard = (observations - self._centre) / self._spread
        units = np.maximum(standard @ self._mixing + self._offsets, 0.0)
        return np.column_stack([np.ones(len(standard)), standard, units])
