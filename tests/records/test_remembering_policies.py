"""A policy with memory meets each patient's visits in order, and is explained with them."""

import itertools

import numpy as np
import pytest
from clinic import MOOD, course, write

import psych_envs
from psych_envs import InputError, Recommender
from psych_envs.explain.local import lime_explanation
from psych_envs.explain.overall import permutation_importance
from psych_envs.explain.subject import Subject

SCORE, STEP = 5, 6  # In MoodStabilizer's observation; mood is divided by 100.
LOWER, KEEP, RAISE = 1, 2, 3
MOODS = {"a": [45, 48, 50, 52], "b": [55, 52], "c": [52], "d": [58, 40, 52]}
EXPECTED = {"a": [KEEP, LOWER, LOWER, LOWER], "b": [KEEP, RAISE], "c": [KEEP]}
EXPECTED["d"] = [KEEP, RAISE, RAISE]


def against(first, now):
    return KEEP + np.sign(np.round(first - now, 4)).astype(int)


class Recurrent:
    """Raises the dose if mood is under its first value. SB3's form, with the memory in `state`."""

    def predict(self, obs, state=None, episode_start=None, deterministic=True):
        first = obs[:, SCORE] if state is None else np.where(episode_start, obs[:, SCORE], state)
        return against(first, obs[:, SCORE]), first


class Resetting:
    def reset(self):
        self.first = None

    def __call__(self, obs):
        self.first = obs[SCORE] if self.first is None else self.first
        return int(against(self.first, obs[SCORE]))


def closure():
    first = 0.5

    def policy(obs):
        nonlocal first
        first = first if obs[STEP] else obs[SCORE]
        return int(against(first, obs[SCORE]))

    return policy


class Rating(Recurrent):
    def action_values(self, obs):  # What it thinks at a first visit.
        return np.eye(5)[np.full(len(obs), KEEP)]


def interleaved():
    each = [course(MOOD, *({"mood": m} for m in moods), patient=p) for p, moods in MOODS.items()]
    return [record for records in itertools.zip_longest(*each) for record in records if record]


@pytest.mark.parametrize("make", [Recurrent, Resetting, closure, Rating])
def test_interleaved_patients_are_met_in_order(make, tmp_path, monkeypatch):
    monkeypatch.setattr("psych_envs.explain.subject.AT_ONCE", 8)
    monkeypatch.setattr("psych_envs.records.recommender.BATCH", 3)
    recommender, records = Recommender(make(), MOOD), interleaved()
    for record in records:
        assert recommender.visit(record, mood=40, dose_mg=None).refusal
        assert recommender.visit(record).choice == EXPECTED[record["patient"]][record["step"]]
    answers = recommender.recommend(write(tmp_path / "f.csv", records[::-1]))
    assert {a.patient: a.choice for a in answers} == {p: e[-1] for p, e in EXPECTED.items()}
    assert all(option["value"] is None for a in answers for option in a.alternatives)


@pytest.mark.parametrize("make", [Recurrent, Resetting, Rating])
def test_reasons_are_for_the_decision_that_was_given(make):
    recommender = Recommender(make(), MOOD)
    answers = {record["patient"]: recommender.visit(record) for record in interleaved()}
    for patient, sign in (("a", 1), ("b", -1)):  # Both are at a mood of 52.
        (found,) = answers[patient].explanations
        slopes = {part["field"]: part["slope"] for part in found["contributions"]}
        assert found["action"] == answers[patient].action and np.sign(slopes["mood"]) == sign


def test_an_observation_without_its_history_is_not_explained():
    subject = Subject(Recurrent(), MOOD)
    for explain in (permutation_importance, lambda s: lime_explanation(s, s.visits[0])):
        with pytest.raises(InputError, match="with its history"):
            explain(subject)
    visits = np.float32([[0.5] * 5 + [mood, step / 8] for step, mood in enumerate([0.6, 0.4])])
    assert lime_explanation(subject.at(visits), visits[-1])["action"] == "Raise the dose one step"


def test_a_trained_run_is_asked_once_however_long_the_record(tiny_run, tmp_path, monkeypatch):
    policy, sizes = psych_envs.load_policy(tiny_run(MOOD, "ppo")), []
    predict = policy.predict
    monkeypatch.setattr(
        policy, "predict", lambda obs, **k: sizes.append(len(obs)) or predict(obs, **k)
    )
    answers = Recommender(predict).recommend(write(tmp_path / "f.csv", interleaved()))
    assert sizes == [4] and all(a.alternatives[0]["probability"] for a in answers)
