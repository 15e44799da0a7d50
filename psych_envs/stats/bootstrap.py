"""A bootstrap over training seeds and patients, with the same resampling in every environment."""

import zlib
from collections.abc import Mapping

import numpy as np
from scipy.stats import trim_mean

from psych_envs.core.fields import Array
from psych_envs.stats.intervals import Estimate

REPLICATES = 2000


def resample(
    returns: Mapping[str, Array],
    cohort: Array | None = None,
    seed: int = 0,
    replicates: int = REPLICATES,
) -> dict[str, Array]:
    """Each policy's mean return for each seed, as observed (row 0) and in every replicate.

    Patients are resampled once for all policies, which keeps their differences paired, and each
    policy's seeds by themselves. A plain bootstrap of five seeds covers about 85% where it claims
    95%, so each replicate's shift is stretched from a normal's spread to that of Student's t.

    Environments share their random numbers, and an id shares its patients with its variants. So
    every call resamples the same patients and, for a policy of the same name, the same seeds.

    Args:
        returns: For one environment, each policy's (seeds, patients) returns.
        cohort: The patient of each column, if a fixed cohort repeats its patients.
        seed: The random seed of the resampling.
        replicates: The number of resamples.

    Returns:
        For each policy, an array of (1 + replicates, seeds).
    """
    runs = np.concatenate(list(returns.values()))
    owners = np.arange(runs.shape[1]) if cohort is None else cohort
    patients, rng = int(owners.max()) + 1, np.random.default_rng(seed)
    means = np.empty((replicates, len(runs)))
    for row in means:
        weights = np.bincount(rng.integers(patients, size=patients), minlength=patients)[owners]
        row[:] = runs @ weights / weights.sum()
    overall = runs.mean(axis=1)
    means = overall + (means - overall) * _stretch(rng, patients, replicates)
    edges = np.cumsum([len(values) for values in returns.values()])[:-1]
    resampled = {}
    for name, by_seed in zip(returns, np.split(means, edges, axis=1), strict=True):
        seeds, observed = by_seed.shape[1], returns[name].mean(axis=1)
        if seeds > 1:
            rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
            # Take only the shift that all seeds share; the rest is in the spread between seeds.
            with_patients = by_seed.mean(axis=1, keepdims=True) - observed.mean()
            picked = observed[rng.integers(seeds, size=by_seed.shape)]
            shift = picked.mean(axis=1, keepdims=True) - observed.mean()
            by_seed = picked + with_patients + shift * (_stretch(rng, seeds, replicates) - 1)
        resampled[name] = np.vstack([observed, by_seed])
    return resampled


def _stretch(rng: np.random.Generator, size: int, replicates: int) -> Array:
    return np.sqrt(size / rng.chisquare(size - 1, size=(replicates, 1)))


def interval(values: Array) -> Estimate:
    """The observed value, first in `values`, with the middle 95% of the replicates."""
    if not np.isfinite(values[0]):
        return Estimate(None)
    if np.ptp(values) <= 1e-9 * max(abs(values[0]), 1):
        return Estimate(float(values[0]))
    low, high = np.nanpercentile(values[1:], [2.5, 97.5])
    return Estimate(float(values[0]), float(low), float(high))


def interquartile_mean(scores: list[Array]) -> Array:
    """For each replicate, the mean of the middle half of all environments' and seeds' scores."""
    return np.asarray(trim_mean(np.hstack(scores), 0.25, axis=1))


def chance_of_improvement(ours: list[Array], theirs: list[Array]) -> Array:
    """For each replicate, the chance that a run of ours beats one of theirs, over environments."""
    gaps = (a[:, :, None] - b[:, None, :] for a, b in zip(ours, theirs, strict=True))
    wins = [((gap > 1e-9) + 0.5 * (abs(gap) <= 1e-9)).mean(axis=(1, 2)) for gap in gaps]
    return np.asarray(np.mean(wins, axis=0))
