"""The statistics that trials report, with 95% intervals over virtual patients."""

import math

import numpy as np

from psych_envs.core.fields import Array
from psych_envs.stats.intervals import Estimate, Z, mean_interval, share_interval


def _from_log(value: float, error: float) -> Estimate:
    return Estimate(value, value * math.exp(-Z * error), value * math.exp(Z * error))


def odds_ratio(treated: Array, control: Array) -> Estimate:
    """The odds ratio of a yes-or-no outcome in two arms of the same patients."""
    a, b = float(treated.mean()), float(control.mean())
    if not (0 < a < 1 and 0 < b < 1):  # Half a patient joins each cell, as is usual.
        cells = np.array([a, 1 - b, b, 1 - a]) * len(treated) + 0.5
        return _from_log(float(cells[:2].prod() / cells[2:].prod()), math.sqrt((1 / cells).sum()))
    influence = treated / (a * (1 - a)) - control / (b * (1 - b))
    error = float(influence.std(ddof=1)) / math.sqrt(len(treated))
    return _from_log(a * (1 - b) / (b * (1 - a)), error)


def median_interval(values: Array) -> Estimate:
    """The median, between the order statistics that bound it."""
    if len(values) < 6:
        return Estimate(float(np.median(values)) if len(values) else None)
    half = Z / (2 * math.sqrt(len(values)))
    low, median, high = np.quantile(values, [0.5 - half, 0.5, 0.5 + half]).tolist()
    return Estimate(median, low, high)


def variation_interval(values: Array) -> Estimate:
    """The SD over the mean, by the delta method."""
    mean, variance = float(values.mean()), float(values.var(ddof=1))
    influence = (values - mean) ** 2 / (2 * variance) - values / mean
    error = float(influence.std(ddof=1)) / math.sqrt(len(values))
    return _from_log(math.sqrt(variance) / mean, error)


def fisher_interval(correlation: float, patients: int) -> Estimate:
    """A correlation among this many patients, with Fisher's interval."""
    centre, half = math.atanh(correlation), Z / math.sqrt(patients - 3)
    return Estimate(correlation, math.tanh(centre - half), math.tanh(centre + half))


def correlation_interval(first: Array, second: Array) -> Estimate:
    """Pearson's correlation."""
    return fisher_interval(float(np.corrcoef(first, second)[0, 1]), len(first))


def reported_share(share: float, patients: int) -> Estimate:
    """A share that a source reports among this many patients, with Wilson's interval."""
    wilson = share_interval(np.full(patients, share))
    return Estimate(share, wilson.low, wilson.high)


def share_by_week(ended: Array, had_event: Array, week: float) -> Estimate:
    """Kaplan and Meier's share with an event by `week`, with Greenwood's interval.

    Args:
        ended: The whole week in which each patient had the event or left follow-up.
        had_event: Which of the two it was.
        week: May fall between two visits; the last week's hazard then counts in part.
    """
    weeks = np.arange(1, math.ceil(week) + 1)
    at_risk = np.array([np.count_nonzero(ended >= w) for w in weeks])
    events = np.array([np.count_nonzero(had_event & (ended == w)) for w in weeks])
    if not (at_risk > events).all():
        return Estimate(None)
    counted = np.minimum(week - weeks + 1, 1)
    free = float(np.prod((1 - events / at_risk) ** counted))
    error = free * math.sqrt(float(np.sum(counted**2 * events / (at_risk * (at_risk - events)))))
    share = 1 - free
    return Estimate(share, max(share - Z * error, 0.0), min(share + Z * error, 1.0))


def sd_interval(values: Array) -> Estimate:
    """The SD, by the delta method."""
    sd = values.std()
    return mean_interval((sd + (values - values.mean()) ** 2 / sd) / 2)
