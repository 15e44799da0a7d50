"""Logged episodes written out by hand, for the off-policy estimators."""

import numpy as np

from psych_envs.offline import estimators


def logged(steps, rewards, behaviour, target, **others):
    steps = np.array(steps)
    unused = dict.fromkeys(("observations", "actions", "next_observations", "target_distribution"))
    return estimators.Logged(
        episodes=np.cumsum(steps == 0) - 1,
        steps=steps,
        rewards=np.array(rewards, float),
        terminals=np.append(steps[1:] == 0, True),
        timeouts=np.zeros(len(steps), bool),
        behaviour=np.array(behaviour),
        target=np.array(target),
        **(unused | others),
    )
