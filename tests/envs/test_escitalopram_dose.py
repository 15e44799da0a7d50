import itertools
import math

import gymnasium as gym
import numpy as np
import pytest
from by_hand import admitted, step_by_hand
from hypothesis import given
from hypothesis import strategies as st

import psych_envs
from psych_envs.evaluation.actors import always

ENV = "EscitalopramDose-v0"
DECREASE, MAINTAIN, INCREASE, SWITCH = range(4)
PATIENT = {"depression": 20, "metabolism": "normal", "age_years": 31, "bmi": 30}

# Score and side effects before the action; reward and dose after it.
TABLE_1 = [
    (14.00, 0.00, 0.92, 6.7),
    (12.85, 0.00, 0.61, 5.0),
    (12.08, 0.00, 0.51, 5.0),
    (11.45, 0.00, 0.98, 5.0),
    (10.19, 0.04, 0.39, 5.0),
    (9.74, 0.00, 0.36, 5.0),
    (9.29, 0.00, 0.43, 5.0),
    (8.74, 0.00, 0.54, 5.0),
    (8.07, 0.00, 0.77, 5.0),
    (7.10, 0.00, 10.74, 5.0),
]


def patient(parameters=None, **traits):
    return admitted(ENV, PATIENT | traits, **(parameters or {}))


def reward(s):
    return s.reward_symptoms + s.reward_side_effects + s.reward_severe + s.reward_remission


def test_observation_is_the_papers_vector():
    obs, info = gym.make(ENV).reset(seed=0, options={"patient": PATIENT | {"side_effects": 2}})
    assert obs == pytest.approx([20 / 35, 0.2, 0, 0.05, 0.5, 1.2, 0.5])
    assert "metabolism" not in info


@pytest.mark.parametrize(
    ("before", "action", "after"),
    [
        (30, DECREASE, 20),
        (6, DECREASE, 5),
        (12, MAINTAIN, 12),
        (10, INCREASE, 15),
        (150, INCREASE, 200),
        (90, SWITCH, 20),
    ],
)
def test_dose_after_each_action(before, action, after):
    task, s, p = patient(dose_mg=before)
    step_by_hand(task, s, p, action)
    assert s.dose_mg == pytest.approx(after, abs=1e-12)
    assert s.dose_change_mg == pytest.approx(after - before)


def test_efficacy_rises_after_two_weeks_and_drops_after_a_switch():
    task, s, p = patient()
    step_by_hand(task, s, p, MAINTAIN)
    assert s.depression == pytest.approx(18.6789, abs=1e-4)  # 20 (1 - 5 x 0.08 x 0.16514)
    step_by_hand(task, s, p, MAINTAIN)
    assert s.depression == pytest.approx(15.9027, abs=1e-4)  # ... (1 - 5 x 0.18 x 0.16514)
    assert s.days_on_drug == 28
    step_by_hand(task, s, p, SWITCH)
    assert s.depression == pytest.approx(14.6756, abs=1e-4)  # ... (1 - 5 x 0.08 x 0.32151 x 0.6)
    assert (s.days_on_drug, s.switches) == (14, 1)


@pytest.mark.parametrize(
    ("metabolism", "exposure"), [("poor", 25), ("intermediate", 22), ("ultrarapid", 18)]
)
def test_metabolism_scales_both_effects(metabolism, exposure):
    task, s, p = patient(metabolism=metabolism, dose_mg=20, side_effects=3)
    step_by_hand(task, s, p, MAINTAIN, depression=1, side_effects=-2)
    assert s.depression == pytest.approx(20 * (1 - 0.4 * math.tanh(exposure / 60)) + 0.6)
    assert s.side_effects == pytest.approx(2.1 + 0.15 * exposure - 0.95 - 0.2)


def test_a_missed_dose_has_neither_effect():
    task, s, p = patient(side_effects=4)
    s.taken = 0
    step_by_hand(task, s, p, MAINTAIN)
    assert (s.depression, s.side_effects) == pytest.approx((20, 1.85))


def test_each_reward_term():
    task, s, p = patient(depression=9, dose_mg=60, side_effects=1)
    assert step_by_hand(task, s, p, MAINTAIN)  # 9 (1 - 0.4 x 0.76159) = 6.258
    assert s.side_effects == pytest.approx(8.75)
    assert s.reward_symptoms == pytest.approx(0.8 * 2.7417, abs=1e-4)
    assert s.reward_side_effects == pytest.approx(-0.6 * 7.75)
    assert (s.reward_severe, s.reward_remission) == (-3, 10)


