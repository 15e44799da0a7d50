"""95% intervals over patients."""

from typing import TypedDict

import numpy as np
from scipy.special import stdtrit

from psych_envs.core.fields import Array

Z = 1.959963984540054


class Estimate(TypedDict):
    """A mean with its 95% interval. None stands where the data cannot give a number."""

    mean: float | None
    low: float | None
    high: float | None


def point(value: float | None) -> Estimate:
    """A figure without an interval."""
    return {"mean": value, "low": None, "high": None}


def mean_interval(values: Array) -> Estimate:
    """Student's interval for the mean of the values that are not NaN."""
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return point(float(values[0]) if len(values) else None)
    mean = float(values.mean())
    half = float(stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values)))
    return {"mean": mean, "low": mean - half, "high": mean + half}


def share_interval(values: Array) -> Estimate:
    """Wilson's interval for a share, which stays honest at 0 and 1."""
    values = values[~np.isnan(values)]
    if not len(values):
        return point(None)
    n, share = len(values), float(values.mean())
    centre = (share + Z**2 / (2 * n)) / (1 + Z**2 / n)
    half = Z * float(np.sqrt(share * (1 - share) / n + Z**2 / (4 * n * n))) / (1 + Z**2 / n)
    low, high = min(max(centre - half, 0.0), share), max(min(centre + half, 1.0), share)
    return {"mean": share, "low": low, "high": high}


def ratio_interval(top: Array, bottom: Array) -> Estimate:
    """The ratio of two paired means, by the delta method; None unless the bottom is positive."""
    scale = float(bottom.mean())
    if scale <= 1e-9:
        return point(None)
    ratio = float(top.mean()) / scale
    return mean_interval(ratio + (top - ratio * bottom) / scale)


def worst_tenth_interval(values: Array) -> Estimate:
    """The mean of the lowest 10%, with the interval of its influence function."""
    edge = np.quantile(values, 0.1, method="inverted_cdf")
    return mean_interval(edge + np.minimum(values - edge, 0) / 0.1)
