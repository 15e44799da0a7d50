"""Holding a policy's choices within a task's limits."""

import numpy as np

from psych_envs.core.fields import Array
from psych_envs.records.charts import Charts

HALVINGS = 24


def broken(keeper: Charts, before: Array, after: Array) -> Array:
    """For each pair of charts, the number of the first limit that it breaks, or -1."""
    first = np.full(len(before), -1)
    pair = keeper.records(before), keeper.records(after)
    for number, limit in reversed(list(enumerate(keeper.task.limits))):
        first[np.asarray(limit.broken(*pair, keeper.config.parameters), bool)] = number
    return first


def best_allowed(
    keeper: Charts, options: Array, allowed: Array, wanted: Array, ratings: Array
) -> Array:
    """The wanted discrete action if it is allowed, or else the allowed one rated highest.

    Where a limit asks only for a test, the wanted treatment stays, whatever the ratings. Among
    equals it is the action whose treatment is most like the wanted one.
    """
    patients = np.arange(len(wanted))
    treatments = options[..., keeper.task.layout.indices(keeper.task.layout.having("treatment"))]
    gaps = abs(treatments - treatments[patients, wanted][:, None])
    distances = (gaps / np.maximum(gaps.max(axis=1, keepdims=True), 1e-12)).sum(axis=2)
    stated = options[..., keeper.task.layout.indices(keeper.task.records.treatment)]
    differs = (stated != stated[patients, wanted][:, None]).any(axis=2)
    ranked = np.lexsort((distances, -ratings, differs, ~allowed), axis=1)
    return np.where(allowed[patients, wanted], wanted, ranked[:, 0])


def nearest_allowed(keeper: Charts, charts: Array, wanted: Array) -> Array:
    """Continuous actions moved from usual care toward `wanted`, as far as the limits allow.

    One dimension moves at a time, so those that break no limit arrive in full.
    """
    actions = keeper.guideline(charts)

    def allowed(j: int, values: Array) -> Array:
        trial = actions.copy()
        trial[:, j] = values
        return broken(keeper, charts, keeper.prescribed(charts, trial)) < 0

    for j in range(wanted.shape[1]):
        far = wanted[:, j]
        arrived = allowed(j, far)
        near = np.where(arrived, far, actions[:, j])
        for _ in range(0 if arrived.all() else HALVINGS):
            middle = (near + far) / 2
            fine = allowed(j, middle)
            near, far = np.where(fine, middle, near), np.where(fine, far, middle)
        actions[:, j] = near
    return actions
