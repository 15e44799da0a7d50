import math

import gymnasium as gym
import numpy as np
import pytest
from by_hand import admitted, step_by_hand
from hypothesis import given
from hypothesis import strategies as st

from psych_envs.catalog import configure
from psych_envs.evaluation.actors import RANDOM, always
from psych_envs.evaluation.rollout import rollout, trajectories

ENV = "DepressionSwitch-v0"
KEEP, SERTRALINE, ESCITALOPRAM, FLUOXETINE, VENLAFAXINE, BUPROPION = range(6)
PATIENT = {"symptom": [0.5] * 5, "adherence": 0.8, "response": [0.5, 0, 0, 0, 0]}
BARE = {"natural_recovery": 0, "peak_relief": 0, "side_effects": np.zeros((5, 5))}
DRUG = BARE | {"peak_relief": 0.8, "wear_off_days": 20}


def course(actions, patient=None, **parameters):
    task, s, p = admitted(ENV, PATIENT | (patient or {}), **parameters)
    for action in actions:
        assert not step_by_hand(task, s, p, action)
    return task, s, p


def test_the_observation_is_the_papers_fourteen_entries():
    env = gym.make(ENV, symptom_noise_sd=0, event_rate=0, **BARE)
    symptoms = [0.1, 0.2, 0.3, 0.4, 0.5]
    obs, _ = env.reset(seed=0, options={"patient": PATIENT | {"symptom": symptoms}})
    assert obs == pytest.approx([*symptoms, 0.3, 0.8, 0, 0, 0, 0, 0, 0, 0])
    assert env.step(FLUOXETINE)[0][7:] == pytest.approx([1 / 180, 0, 0, 0, 1, 0, 0])
    assert env.step(KEEP)[0][7:] == pytest.approx([2 / 180, 1, 0, 0, 0, 0, 0])


@pytest.mark.parametrize(
    ("actions", "drug", "days", "cost"),
    [
        ([KEEP, KEEP], 0, 0, 0),
        ([KEEP, BUPROPION], BUPROPION, 1, 0),
        ([SERTRALINE, SERTRALINE], SERTRALINE, 2, 0),
        ([SERTRALINE, KEEP, VENLAFAXINE], VENLAFAXINE, 1, 0.1),
    ],
)
def test_only_replacing_a_drug_is_a_switch(actions, drug, days, cost):
    _, s, _ = course(actions)
    assert (s.drug, s.days_on_drug, s.reward_switch, s.switches) == (drug, days, -cost, cost > 0)


def test_a_switch_returns_to_the_standard_dose_and_is_early_before_four_weeks():
    on_drug = {"drug": "sertraline", "dose": 2}
    _, early, _ = course([FLUOXETINE], on_drug | {"days_on_drug": 27})
    _, timely, _ = course([FLUOXETINE], on_drug | {"days_on_drug": 28})
    assert (early.dose, early.early_switches, timely.early_switches) == (1, 1, 0)
    assert early.tried.tolist() == [1, 0, 1, 0, 0]
    assert early.taking.tolist() == [0, 0, 1, 0, 0]


def test_natural_recovery_and_the_reward_for_it():
    _, s, _ = course([KEEP], natural_recovery=0.3)
    fall = 0.25 * 0.5 * 0.3 / 60  # A quarter of the gap to the target.
    assert s.symptom == pytest.approx([0.5 - fall] * 5)
    assert s.reward_symptoms == pytest.approx(5 * fall)


def test_relief_is_half_at_the_onset_time_and_follows_the_drugs_profile():
    _, s, _ = course([SERTRALINE] * 14, symptom_speed=1, **DRUG)
    relief = 0.8 * 0.5 * 0.8 / 2 * np.array([1.1, 0.9, 1, 1, 1])
    assert s.symptom == pytest.approx(0.5 * (1 - relief))


def test_relief_wears_off_on_a_drug_that_does_not_work():
    _, s, _ = course([SERTRALINE] * 14 + [BUPROPION] * 3, **DRUG)
    assert s.relief[2] == pytest.approx(0.16 * 0.95**3)


def test_a_double_dose_adds_little_relief_but_doubles_side_effects():
    on_drug = {"drug": "sertraline", "dose": 2}
    _, s, _ = course([KEEP] * 14, on_drug, **DRUG)
    assert s.relief[2] == pytest.approx(0.16 * 2 * 1.3 / 2.3)
    _, s, _ = course([KEEP], on_drug, natural_recovery=0, peak_relief=0, tolerance=0)
    assert s.side_effect_days == pytest.approx(2 * 0.8 * (0.032 + 0.052) / 5)


def test_side_effects_fall_on_sleep_and_appetite_and_fade():
    _, s, _ = course([SERTRALINE] * 14, symptom_speed=1, natural_recovery=0, peak_relief=0)
    assert s.symptom - 0.5 == pytest.approx(0.8 * 0.75 * np.array([0, 0.032, 0, 0, 0.052]))


def test_a_missed_dose_has_no_effect_of_either_kind():
    task, s, p = course([], natural_recovery=0)
    s.taken = 0
    step_by_hand(task, s, p, SERTRALINE)
    assert s.symptom.tolist() == [0.5] * 5