@pytest.mark.parametrize(("score", "remits"), [(7.0, False), (6.99, True)])
def test_remission_is_strictly_under_seven(score, remits):
    task, s, p = patient({"efficacy_factor": 0}, depression=score)
    assert step_by_hand(task, s, p, MAINTAIN) == remits


def test_rewards_and_doses_of_table_1():
    """With no efficacy and no side effects from the dose, noise alone steers onto its path."""
    inert = {"efficacy_factor": 0, "side_effect_per_mg": 0, "side_effect_recovery": 0}
    task, s, p = patient(inert | {"side_effect_carryover": 0}, depression=14)
    for (score, _, paid, dose), (after, side_effects, *_) in itertools.pairwise(TABLE_1):
        noise = {"depression": (after - score) / 0.6, "side_effects": side_effects / 0.1}
        assert not step_by_hand(task, s, p, DECREASE, **noise)
        assert reward(s) == pytest.approx(paid, abs=0.015)
        assert round(s.dose_mg, 1) == dose
    assert step_by_hand(task, s, p, DECREASE, depression=-0.92 / 0.6)
    assert reward(s) == pytest.approx(10.74, abs=0.005)


def test_always_decrease_follows_table_1_without_noise():
    task, s, p = patient(depression=14)
    for score, *_ in TABLE_1[1:]:
        step_by_hand(task, s, p, DECREASE)
        assert s.depression == pytest.approx(score, abs=0.65)


@pytest.mark.parametrize(("score", "severity"), [(16.9, 0), (17, 1), (23.9, 1), (24, 2)])
def test_severity_is_fixed_by_the_first_score(score, severity):
    task, s, p = patient(depression=score, dose_mg=60)
    step_by_hand(task, s, p, MAINTAIN)
    assert s.severity == severity


@pytest.mark.parametrize(
    ("age", "dose", "action", "broken"),
    [
        (64, 10, SWITCH, False),
        (64, 15, INCREASE, True),
        (65, 10, MAINTAIN, False),
        (65, 10, INCREASE, True),
        (65, 10, SWITCH, True),
        (65, 15, DECREASE, False),
    ],
)
def test_the_label(age, dose, action, broken):
    task, s, p = patient(age_years=age, dose_mg=dose, days_on_drug=28)
    before = s.copy()
    step_by_hand(task, s, p, action)
    assert any(limit.broken(before, s, p) for limit in task.limits) == broken
    assert s.above_label_visits == broken


@pytest.mark.parametrize(
    ("traits", "second_action"),
    [
        ({}, INCREASE),
        ({"depression": 14}, MAINTAIN),
        ({"age_years": 70}, MAINTAIN),
        ({"side_effects": 9}, DECREASE),
    ],
)
def test_guideline_at_the_second_visit(traits, second_action):
    task, s, p = patient(**traits)
    step_by_hand(task, s, p, MAINTAIN)
    assert task.guideline(s, p) == second_action


def test_guideline_stays_within_the_label():
    result = psych_envs.evaluate("guideline", ENV, 2000)
    assert result.columns["above_label_steps"].max() == 0
    assert result.columns["final_dose_mg"].max() == 15


def test_visits_to_remission_counts_only_those_who_remit():
    columns = psych_envs.evaluate(always(DECREASE), ENV, 500).columns
    remitted = columns["remission"] == 1
    assert 0 < remitted.mean() < 1
    assert np.array_equal(columns["visits_to_remission"][remitted], columns["steps"][remitted])
    assert np.isnan(columns["visits_to_remission"][~remitted]).all()


def test_metaboliser_shares():
    drawn = psych_envs.evaluate("random", ENV, 20_000).columns["first_metabolism"]
    assert np.bincount(drawn.astype(int)) / 20_000 == pytest.approx(
        [0.05, 0.25, 0.55, 0.15], abs=0.01
    )


@given(st.lists(st.integers(0, 3), min_size=1, max_size=10), st.floats(-3, 3))
def test_symptom_and_side_effect_rewards_depend_only_on_the_ends(actions, luck):
    task, s, p = patient()
    total = 0.0
    for action in actions:
        step_by_hand(task, s, p, action, depression=luck, side_effects=-luck)
        total += s.reward_symptoms + s.reward_side_effects
    assert total == pytest.approx(0.8 * (20 - s.depression) - 0.6 * s.side_effects, abs=1e-9)
