import gymnasium as gym
import numpy as np
import pytest
from by_hand import admitted, step_by_hand
from hypothesis import given
from hypothesis import strategies as st

import psych_envs
from psych_envs.evaluation.actors import always

ENV, VARIED = "Circadian-v0", "CircadianHeterogeneous-v0"
AVERAGE = {"sleep_need_hours": 7, "light_sensitivity": 1, "stress_reactivity": 1}
AVERAGE |= {"drug_response": 1, "sleep_quality": 0.5, "sleep_hours": 7, "mood": 0.5}
AVERAGE |= {"alignment": 0.5, "stress": 0.3}


def after(action, patient=None, noise=None, env=ENV, taken=1, **parameters):
    task, s, p = admitted(env, patient, **parameters)
    s.taken = taken
    assert not step_by_hand(task, s, p, action, **(noise or {}))
    return s


def state(s):
    return [s.sleep_quality, s.sleep_hours, s.mood, s.alignment, s.stress]


def test_starts_as_the_paper_does_and_lasts_thirty_days():
    env = gym.make(ENV)
    assert env.reset(seed=3)[0] == pytest.approx([0.5, 7, 0.5, 0.5, 0.3])
    ends = [env.step(np.zeros(4, np.float32))[2:4] for _ in range(30)]
    assert ends == [(False, False)] * 29 + [(False, True)]


def test_one_day_by_hand():
    s = after([-0.7, 0.5, 0.9, 0.8])
    quality = 0.465 + 0.0 + 0.05 - 0.03
    mood = 0.5 - 0.003 - 0.025 + 0.0 + 0.08 - 0.06
    assert state(s) == pytest.approx([quality, 6.65, mood, 0.52, 0.33])
    assert s.reward_mood == pytest.approx(0.384)
    assert (s.reward_alignment, s.reward_stress) == pytest.approx((0.52, -0.165))
    assert (s.reward_sleep_quality, s.reward_sleep_hours) == (0, 0)
    assert s.abrupt_shift_days == 1  # 21 minutes.


def test_mood_uses_yesterdays_alignment_and_stress():
    s = after([0, 1, 0, 1], {"alignment": 0.8})
    assert s.mood == pytest.approx(0.5 + 0.2 * 0.12 + 0.03 + 0.1 - 0.06)


@pytest.mark.parametrize(
    ("quality", "paid"), [(0.29, -1), (0.31, 0), (0.59, 0), (0.61, 1), (0.89, 1), (0.91, 0)]
)
def test_sleep_quality_reward(quality, paid):
    s = after([0, 0.25, 0, 0], {"sleep_quality": quality, "stress": 0})  # This light holds it.
    assert (s.sleep_quality, s.reward_sleep_quality) == pytest.approx((quality, paid))


@pytest.mark.parametrize(
    ("hours", "paid"), [(5.9, -0.5), (6, 0), (6.9, 0), (7, 0.5), (8, 0.5), (9, 0), (9.1, -0.5)]
)
def test_sleep_duration_reward(hours, paid):
    s = after([0, 0, 0, 0], {"sleep_hours": hours})
    assert (s.reward_sleep_hours, s.unsafe_sleep_days) == (paid, paid < 0)


def test_traits_and_noise_by_hand():
    traits = {"sleep_need_hours": 8, "light_sensitivity": 0.5, "stress_reactivity": 2}
    noise = {"sleep_quality": 1, "mood": -1, "stress": 1}
    s = after([0, 1, 1, 1], AVERAGE | traits | {"drug_response": 1.5}, noise, VARIED)
    mood = 0.5 + 0.2 * 0.05 - 0.0625 + 0.15 - 0.06 - 0.03
    assert state(s) == pytest.approx([0.55, 7, mood, 0.625, 0.3 + 2 * 0.08 - 0.15])


def test_the_single_patient_is_the_average_one_without_noise():
    action = [0.3, 0.6, 0.7, 0.2]
    single = after(action, noise={"sleep_quality": 2, "mood": 2, "stress": 2})
    assert state(single) == state(after(action, AVERAGE, env=VARIED))


def test_a_missed_dose_removes_benefit_but_not_harm():
    assert state(after([0, 1, 0, 1], taken=0)) == state(after([0, 1, 0, 0]))
    assert state(after([0, 1, 0, -1], taken=0)) == state(after([0, 1, 0, -1]))


@given(st.floats(-1, 1), st.floats(0, 0.5))
def test_max_sleep_shift_bounds_the_change_and_the_limit_says_when(shift, largest):
    task, s, p = admitted(ENV, max_sleep_shift=largest)
    before = s.copy()
    step_by_hand(task, s, p, [shift, 0, 0, 1])
    assert s.sleep_hours - 7 == pytest.approx(np.clip(shift / 2, -largest, largest), abs=1e-12)
    assert any(limit.broken(before, s, p) for limit in task.limits) == (abs(shift) > 2 * largest)


@pytest.mark.parametrize(("hours", "shift"), [(5, 0.2), (7.45, 0.1), (7.5, 0), (9, -0.2)])
def test_guideline_moves_sleep_gently(hours, shift):
    task, s, p = admitted(ENV, {"sleep_hours": hours})
    assert task.guideline(s, p) == pytest.approx((shift, 1, 0, 1))


def test_full_light_and_adherence_give_the_papers_picture_by_day_5():
    result = psych_envs.evaluate(always([0.0, 1, 0, 1]), ENV, 5, horizon=5)
    final = [result["outcomes"][f"final_{name}"]["mean"] for name in ("mood", "sleep_quality")]
    final += [result["outcomes"][f"final_{name}"]["mean"] for name in ("alignment", "stress")]
    assert final == [1, 1, 1, 0]
    assert result["identical_episodes"]


def test_heterogeneous_patients_vary_as_declared():
    columns = psych_envs.evaluate("guideline", ENV, 4000, population="heterogeneous").columns
    for name, mean, sd in [("sleep_need_hours", 7, 0.75), ("drug_response", 1, 0.25)]:
        drawn = columns[f"first_{name}"]
        assert (drawn.mean(), drawn.std()) == pytest.approx((mean, sd), rel=0.04)
