"""The changes that a search tries on a plan. Every patient gets the same list."""

import numpy as np

from psych_envs.core.fields import Array

EDIT = np.dtype(
    [("first", "i4"), ("end", "i4"), ("entry", "i4"), ("factor", "f4"), ("offset", "f8")]
)
"""From step `first` up to `end`, one entry of the action becomes `factor * old + offset`."""


def _blocks(rng: np.random.Generator, trials: int, steps: int, single: float) -> Array:
    """Two stretches a trial; the second is empty, for the caller to fill in where it wants one."""
    edits = np.zeros((trials, 2), EDIT)
    first = (steps * rng.random(trials) ** 2).astype(int)  # Early steps are soonest carried out.
    end = np.minimum(rng.integers(first + 1, 2 * steps - first + 1), steps)
    edits["first"][:, 0] = first
    edits["end"][:, 0] = np.where(rng.random(trials) < single, first + 1, end)
    return edits


def discrete_edits(rng: np.random.Generator, trials: int, steps: int, actions: Array) -> Array:
    """The plan unchanged, each constant plan, and then one action over a random stretch."""
    edits = _blocks(rng, 1 + len(actions) + trials, steps, single=0.25)
    edits["offset"][:, 0] = rng.choice(actions, len(edits))
    edits[: 1 + len(actions), 0] = [(0, 0, 0, 0, 0), *((0, steps, 0, 0, a) for a in actions)]
    return edits


def continuous_edits(rng: np.random.Generator, trials: int, steps: int, entries: Array) -> Array:
    """The plan unchanged, and then nudges of all sizes, jumps to -1, 0 or 1, and trades."""
    edits = _blocks(rng, 1 + trials, steps, single=0.7)
    one, other = edits[:, 0], edits[:, 1]
    size = len(edits)
    nudge = rng.standard_normal(size) * 10 ** rng.uniform(-2, 0, size)
    kind = rng.random(size)
    jumps, trades, crossed = kind < 0.15, kind > 0.5, kind > 0.8
    one["entry"], one["factor"] = rng.choice(entries, size), ~jumps
    one["offset"] = np.where(jumps, rng.integers(-1, 2, size), nudge)

    # At the edge of a rewarded band no single nudge helps, but one that another offsets may.
    one["end"][trades] = one["first"][trades] + 1
    apart = np.where(crossed, rng.integers(-1, 2, size), rng.geometric(0.6, size))
    other["first"] = np.clip(one["first"] + apart, 0, steps - 1)
    other["end"], other["factor"] = other["first"] + trades, 1
    other["entry"] = np.where(crossed, rng.choice(entries, size), one["entry"])
    other["offset"] = nudge * np.where(crossed, rng.normal(0, 1.5, size), -1)
    edits["end"][0] = 0
    return edits
