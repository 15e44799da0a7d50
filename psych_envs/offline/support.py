"""Whether logged data support an estimate. Nothing here knows the simulator's true value.

Each check gives its objection in words, or None. docs/offline.md says how the limits were chosen,
and `python docs/offline_support.py` measures what they let through.
"""

import numpy as np

from psych_envs.core.fields import Array
from psych_envs.offline.estimators import (
    Logged,
    blocks,
    effective_sample_size,
    effective_sizes_by_step,
    normal_equations,
)
from psych_envs.offline.features import Features

FEW_EPISODES = 100
FEW_AT_A_STEP = 20
THIN_SHARE = 0.1
FEW_FOR_A_FIT = 200
MISFIT = 0.12


def objection_to_weights(logged: Logged) -> str | None:
    """Why importance sampling cannot be trusted, if so."""
    return _too_few(logged) or _thin_steps(logged) or _stray_weight(logged.episode_weights)


def _too_few(logged: Logged) -> str | None:
    # Even weights give a plain mean, whose interval holds for few episodes too.
    if effective_sample_size(logged) >= min(FEW_EPISODES, 0.9 * len(logged.returns)):
        return None
    return (
        "too few logged episodes act as this policy would. The effective sample size is under "
        f"{FEW_EPISODES}."
    )


def _thin_steps(logged: Logged) -> str | None:
    """Short episodes match a policy easily, and can fill the effective sample size by themselves.

    A step that few patients reach is no fault, unless the weights make them fewer still.
    """
    visits = np.bincount(logged.steps)
    thin = effective_sizes_by_step(logged) < np.minimum(FEW_AT_A_STEP, visits / 2)
    share = visits[thin].sum() / visits.sum()
    if share <= THIN_SHARE:
        return None
    return (
        f"only short episodes act as this policy would. After {thin.argmax()} steps the effective "
        f"sample size falls under {FEW_AT_A_STEP}, and such steps hold {share:.0%} of the visits."
    )


def _stray_weight(weights: Array) -> str | None:
    """Weights average 1. A shortfall is the share of the policy's courses that no episode shows."""
    mean, error = weights.mean(), weights.std() / np.sqrt(len(weights))
    # Chance alone gives two standard errors in 1 dataset of 40, so a slight shortfall needs three.
    if 1 - mean > min(max(2 * error, 0.05), 3 * error) + 1e-6:
        cause = "part of what this policy would do never happens in the data"
    elif mean - 1 > max(3 * error, 0.1):
        cause = "the propensities do not fit the logged actions"
    else:
        return None
    return f"{cause}. The weights average {mean:.3f}, where they should average 1."


def objection_to_fit(logged: Logged, residuals: Array) -> str | None:
    """Why fitted Q evaluation cannot be trusted, if so, given each row's error in the fit."""
    reach = _reach(logged)
    if reach is None:
        return (
            "this policy's states and actions are too rare in the data. A step of the fit would "
            f"rest on fewer than {FEW_FOR_A_FIT} visits, on average."
        )
    # A sound fit errs as much up as down on the visits where the policy would have acted alike.
    errors = np.bincount(logged.episodes, reach * logged.target / logged.behaviour * residuals)
    doubt = abs(errors.sum()) + errors.std() * np.sqrt(len(errors))
    limit = MISFIT * logged.returns.std()
    if doubt <= limit + 1e-9:
        return None
    return (
        "the fit cannot be shown to hold where this policy goes. Its errors there may add up to "
        f"{doubt:.3g} or more, and the limit is {limit:.3g}."
    )


def _reach(logged: Logged) -> Array | None:
    """The weight that the fit gives each row's observation, or None if too few rows carry it.

    A ridge regression's prediction is a weighted sum of its goals. Following those weights from
    the first step on shows which rows stand in for the target's own patients. Their leverage is
    1/n for n rows of equal weight, and grows wherever the fit must extrapolate.
    """
    assert logged.target_distribution is not None
    features, episodes = Features(logged.observations), len(logged.returns)
    carried, reach = np.full(episodes, 1 / episodes), np.empty(len(logged.steps))
    leverage, most = 0.0, len(logged.steps) / episodes / FEW_FOR_A_FIT
    for rows in logged.rows_by_step:
        reach[rows] = carried[logged.episodes[rows]]
        wanted = np.zeros((features.size, logged.target_distribution.shape[1]))
        for block in blocks(rows):
            shares = reach[block, None] * logged.target_distribution[block]
            wanted += features(logged.observations[block]).T @ shares
        carried = np.zeros(episodes)
        for action in np.flatnonzero(wanted.any(axis=0)):
            taken = rows[logged.actions[rows] == action]
            gram, _ = normal_equations(features, logged.observations[taken], reach[taken])
            mixture = np.linalg.solve(gram, wanted[:, action])
            leverage += float(mixture @ wanted[:, action])
            for block in blocks(taken):
                carried[logged.episodes[block]] = features(logged.observations[block]) @ mixture
        if leverage > most:
            return None
        # What the ridge holds back goes to the mean of the step's goals.
        carried[logged.episodes[rows]] += (reach[rows].sum() - carried.sum()) / len(rows)
    return reach
