"""The noise that oracles plan with: a few balanced draws, unrelated to any patient's own."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from psych_envs.core.config import Config
from psych_envs.core.fields import Array, as_float
from psych_envs.core.layout import Layout

_SHUFFLES = 50
_TAIL_SDS = np.arange(-3.6, 3.7, 0.8)


class Draws(NamedTuple):
    """What may happen in one step: the noise, how much of the dose is taken, and the chance."""

    noise: Array
    taken: Array
    chances: Array


def _strata(role: str, size: int) -> Array:
    """One value from each of `size` equally likely slices of the distribution."""
    middles = (np.arange(size) + 0.5) / size
    if role == "uniform":
        return middles
    values = np.array([NormalDist().inv_cdf(middle) for middle in middles])
    return values / (values.std() or 1.0)  # The middles alone fall short of unit variance.


def _balanced(noise: Layout, size: int) -> Array:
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


def _in_unison(noise: Layout, sds: Array) -> Array:
    """Records whose normal draws all equal one of `sds`, and whose uniform draws are 0.5."""
    records = np.zeros(len(sds), noise.dtype)
    normal = np.array([field.role == "normal" for field in noise.columns.values()])
    as_float(records)[:] = np.where(normal, sds[:, None], 0.5)
    return records


def _mean_taken(config: Config, size: int) -> Array:
    return np.full(size, 1 - config.realism.missed_dose_rate)


def even_draws(config: Config, size: int) -> Draws:
    """`size` equally likely draws with the dose taken, and more if it may be missed."""
    missed = config.realism.missed_dose_rate
    cases = []
    for taken, chance in ((1.0, 1 - missed), (0.0, missed)):
        if chance:
            number = size if chance >= 0.5 else max(size // 2, 1)
            noise = _balanced(config.task.noise_layout, number)
            cases.append((noise, np.full(number, taken), np.full(number, chance / number)))
    noises, takens, chances = zip(*cases, strict=True)
    noise = np.concatenate(noises, dtype=noises[0].dtype)
    return Draws(noise, np.concatenate(takens), np.concatenate(chances))


def median_draw(config: Config) -> Draws:
    """No luck either way, and the mean dose."""
    noise = _in_unison(config.task.noise_layout, np.zeros(1))
    return Draws(noise, _mean_taken(config, 1), np.ones(1))


def tail_draws(config: Config) -> Draws:
    """Draws that reach far into the tails, with the mean dose.

    The normal draws move together. That gives the right mean for a reward in which each term
    depends on one of them, and needs no more draws for several than for one.
    """
    density = np.exp(-0.5 * _TAIL_SDS**2)
    noise = _in_unison(config.task.noise_layout, _TAIL_SDS)
    return Draws(noise, _mean_taken(config, len(noise)), density / density.sum())
