"""A bootstrap over both training seeds and patients, stratified by environment."""

from collections.abc import Mapping

import numpy as np
from scipy.stats import trim_mean

from psych_envs.core.fields import Array
from psych_envs.evaluation.intervals import Estimate, point

REPLICATES = 2000


def resample(
    returns: Mapping[str, Array], rng: np.random.Generator, replicates: int = REPLICATES
) -> dict[str, Array]:
    """Each policy's mean return for each seed, as observed (row 0) and in every replicate.

    Patients are resampled once for all policies, which keeps their differences paired, and each
    policy's seeds by themselves. A plain bootstrap of five seeds covers about 85% where it claims
    95%, so each replicate's shift is stretched from a normal's spread to that of Student's t.

    Args:
        returns: For one environment, each policy's (seeds, patients) returns.
        rng: The source of the resampling.
        replicates: How many.

    Returns:
        For each policy, an array of (1 + replicates, seeds).
    """
    runs = np.concatenate(list(returns.values()))
    patients = runs.shape[1]
    means = np.empty((replicates, len(runs)))
    for row in means:
        row[:] = runs @ np.bincount(rng.integers(patients, size=patients), minlength=patients)
    edges = np.cumsum([len(values) for values in returns.values()])[:-1]
    resampled = {}
    for name, by_seed in zip(returns, np.split(means / patients, edges, axis=1), strict=True):
        seeds, observed = by_seed.shape[1], returns[name].mean(axis=1)
        if seeds > 1:
            # A seed's luck with these patients is already part of the spread between seeds.
            with_patients = by_seed.mean(axis=1, keepdims=True) - observed.mean()
            picked = observed[rng.integers(seeds, size=by_seed.shape)]
            shift = picked.mean(axis=1, keepdims=True) - observed.mean()
            stretch = np.sqrt(seeds / rng.chisquare(seeds - 1, size=shift.shape))
            by_seed = picked + with_patients + shift * (stretch - 1)
        resampled[name] = np.vstack([observed, by_seed])
    return resampled


def interval(values: Array) -> Estimate:
    """The observed value, first in `values`, with the middle 95% of the replicates."""
    if not np.isfinite(values[0]):
        return point(None)
    if np.ptp(values) <= 1e-9 * max(abs(values[0]), 1):
        return point(float(values[0]))
    low, high = np.nanpercentile(values[1:], [2.5, 97.5])
    return {"mean": float(values[0]), "low": float(low), "high": float(high)}


def interquartile_mean(scores: list[Array]) -> Array:
    """For each replicate, the mean of the middle half of all environments' and seeds' scores."""
    return np.asarray(trim_mean(np.hstack(scores), 0.25, axis=1))


def chance_of_improvement(ours: list[Array], theirs: list[Array]) -> Array:
    """For each replicate, the chance that a run of ours beats one of theirs, over environments."""
    gaps = (a[:, :, None] - b[:, None, :] for a, b in zip(ours, theirs, strict=True))
    wins = [((gap > 1e-9) + 0.5 * (abs(gap) <= 1e-9)).mean(axis=(1, 2)) for gap in gaps]
    return np.asarray(np.mean(wins, axis=0))
