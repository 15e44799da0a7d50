import dataclasses
import functools
import itertools

import numpy as np
import pytest
import toy_ladder
from extremes import extreme_config
from hypothesis import given
from hypothesis import strategies as st

from psych_envs.catalog import ENVIRONMENTS, configure, variant_id
from psych_envs.core.errors import InputError
from psych_envs.engine.batch import Engine, spread_seed
from psych_envs.engine.config import Config
from psych_envs.evaluation.oracles import oracle_actor, planner_for
from psych_envs.evaluation.oracles.luck import even_draws, scenarios, tail_draws
from psych_envs.evaluation.policies import actor_for
from psych_envs.evaluation.rollout import batches, rollout, trajectories

NO_ORACLE = dataclasses.replace(toy_ladder.TASK, oracle=None)


def predicted_and_earned(config, patients):
    ((_, engine, obs),) = batches(config, patients, seed=0)
    planner = planner_for(engine)
    predicted, earned = planner.predicted(), np.zeros(patients)
    while engine.ongoing.any():
        earned += engine.step(planner.act(obs))[1]
    return predicted, earned


def standard_error(values):
    return values.std(ddof=1) / np.sqrt(len(values))


def ladder_value(pay, steps, risk, fall_cost, taken=1.0, stay=1.0):
    @functools.cache
    def value(rung, left):
        if not left:
            return 0.0
        options = []
        for to in {max(rung - 1, 0), rung, min(rung + 1, toy_ladder.TOP)}:
            fall = risk * to**2
            later = (1 - fall) * stay * value(to, left - 1)
            options.append(taken * pay * to - fall * fall_cost + later)
        return max(options)

    return value(0, steps)


@pytest.mark.parametrize("solver", ["grid", "search"])
@given(
    pay=st.floats(0, 2),
    horizon=st.integers(1, 7),
    risk=st.floats(0, 0.05),
    missed=st.sampled_from([0.0, 0.25]),
    lost=st.sampled_from([0.0, 0.2]),
)
def test_both_solvers_find_a_toy_tasks_exact_value(solver, pay, horizon, risk, missed, lost):
    realism = {"missed_dose_rate": missed, "dropout_rate": lost, "observe_mask": True}
    config = Config(task="toy_ladder:TASK", solver=solver, horizon=horizon, risk=risk, **realism)
    engine = Engine(config, 1)
    engine.reset([0], patient={"pay": pay})
    exact = ladder_value(pay, horizon, risk, 10.0, 1 - missed, 1 - lost)
    assert planner_for(engine).predicted()[0] == pytest.approx(exact, abs=1e-4)


def test_a_grid_that_keeps_few_values_still_plays_a_long_episode_well():
    config = Config(task="toy_ladder:TASK", horizon=60, risk=0.002, observe_mask=True)
    engine = Engine(config, 1)
    obs, _ = engine.reset([0], patient={"pay": 1.0})
    planner, expected, present = planner_for(engine), 0.0, 1.0
    for step in range(60):
        engine.state["step"] = step
        rung = np.clip(engine.state["rung"][0] + planner.act(obs)[0] - 1, 0, toy_ladder.TOP)
        engine.state["rung"], fall = rung, 0.002 * rung**2
        expected, present = expected + present * (rung - 10 * fall), present * (1 - fall)
    assert expected == pytest.approx(ladder_value(1.0, 60, 0.002, 10.0), rel=1e-3)


NOISELESS = {
    "MoodStabilizer-v0": {
        "horizon": 5,
        "mood_noise_sd": 0.0,
        "side_effect_spread": 0.0,
        "min_dose_mg": 110,
        "dose_step_mg": 40,
        "change_weight": 2.0,
    },
    "EscitalopramDose-v0": {
        "horizon": 6,
        "depression_noise_sd": 0.0,
        "side_effect_noise_sd": 0.0,
        "onset_days": 28,
        "side_effect_weight": 2.0,
    },
    "DepressionSwitch-v0": {
        "horizon": 120,
        "days_per_step": 30,
        "symptom_noise_sd": 0.0,
        "event_rate": 0.0,
        "switch_cost": 0.0,
    },
}


@pytest.mark.parametrize("env_id", NOISELESS)
def test_without_noise_the_oracle_matches_the_best_of_all_plans(env_id):
    config, patients = configure(env_id, **NOISELESS[env_id]), 12
    plans = np.array(list(itertools.product(range(len(config.task.actions)), repeat=config.steps)))
    engine = Engine(config, patients * len(plans))
    engine.reset(np.repeat(spread_seed(0, patients), len(plans)))
    returns = sum(engine.step(np.tile(actions, patients))[1] for actions in plans.T)
    returns = returns.reshape(patients, -1)
    shortfall = returns.max(axis=1) - rollout(oracle_actor(config), config, patients)["return"]
    assert shortfall.min() > -1e-9
    assert shortfall.mean() < 0.01 * (returns.max(axis=1) - returns.mean(axis=1)).mean()


