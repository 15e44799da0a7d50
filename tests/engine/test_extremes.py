"""No NaN, and nothing outside the space, wherever the parameters lie."""

import numpy as np
import pytest
from extremes import extreme_config

from psych_envs.catalog import ENVIRONMENTS, configure
from psych_envs.core.fields import as_float
from psych_envs.engine.batch import Engine, spread_seed


def soak(config, patients, steps, rng):
    engine, space = Engine(config, patients), config.observation_space()
    assert (space.low < space.high).all() and np.isfinite([space.low, space.high]).all()
    size = len(config.task.actions)
    obs, _ = engine.reset(spread_seed(0, patients))
    for _ in range(steps):
        inside = ((obs >= space.low) & (obs <= space.high)).all(axis=0)
        assert inside.all(), (np.array(list(config.observed))[~inside], config.keywords)
        if config.task.continuous:
            actions = rng.uniform(-1.5, 1.5, (patients, size))
        else:
            actions = rng.integers(size, size=patients)
        # Some patients get one action throughout, to reach the ends of every range.
        actions[:16] = (
            (np.arange(16) % size)[:, None] - 1.5 if actions.ndim > 1 else np.arange(16) % size
        )
        obs, rewards, _, _, info = engine.step(actions, restart=True)
        assert np.isfinite(rewards.sum() + info.sum()), config.keywords
    assert np.isfinite(as_float(engine.state)).all(), config.keywords


@pytest.mark.parametrize("env_id", ENVIRONMENTS)
def test_ten_million_steps_at_the_defaults(env_id):
    soak(configure(env_id, observation="history"), 5000, 2000, np.random.default_rng(0))


@pytest.mark.parametrize("env_id", ENVIRONMENTS)
def test_ten_million_steps_at_extreme_parameters(env_id):
    rng = np.random.default_rng(1)
    for _ in range(50):
        soak(extreme_config(env_id, rng), 1000, 200, rng)
