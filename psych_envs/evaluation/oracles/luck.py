"""The noise that oracles plan with: a few balanced draws, unrelated to any patient's own."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from psych_envs.core.fields import Array, as_float
from psych_envs.core.layout import Layout
from psych_envs.core.planning import Event, Grid
from psych_envs.engine.config import Config

CONSTANT = -1
"""In `Events.fields`, marks an event whose chance is a number."""

_SHUFFLES = 50
_TAIL_SDS = np.arange(-3.6, 3.7, 0.8)
_GOLDEN = (5**0.5 - 1) / 2


class Draws(NamedTuple):
    """What may happen in one step: the noise, how much of the dose is taken, and the chance."""

    noise: Array
    taken: Array
    chances: Array


class Events(NamedTuple):
    """A draw for each rare event and a last one without any, and the columns of their chances."""

    draws: Draws
    fields: Array


def _strata(role: str, size: int, within: float = 0.5) -> Array:
    """One value from each of `size` equally likely slices of the distribution."""
    if role == "uniform":
        return (np.arange(size) + within) / size
    values = np.array([NormalDist().inv_cdf((k + 0.5) / size) for k in range(size)])
    return np.asarray(values / (values.std() or 1.0))  # The middles fall short of unit variance.


def _balanced(noise: Layout, size: int, rng: np.random.Generator, within: float = 0.5) -> Array:
    """`size` equally likely noise records, as nearly uncorrelated as a few shuffles make them.

    Equal weights suit rewards with steps: a Gaussian rule puts most of its weight on a few draws,
    and so misjudges the chance of crossing a threshold.
    """
    records = np.zeros(size, noise.dtype)
    columns = as_float(records)
    for j, field in enumerate(noise.columns.values()):
        values = _strata(field.role, size, within)
        shuffles = rng.permuted(np.tile(values, (_SHUFFLES, 1)), axis=1) if j else values[None]
        earlier = columns[:, :j] - columns[:, :j].mean(axis=0)
        columns[:, j] = shuffles[np.abs(shuffles @ earlier).max(axis=1, initial=0).argmin()]
    return records


def _in_unison(config: Config, sds: Array, chances: Array) -> Draws:
    """Draws with the mean dose. Normal entries all equal one of `sds`; uniform ones are 0.5."""
    layout = config.task.noise_layout
    records = np.zeros(len(sds), layout.dtype)
    normal = np.array([field.role == "normal" for field in layout.columns.values()], bool)
    as_float(records)[:] = np.where(normal, sds[:, None], 0.5)
    return Draws(records, np.full(len(sds), 1 - config.realism.missed_dose_rate), chances)


def _uneventful(draws: Draws, events: Sequence[Event]) -> Draws:
    """`draws`, with each entry that decides events moved as far from them as it can be."""
    for name in {event.noise for event in events}:
        ends = {event.draw > 0.5 for event in events if event.noise == name}
        draws.noise[name] = np.mean([1e-9 if top else 1 - 1e-9 for top in ends])
    return draws


def rare_events(config: Config, events: Sequence[Event]) -> Events:
    """Each event alone, with all other noise at its median."""
    chances = [0.0 if isinstance(event.chance, str) else event.chance for event in events]
    median = _in_unison(config, np.zeros(len(events) + 1), np.array([*chances, 0.0]))
    draws = _uneventful(median, events)
    fields = np.full(len(events), CONSTANT)
    for k, event in enumerate(events):
        draws.noise[event.noise][k] = event.draw
        if isinstance(event.chance, str):
            (fields[k],) = config.task.layout.indices([event.chance])
    return Events(draws, fields)


def even_draws(config: Config, size: int, grid: Grid) -> Draws:
    """`size` equally likely draws without the rare events, and more if the dose may be missed."""
    rng, missed = np.random.default_rng(0), config.realism.missed_dose_rate
    cases = []
    for taken, chance in ((1.0, 1 - missed), (0.0, missed)):
        if chance:
            number = size if chance >= 0.5 else max(size // 2, 1)
            noise = _balanced(config.task.noise_layout, number, rng)
            for name, spread in grid.spreads.items():
                noise[name] = spread(number)
            cases.append((noise, np.full(number, taken), np.full(number, chance / number)))
    noises, takens, chances = zip(*cases, strict=True)
    noise = np.concatenate(noises, dtype=noises[0].dtype)
    return _uneventful(Draws(noise, np.concatenate(takens), np.concatenate(chances)), grid.events)


def tail_draws(config: Config, events: Sequence[Event]) -> Draws:
    """Draws without `events` that reach far into the tails of the normal noise.

    The normal entries move together. That gives the right mean for a reward in which each term
    depends on one of them, and needs no more draws for several than for one.
    """
    density = np.exp(-0.5 * _TAIL_SDS**2)
    return _uneventful(_in_unison(config, _TAIL_SDS, density / density.sum()), events)


def scenarios(config: Config, steps: int, size: int, events: Sequence[Event]) -> Draws:
    """`size` noise sequences without `events`, stored as `size` draws for each step in turn."""
    chances = np.full(steps * size, 1 / size)
    if size == 1:
        return _uneventful(_in_unison(config, np.zeros(steps), chances), events)
    rng, layout = np.random.default_rng(0), config.task.noise_layout
    # Each step takes another place in the slices, so that over the steps the tails are met too.
    places = (0.5 + _GOLDEN * np.arange(steps)) % 1
    noise = np.concatenate([_balanced(layout, size, rng, x) for x in places], dtype=layout.dtype)
    luck = np.concatenate([rng.permutation(_strata("uniform", size, x)) for x in places])
    return _uneventful(
        Draws(noise, 1.0 * (luck >= config.realism.missed_dose_rate), chances), events
    )