def test_a_life_event_strikes_and_fades():
    task, s, p = course([], **BARE)
    step_by_hand(task, s, p, KEEP, event=0.021)
    assert s.life_stress == 0
    step_by_hand(task, s, p, KEEP, event=0.01)  # Half the rate, so the middle size.
    assert (s.life_stress, s.score) == pytest.approx((0.15, 0.5 + 0.15 / 4))
    step_by_hand(task, s, p, KEEP)
    assert s.life_stress == pytest.approx(0.135)


def test_noise_is_by_symptom_and_clipped():
    task, s, p = course([], **BARE)
    step_by_hand(task, s, p, KEEP, symptom=[1, -2, 0, 99, -99])
    assert s.symptom == pytest.approx([0.52, 0.46, 0.5, 1, 0])


def test_a_patient_who_arrives_on_a_drug_is_not_relieved_twice():
    _, s, _ = course([KEEP] * 20, {"drug": "sertraline", "days_on_drug": 300}, natural_recovery=0)
    assert s.symptom == pytest.approx([0.5] * 5, abs=1e-3)


@pytest.mark.parametrize(
    ("days_per_step", "week", "month", "lag_3"), [(1, 7, 30, 3), (7, 1, 5, 1), (30, 1, 1, 1)]
)
def test_windows_and_lags_hold_the_visits_that_fall_in_them(days_per_step, week, month, lag_3):
    visits = trajectories(RANDOM, configure(ENV, days_per_step=days_per_step), 1)
    score = visits["score"]
    for now in range(len(score)):
        for name, size in (("score_mean_7", week), ("score_mean_30", month)):
            assert visits[name][now] == pytest.approx(score[: now + 1][-size:].mean())
        for name, back in (("score_lag_1", 1), ("score_lag_3", lag_3), ("score_lag_7", week)):
            assert visits[name][now] == score[max(now - back, 0)]
    assert visits["root_days_on_drug"] ** 2 == pytest.approx(visits["days_on_drug"])
    assert visits["dose_taken"][-1] == visits["adherence"][0]


@given(st.integers(1, 30))
def test_a_long_step_is_that_many_days(days_per_step):
    daily = configure(ENV, symptom_noise_sd=0, event_rate=0)
    expected = rollout(always(VENLAFAXINE), daily, 3)
    found = rollout(always(VENLAFAXINE), daily.but(days_per_step=days_per_step), 3)
    assert found["steps"][0] == math.ceil(180 / days_per_step)
    for name in ("return", "symptom_burden", "side_effect_burden"):
        assert found[name] == pytest.approx(expected[name])


@pytest.mark.parametrize("days_per_step", [1, 30])
def test_noise_and_events_have_their_closed_forms_at_any_step_length(days_per_step):
    config = configure(ENV, horizon=90, days_per_step=days_per_step, **BARE)
    quiet = rollout(always(KEEP), config.but(event_rate=0), 4000, patient=PATIENT)
    assert quiet["symptom_change"].std() == pytest.approx(0.02 / math.sqrt(5 * 7 / 16), rel=0.04)
    eventful = rollout(always(KEEP), config, 4000, patient=PATIENT)
    assert eventful["symptom_change"].mean() == pytest.approx(0.02 * 0.15 / 0.1, abs=0.002)


def test_the_return_is_five_times_the_fall_less_a_tenth_a_switch():
    rows = rollout(RANDOM, configure(ENV), 50)
    assert rows["return"] == pytest.approx(-5 * rows["symptom_change"] - 0.1 * rows["switches"])


def test_responses_are_most_alike_within_a_class():
    rows = rollout(RANDOM, configure(ENV, horizon=1), 20_000)
    responses = np.array([rows[name] for name in rows if name.startswith("first_response")])
    correlation = np.corrcoef(np.log(responses / (1 - responses)))
    total = 1.5**2 + 1.2**2 + 2.3**2
    assert correlation[0, 1:3] == pytest.approx((1.5**2 + 1.2**2) / total, abs=0.02)
    assert correlation[3, [0, 1, 2, 4]] == pytest.approx(1.5**2 / total, abs=0.02)
    assert rows["first_adherence"].mean() == pytest.approx(0.8, abs=0.005)


@pytest.mark.parametrize(
    ("response", "starts"),
    [
        ([0, 1, 0, 0, 0], {0: ESCITALOPRAM}),
        ([0, 0, 0, 1, 0], {0: ESCITALOPRAM, 35: VENLAFAXINE}),
        (
            [0] * 5,
            {0: ESCITALOPRAM, 35: VENLAFAXINE, 70: BUPROPION, 105: SERTRALINE, 140: FLUOXETINE},
        ),
    ],
)
def test_the_guideline_moves_on_every_five_weeks_until_a_drug_works(response, starts):
    task, s, p = course([], {"response": response})
    actions = {}
    for day in range(180):
        actions[day] = task.guideline(s, p)
        step_by_hand(task, s, p, actions[day])
    assert {day: action for day, action in actions.items() if action} == starts


@pytest.mark.parametrize(
    ("observation", "flags"), [("paper", (False, True)), ("history", (True, False))]
)
def test_the_horizon_terminates_only_where_the_clock_is_seen(observation, flags):
    env = gym.make(ENV, observation=observation, horizon=10, days_per_step=7)
    env.reset(seed=0)
    assert env.step(SERTRALINE)[2:4] == (False, False)
    *_, terminated, truncated, info = env.step(KEEP)
    assert ((terminated, truncated), info["days_on_drug"]) == (flags, 10)
