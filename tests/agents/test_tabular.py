import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import AutoresetMode

from psych_envs import InputError
from psych_envs.agents.tabular import QLearner


def test_one_update_by_hand():
    learner = QLearner(Discrete(2), Discrete(2), learning_rate=0.1, gamma=0.9)
    learner.table[:] = [[1, 2], [5, 3]]
    columns = [0, 0], [0, 1], [10.0, 10.0], [1, 1], [False, True]
    learner.update(*map(np.array, columns))
    assert learner.table[0] == pytest.approx([1 + 0.1 * (10 + 4.5 - 1), 2 + 0.1 * (10 - 2)])


def test_bins_are_equal_and_the_end_ones_take_what_lies_beyond():
    learner = QLearner(Box(0, 1, (2,)), Discrete(2), bins=[10, 1])
    obs = np.float32([[-1, 0], [0.09, 1], [0.7, 0.5], [1, 0], [9, 0]])
    assert list(learner.states(obs)) == [0, 0, 7, 9, 9]


@pytest.mark.parametrize("mode", [None, *AutoresetMode])
def test_it_finds_the_exact_values_of_a_small_maze(mode):
    maze = {"id": "FrozenLake-v1", "desc": ["SF", "HG"], "is_slippery": False}
    vector = {"num_envs": 8, "vector_kwargs": {"autoreset_mode": mode}}
    env = gym.make_vec(**maze, **vector) if mode else gym.make(**maze)
    learner = QLearner(Discrete(4), Discrete(4), learning_rate=1, gamma=0.9, seed=0)
    learner.epsilon = 1
    learner.learn(env, 600)
    # Left, down, right, up. Nothing is learned in the hole or the goal, where episodes end.
    exact = [[0.81, 0, 0.9, 0.81], [0.81, 1, 0.9, 0.9], [0] * 4, [0] * 4]
    np.testing.assert_allclose(learner.table, exact, atol=1e-6)
    assert learner.predict(0)[0] == 2


def test_ties_fall_evenly_yet_repeatably():
    learner = QLearner(Box(0, 1, (3,)), Discrete(5))
    obs = np.random.default_rng(0).random((20_000, 3))
    actions = learner.predict(obs)[0]
    np.testing.assert_allclose(np.bincount(actions) / len(obs), 0.2, atol=0.015)
    assert [learner.predict(row)[0] for row in obs[:20]] == list(actions[:20])


def test_it_learns_cartpole_whose_bounds_are_infinite():
    envs = gym.make_vec("CartPole-v1", 64)
    learner = QLearner(
        envs.single_observation_space, Discrete(2), [1, 1, 12, 12], gamma=0.99, seed=0
    )
    learner.learn(envs, 200_000)
    env, steps = gym.make("CartPole-v1"), 1
    obs, _ = env.reset(seed=0)
    while not any((result := env.step(learner.predict(obs)[0]))[2:4]):
        obs, steps = result[0], steps + 1
    assert steps > 80  # Random actions last about 22.


def test_a_table_too_large_is_refused():
    with pytest.raises(InputError, match="too many"):
        QLearner(Box(0, 1, (40,)), Discrete(2))
