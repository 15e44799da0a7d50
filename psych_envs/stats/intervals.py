"""95% intervals over patients.

Each function takes one value for each episode. If a fixed cohort repeats its patients, `patients`
gives the patient of each episode, and the interval counts the patients and not their episodes.
"""

from typing import Any

import numpy as np
from scipy.special import stdtrit

from psych_envs.core.fields import Array
from psych_envs.core.results import Record
from psych_envs.core.text import Table, estimate_text

Z = 1.959963984540054


class Estimate(Record):
    """A `mean`, and the `low` and `high` ends of its 95% interval; None where data give none."""

    mean: float | None
    low: float | None = None
    high: float | None = None

    def blocks(self) -> list[str | Table]:
        """The mean and, in brackets, its interval."""
        return [estimate_text(self)]


def _known(values: Array, patients: Array | None) -> tuple[Array, Array | None]:
    known = ~np.isnan(values)
    return values[known], None if patients is None else patients[known]


def _error_of_mean(values: Array, patients: Array | None) -> tuple[float, int]:
    """The standard error, NaN for a single patient, and the number of distinct patients."""
    residuals = values - values.mean()
    if patients is not None:
        residuals = np.bincount(np.unique(patients, return_inverse=True)[1], residuals)
    size = len(residuals)
    squares = np.square(residuals).sum() * size / (size - 1) if size > 1 else np.nan
    return float(np.sqrt(squares)) / len(values), size


def mean_interval(values: Array, patients: Array | None = None) -> Estimate:
    """Student's interval for the mean of the values that are not NaN."""
    values, patients = _known(values, patients)
    if not len(values):
        return Estimate(None)
    mean, (error, size) = float(values.mean()), _error_of_mean(values, patients)
    if size < 2:
        return Estimate(mean)
    half = float(stdtrit(size - 1, 0.975)) * error
    return Estimate(mean, mean - half, mean + half)


def share_interval(values: Array, patients: Array | None = None) -> Estimate:
    """Wilson's interval for a share, which keeps a width when the share is 0 or 1."""
    values, patients = _known(values, patients)
    if not len(values):
        return Estimate(None)
    n, share = float(len(values)), float(values.mean())
    if patients is not None:  # As many independent episodes as would give the same t interval.
        error, size = _error_of_mean(values, patients)
        if size < 2:
            return Estimate(share)
        widened = error * float(stdtrit(size - 1, 0.975)) / Z
        n = min(share * (1 - share) / widened**2, n) if error > 1e-12 else size
    centre = (share + Z**2 / (2 * n)) / (1 + Z**2 / n)
    half = Z * float(np.sqrt(share * (1 - share) / n + Z**2 / (4 * n * n))) / (1 + Z**2 / n)
    low, high = min(max(centre - half, 0.0), share), max(min(centre + half, 1.0), share)
    return Estimate(share, low, high)


def ratio_interval(top: Array, bottom: Array, patients: Array | None = None) -> Estimate:
    """The ratio of two paired means, by the delta method.

    There is no ratio unless the bottom is positive, and no interval unless it is clearly so:
    otherwise the data leave the ratio unbounded.
    """
    scale = float(bottom.mean())
    if scale <= 1e-9:
        return Estimate(None)
    ratio = float(top.mean()) / scale
    if (mean_interval(bottom, patients)["low"] or 0.0) <= 0:
        return Estimate(ratio)
    return mean_interval(ratio + (top - ratio * bottom) / scale, patients)


def worst_tenth_interval(values: Array, patients: Array | None = None) -> Estimate:
    """The mean of the lowest 10%, with the interval of its influence function."""
    edge = np.quantile(values, 0.1, method="inverted_cdf")
    estimate = mean_interval(edge + np.minimum(values - edge, 0) / 0.1, patients)
    distinct = len(values if patients is None else np.unique(patients))
    # With under five patients in the tail, or none below its edge, the interval is far too narrow.
    return estimate if distinct >= 50 and values.min() < edge else Estimate(estimate["mean"])


def seed_interval(values: Any, share: bool = False) -> Estimate:
    """Student's interval for a mean over seeds; a share's is cut off at 0 and 1."""
    found = mean_interval(np.array(values, float))
    if share and found.low is not None and found.high is not None:
        return Estimate(found.mean, max(found.low, 0.0), min(found.high, 1.0))
    return found
