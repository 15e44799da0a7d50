"""Configurations at the ends of the parameters' ranges."""

import numpy as np

from psych_envs import InputError
from psych_envs.catalog import configure
from psych_envs.core.fields import declared


def extreme_config(env_id, rng):
    """Move a third of the parameters, one at a time, to an end of their range if that is valid."""
    config = configure(env_id, observation="history")
    for name, field in declared(config.task.parameters).items():
        if rng.random() < 1 / 3:
            value = rng.choice(field.limits(config.parameters), np.shape(field.default))
            try:
                config = config.but(**{name: value.tolist()})
            except InputError:
                continue
    return config
