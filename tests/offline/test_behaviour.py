"""The stored probabilities are those with which the actions were really drawn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from psych_envs import InputError
from psych_envs.catalog import configure
from psych_envs.engine.batch import Engine, spread_seed
from psych_envs.evaluation.actors import Actor, always
from psych_envs.offline.behaviour import Behaviour
from psych_envs.offline.exploration import BoxExploration, DiscreteExploration

MOOD = "MoodStabilizer-v0"


def played(policy, env_id, patients, *behaviour, **settings):
    config = configure(env_id, **settings)
    engine = Engine(config, patients)
    obs, _ = engine.reset(spread_seed(0, patients))
    return Behaviour(policy, config, *behaviour).episodes(engine, obs), engine


def test_epsilon_greedy_by_hand():
    data, _ = played(always(3), MOOD, 5000, 0.25)
    assert np.allclose(data["action_probabilities"], np.where(data["actions"] == 3, 0.8, 0.05))
    assert np.allclose(np.bincount(data["actions"]) / 40_000, [0.05] * 3 + [0.8, 0.05], atol=0.006)
    assert np.array_equal(data["action_probabilities"], data["observed_probabilities"])


@pytest.mark.parametrize("exploration", [0, 0.3])
@pytest.mark.parametrize("env_id", [MOOD, "Circadian-v0"])
def test_the_random_policy_is_known_to_be_uniform(env_id, exploration):
    data, engine = played("random", env_id, 50, exploration)
    task = engine.config.task
    expected = 0.5 ** len(task.actions) if task.continuous else 1 / 5
    assert np.allclose(data["action_probabilities"], expected)


def test_the_tilt_by_hand():
    # Odds of 0.2, 0.6, 0.2 times 1/2, 1, 2 are 0.1, 0.6, 0.4.
    noise, actions = DiscreteExploration(3, 0.6, np.log(2)), np.arange(3)
    assert np.allclose(noise.probability(actions, 1, 1), np.array([0.1, 0.6, 0.4]) / 1.1)
    assert np.allclose(noise.probability(actions, 1, 0), np.array([0.4, 0.6, 0.1]) / 1.1)


@given(st.floats(0.05, 1), st.floats(0, 2), st.floats(-1, 1), st.floats(-1, 1), st.integers(0, 1))
def test_a_density_integrates_to_one(rate, lean, first, second, high):
    nodes, weights = np.polynomial.legendre.leggauss(200)
    grid = np.stack(np.meshgrid(nodes, nodes), axis=-1).reshape(-1, 2)
    density = BoxExploration(2, rate, lean).probability(grid, np.array([[first, second]]), high)
    assert density @ np.outer(weights, weights).ravel() == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("high", [0, 1])
def test_continuous_actions_follow_their_density(high):
    engine, noise = Engine(configure(MOOD), 200_000), BoxExploration(2, 0.3, 0.8)
    engine.reset(spread_seed(0, engine.size))
    advice = np.tile([1.0, -0.3], (engine.size, 1))
    actions = noise.draw(engine, advice, np.full(engine.size, high))
    assert np.abs(actions).max() <= 1
    # Weighted by one over its density, a sample measures each cell's area.
    weights = 1 / noise.probability(actions, advice, high)
    areas = np.histogram2d(*actions.T, bins=4, range=[(-1, 1)] * 2, weights=weights)[0]
    assert np.allclose(areas / engine.size, 0.25, rtol=0.12)


def test_confounded_actions_follow_the_trait_and_both_probabilities_are_calibrated():
    data, engine = played("random", MOOD, 10_000, 1.0, 1.0)
    high = (engine.state["optimal_dose_mg"] > 175)[data["episodes"]]
    tilted = np.exp(np.linspace(-1, 1, 5)) / np.exp(np.linspace(-1, 1, 5)).sum()
    assert np.allclose(np.bincount(data["actions"][high]) / high.sum(), tilted, atol=0.012)
    assert np.allclose(
        np.bincount(data["actions"][~high]) / (~high).sum(), tilted[::-1], atol=0.012
    )

    # Late in an episode the dose gives the trait away, and the observed propensity must know it.
    dose = data["observations"][:, 4]
    for rows in (data["steps"] == 0, dose > 0.8, (dose < 0.3) & (data["steps"] > 3)):
        for kind in ("action_probabilities", "observed_probabilities"):
            mass = np.bincount(data["actions"][rows], 1 / data[kind][rows]) / rows.sum()
            assert np.allclose(mass, 1, atol=0.12), kind

    # Only the true one stays calibrated among patients with a high trait.
    first = high & (data["steps"] == 0)
    top = data["actions"][first] == 4
    assert np.mean(top / data["action_probabilities"][first]) == pytest.approx(1, abs=0.06)
    assert np.mean(top / data["observed_probabilities"][first]) > 1.6


@pytest.mark.parametrize("behaviour", [(0,), (0.3,), (0.3, 1.5)])
@pytest.mark.parametrize("env_id", [MOOD, "CircadianHeterogeneous-v0"])
def test_one_patient_at_a_time_explores_exactly_as_a_batch_does(env_id, behaviour, monkeypatch):
    monkeypatch.setattr("psych_envs.offline.behaviour.PILOT_PATIENTS", 200)

    def rule(obs):  # Its continuous advice is often outside the range.
        return (obs[..., 5] * 1000).astype(int) % 5 if env_id == MOOD else obs[..., :4] * 3 - 1.5

    batched = Actor("batched", lambda engine: rule)
    alone, together = (
        played(policy, env_id, 60, *behaviour, dropout_rate=0.1)[0] for policy in (rule, batched)
    )
    for name, values in together.items():
        np.testing.assert_array_equal(alone[name], values, err_msg=name)


@pytest.mark.parametrize(
    ("env_id", "advice"),
    [(MOOD, -1), (MOOD, 5), (MOOD, 2.5), (MOOD, True), ("Circadian-v0", [0, 0, np.inf, 0])],
)
def test_bad_advice_is_refused_even_where_exploration_would_overrule_it(env_id, advice):
    with pytest.raises(InputError, match="an action must be"):
        played(lambda obs: advice, env_id, 3, 1.0)