def test_circadian_reaches_the_known_optimum():
    _, earned = predicted_and_earned(configure("Circadian-v0"), 3)
    assert earned == pytest.approx(114.5, abs=0.02)


def test_circadian_follows_moved_bands():
    best_first = {"first_mood": 1, "first_alignment": 1, "first_stress": 0, "first_quality": 0.7}
    moved = {
        "good_quality": (0.68, 0.72),
        "good_hours": (7.2, 7.3),
        "hours_weight": 2,
        "horizon": 9,
    }
    predicted, earned = predicted_and_earned(configure("Circadian-v0", **best_first, **moved), 1)
    # Every day can earn every term in full: mood 2 x 0.7, alignment 1, quality 1 and hours 2.
    assert [predicted[0], earned[0]] == pytest.approx([9 * 5.4] * 2, abs=0.01)


def test_under_noise_circadian_keeps_a_margin_from_the_edge_of_good_sleep():
    config = configure("CircadianHeterogeneous-v0")
    visits = trajectories(oracle_actor(config), config, 40)
    assert np.mean(visits["sleep_quality"][visits["step"] > 12] > 0.9) < 0.03


@pytest.mark.parametrize(
    ("env_id", "keywords", "patients"),
    [
        ("MoodStabilizer-v0", {}, 400),
        ("MoodStabilizer-v0", {"missed_dose_rate": 0.3, "dropout_rate": 0.1, "horizon": 12}, 300),
        ("EscitalopramDose-v0", {}, 4000),
        ("DepressionSwitch-v0", {"event_rate": 0.0, "days_per_step": 7}, 500),
        ("EscitalopramPKPD-v0", {"horizon": 10}, 1000),
        ("LithiumTDM-v0", {"horizon": 20}, 400),
    ],
)
def test_predicted_value_agrees_with_rollouts(env_id, keywords, patients):
    predicted, earned = predicted_and_earned(configure(env_id, **keywords), patients)
    errors = earned - predicted
    assert abs(errors.mean()) < 3.5 * standard_error(errors)
    assert errors.std() < earned.std()


@pytest.mark.parametrize("level", ["", "Harsh"])
@pytest.mark.parametrize("env_id", ENVIRONMENTS)
def test_no_baseline_beats_the_oracle(env_id, level):
    config = configure(variant_id(env_id, level))
    oracle = rollout(oracle_actor(config), config, 60)["return"]
    for name in ("random", "constant", "guideline"):
        lead = oracle - rollout(actor_for(name, config), config, 60)["return"]
        assert lead.mean() > -2 * standard_error(lead), name


@pytest.mark.parametrize("env_id", ENVIRONMENTS)
def test_a_patient_gets_the_same_care_in_any_batch(env_id):
    config = configure(env_id, horizon=8)
    few, more = (rollout(oracle_actor(config), config, n)["return"] for n in (2, 7))
    assert np.array_equal(few, more[:2])


@pytest.mark.parametrize("env_id", ENVIRONMENTS)
def test_the_oracle_cannot_see_future_luck(env_id):
    config = configure(env_id, horizon=8)
    lived, mirror = Engine(config, 6), Engine(config, 6)
    obs, _ = lived.reset(spread_seed(0, 6))
    mirror.reset(spread_seed(1, 6))  # Other luck, but the same states at every step.
    mirror.state[:] = lived.state
    act, act_in_mirror = (oracle_actor(config).start(engine) for engine in (lived, mirror))
    while lived.ongoing.any():
        actions = act(obs)
        assert np.array_equal(actions, act_in_mirror(obs))
        lived.step(actions)
        mirror.state[:], mirror.slots["status"] = lived.state, lived.slots["status"]


def test_planning_draws_have_the_right_moments():
    config = configure("EscitalopramDose-v0", missed_dose_rate=0.2)
    grid = config.task.oracle(config.parameters)
    for draws in even_draws(config, 24, grid), tail_draws(config, ()), scenarios(config, 50, 8, ()):
        mean = functools.partial(np.average, weights=draws.chances)
        assert mean(draws.noise["depression"]) == pytest.approx(0, abs=1e-9)
        assert mean(draws.noise["side_effects"] ** 2) == pytest.approx(1, abs=0.01)
        assert mean(draws.taken) == pytest.approx(0.8, abs=0.01)


def test_bad_requests_are_refused():
    with pytest.raises(InputError, match="Ladder declares no oracle"):
        oracle_actor(Config(task="test_oracles:NO_ORACLE"))
    with pytest.raises(InputError, match="effort must be from 1 to 8"):
        oracle_actor(configure("MoodStabilizer-v0"), effort=100)


@pytest.mark.parametrize("env_id", ENVIRONMENTS)
def test_the_oracle_copes_with_extreme_parameters(env_id):
    rng = np.random.default_rng(0)
    for _ in range(4):
        config = extreme_config(env_id, rng).but(horizon=int(rng.integers(1, 6)))
        predicted, earned = predicted_and_earned(config, 2)
        assert np.isfinite([predicted, earned]).all(), config.keywords
