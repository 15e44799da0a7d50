import math

import gymnasium as gym
import numpy as np
import pytest
from by_hand import admitted, step_by_hand

from psych_envs.catalog import configure
from psych_envs.evaluation.actors import RANDOM, always
from psych_envs.evaluation.rollout import rollout

ENV = "MoodStabilizer-v0"
ROUND = {"peak_effect": 0.4, "response_spread": 0.5, "burden_weight": 0.1}
PATIENT = {
    "depression": 0.6,
    "anxiety": 0.4,
    "responsiveness": 0.5,
    "sensitivity": 0.2,
    "optimal_dose_mg": 100,
    "mood": 40,
    "dose_mg": 100,
}


def stepped(action, noise=None, **changes):
    task, s, p = admitted(ENV, PATIENT | changes, **ROUND)
    assert not step_by_hand(task, s, p, action, **(noise or {}))
    return s


def test_the_observation_is_the_papers_vector():
    obs, info = gym.make(ENV).reset(seed=0, options={"patient": PATIENT})
    assert obs == pytest.approx([0.6, 0.4, 0.5, 0.2, 100 / 300, 0.4, 0])
    assert "optimal_dose_mg" not in info


@pytest.mark.parametrize(
    ("dose", "action", "after"),
    [
        (150, 0, 100),
        (150, 1, 125),
        (150, 2, 150),
        (150, 3, 175),
        (150, 4, 200),
        (75, 0, 50),
        (300, 3, 300),
    ],
)
def test_actions_move_the_dose_within_its_limits(dose, action, after):
    s = stepped(action, dose_mg=dose)
    assert (s.dose_mg, s.dose_change_mg) == (after, after - dose)


@pytest.mark.parametrize(("action", "share"), [(2, 1), (0, math.exp(-0.5)), (4, math.exp(-0.5))])
def test_mood_follows_a_bell_around_the_optimal_dose(action, share):
    # At the optimum the drug adds 100 x 0.5 x 0.4; the illness takes 100 x 0.1 x (0.6 + 0.4).
    assert stepped(action).mood == pytest.approx(40 + 20 * share - 10)


@pytest.mark.parametrize(("draw", "mood"), [(1.5, 53), (-40, 0), (40, 100)])
def test_mood_noise_and_limits(draw, mood):
    assert stepped(2, {"mood": draw}).mood == pytest.approx(mood)


@pytest.mark.parametrize(
    ("action", "draw", "level"), [(4, 0.5, 0.1), (4, 0, 0.05), (3, 1, 0.075), (1, 1, 0)]
)
def test_side_effects_come_only_above_the_optimum(action, draw, level):
    s = stepped(action, {"side_effects": draw})  # excess mg x 0.2 x 0.01 x (0.5 + draw)
    assert (s.side_effects, s.reward_side_effects) == pytest.approx((level, -8 * level))


@pytest.mark.parametrize(
    ("before", "closeness", "target", "consistency"),
    [(40, 10, 5, 0), (45, 9.9, 5, 2), (46, 9.856, 0, 0), (15, 7.5, 0, 0), (90, 0, 0, 0)],
)
def test_reward_for_mood(before, closeness, target, consistency):
    s = stepped(2, mood=before)  # Mood rises by 10.
    terms = (s.reward_mood, s.reward_target, s.reward_consistency)
    assert terms == pytest.approx((closeness, target, consistency))


@pytest.mark.parametrize(("action", "cost"), [*enumerate([0.2, 0.1, 0, 0.1, 0.2])])
def test_a_change_costs_what_was_asked_for_even_at_the_limit(action, cost):
    assert stepped(action, dose_mg=50).reward_stability == pytest.approx(-cost)


def test_a_missed_dose_has_no_effect_of_either_kind():
    task, s, p = admitted(ENV, PATIENT, **ROUND)
    s.taken = 0
    step_by_hand(task, s, p, 4)
    assert (s.mood, s.side_effects) == pytest.approx((30, 0))


def test_the_chart_keeps_the_first_mood_and_two_changes():
    task, s, p = admitted(ENV, PATIENT, **ROUND)
    step_by_hand(task, s, p, 2)
    step_by_hand(task, s, p, 2, mood=-2)
    assert (s.baseline_mood, s.earlier_mood_change, s.mood_change) == pytest.approx((40, 10, 6))


@pytest.mark.parametrize(("mood", "action"), [(44.9, 3), (45, 2), (55, 2), (55.1, 1)])
def test_guideline(mood, action):
    task, s, p = admitted(ENV, {"mood": mood})
    assert task.guideline(s, p) == action


def test_outcomes_of_a_whole_course():
    config = configure(ENV, **ROUND, mood_noise_sd=0)
    patient = PATIENT | {"responsiveness": 0.35, "mood": 38}  # 42, 46, 50, 54, 58, 62, 66, 70
    row = {k: v[0] for k, v in rollout(always(2), config, 1, patient=patient).items()}
    closeness = 80 - (64 + 16 + 0 + 16 + 64 + 144 + 256 + 400) / 250
    assert row["return"] == pytest.approx(closeness + 3 * 5 + 2 * 2)
    assert (row["steps"], row["mood_change"], row["mean_mood"]) == pytest.approx((8, 32, 56))
    assert row["time_in_range"] == 3 / 8
    assert row["improved"] == row["dose_within_20_percent"] == 1
    assert row["poor"] == row["half_in_range"] == row["ended_in_range"] == 0


def test_the_cohort_has_the_declared_distributions():
    cohort = rollout(RANDOM, configure(ENV), 20_000)
    means = {"depression": 2 / 5, "anxiety": 2 / 5, "responsiveness": 3 / 5, "sensitivity": 1 / 3}
    for name, mean in means.items():
        assert cohort[f"first_{name}"].mean() == pytest.approx(mean, abs=0.006)
    optimum = cohort["first_optimal_dose_mg"]
    assert (optimum.mean(), optimum.std()) == pytest.approx((175, 39.6), abs=1)
    assert 50 <= optimum.min() < optimum.max() <= 300
    assert (cohort["first_mood"].min(), cohort["first_mood"].max()) == (30, 60)
    assert np.median(cohort["first_mood"]) == pytest.approx(60 - 40 * 0.4, abs=0.5)
