"""The recommender against the environments' own episodes, and its safety rules."""

import datetime
import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import psych_envs
from psych_envs import InputError, Recommender
from psych_envs.catalog import ENVIRONMENTS, configure
from psych_envs.core.text import DISCLAIMER
from psych_envs.evaluation.actors import GUIDELINE, RANDOM
from psych_envs.evaluation.policies import actor_for
from psych_envs.evaluation.rollout import batches, play
from psych_envs.records.examples import records_csv, simulated_records

ESCITALOPRAM = {"age_years": 40, "bmi": 24, "depression": 22, "side_effects": 1, "dose_mg": 10}
ESCITALOPRAM |= {"days_on_drug": 0, "switched": False}
PKPD = {"age_years": 40, "genotype": "unknown", "hamd": 24, "side_effects": 0, "dose_mg": 0}
PKPD |= {"second_line": False}
LITHIUM = {"age_years": 40, "weight_kg": 80, "creatinine_clearance_ml_min": 100, "mood": "well"}
LITHIUM |= {"interacting_drug": "none", "side_effects": 0, "toxic_signs": "no", "dose_mg": 900}
LITHIUM |= {"dropped_out": "no"}


class Restless:
    """Depends on every field, and takes every action somewhere."""

    def __init__(self, config):
        self.continuous, self.size = config.task.continuous, len(config.task.actions)

    def predict(self, obs):
        mixed = (obs.astype(float) * np.arange(1, obs.shape[1] + 1)).sum(axis=1) * 1000
        if self.continuous:
            return np.sin(mixed[:, None] * np.arange(1, self.size + 1))
        return mixed.astype(int) % self.size


@functools.cache
def _always(env_id, action, observation):
    return Recommender(lambda obs: action, env_id, observation=observation)


def always(env_id, action, observation="history"):
    recommender = _always(env_id, action, observation)
    recommender.forget()
    return recommender


def seen(recommender, answer):
    subject = recommender.subject
    return dict(zip(subject.names, subject.clinical(answer.observation), strict=True))


def episodes(config, actor, patients):
    """Each patient's (observation, action) pairs, patient after patient."""
    _, engine, obs = next(batches(config, patients, 0))
    steps = list(play(engine, obs, actor))
    return [(s.obs[i], s.actions[i]) for i in range(patients) for s in steps if s.active[i]]


@pytest.mark.parametrize("observation", ["paper", "history"])
@pytest.mark.parametrize("env_id", ENVIRONMENTS)
def test_replayed_episodes_give_the_same_observations_and_actions(env_id, observation):
    config = configure(env_id, observation=observation)
    policy = Restless(config)
    recommender, actor = (
        Recommender(policy, env_id, observation=observation),
        actor_for(policy, config),
    )
    # Only naming the drug that a patient is on already leaves no trace in the record.
    named = "last_action" in config.task.paper
    records = simulated_records(config, actor, 2, with_actions=named)
    asked = 0
    for record, (obs, action) in zip(records, episodes(config, actor, 2), strict=True):
        answer = recommender.visit(record)
        np.testing.assert_array_equal(answer.observation, obs, answer.refusal or "")
        assert answer.policy_choice == (None if answer.refusal else action.tolist())
        assert answer.refusal or (answer.choice == answer.policy_choice) == (not answer.limit)
        asked += not answer.refusal
    assert asked >= 4


@pytest.mark.parametrize("env_id", ENVIRONMENTS)
def test_a_shuffled_file_gives_each_patients_last_observation(env_id, tmp_path, monkeypatch):
    monkeypatch.setattr("psych_envs.records.recommender.BATCH", 7)
    config = configure(env_id, observation="history")
    records = simulated_records(config, GUIDELINE, 20)
    last = {
        r["patient"]: obs
        for r, (obs, _) in zip(records, episodes(config, GUIDELINE, 20), strict=True)
    }
    np.random.default_rng(0).shuffle(records)
    (tmp_path / "f.csv").write_text(records_csv(records))
    answers = Recommender(Restless(config), env_id, observation="history").recommend(
        tmp_path / "f.csv"
    )
    assert len(answers) == 20
    for answer in answers:
        np.testing.assert_array_equal(answer.observation, last[answer.patient])


def test_a_task_that_declares_nothing_needs_only_the_action():
    config = configure("toy_task:Fever-v0", observation="history")
    recommender = Recommender(Restless(config), "toy_task:Fever-v0", observation="history")
    records = simulated_records(config, RANDOM, 2)
    for record, (obs, _) in zip(records, episodes(config, RANDOM, 2), strict=True):
        np.testing.assert_array_equal(recommender.visit(record).observation, obs)


@given(
    age=st.floats(18, 80) | st.just(65),
    dose=st.floats(5, 200) | st.sampled_from([10, 20 / 3, 40 / 3, 20]),
    action=st.sampled_from([2, 3]),
)
def test_escitalopram_never_passes_the_label(age, dose, action):
    recommender, label = always("EscitalopramDose-v0", action), 10 if age >= 65 else 20
    record = ESCITALOPRAM | {"age_years": age, "dose_mg": dose}
    for step in range(4):
        answer = recommender.visit(record, step=step)
        reachable = max(record["dose_mg"] * 2 / 3, 5)  # By Decrease.
        if reachable > label + 1e-6:
            assert answer.action is None
            assert answer.urgent if dose > 40 else "10 mg from age 65" in answer.refusal
            return
        assert answer.treatment["dose_mg"] <= label + 1e-6
        assert (answer.limit is None) == (answer.choice == action)
        record |= answer.treatment | {"days_on_drug": None}


@given(age=st.floats(18, 90), dose=st.floats(2.5, 20) | st.just(0), action=st.integers(0, 6))
def test_the_calibrated_escitalopram_never_passes_the_label(age, dose, action):
    answer = always("EscitalopramPKPD-v0", action).visit(PKPD, step=0, age_years=age, dose_mg=dose)
    assert answer.treatment["dose_mg"] <= (10 if age >= 65 else 20)


@given(dose=st.floats(50, 300))
def test_the_mood_stabilizer_stays_within_its_limits(dose):
    traits = dict.fromkeys(["depression", "anxiety", "responsiveness", "sensitivity"], 0.5)
    recommender = always("MoodStabilizer-v0", 4)
    answer = recommender.visit(traits, step=0, age_years=40, mood=40, side_effects=0, dose_mg=dose)
    room = 50 if dose <= 250 else 25 if dose <= 275 else 0
    assert answer.treatment["dose_mg"] == pytest.approx(dose + room)


@pytest.mark.parametrize(("level", "rise"), [(0.5, 300), (1.0, 0), (1.2, -150)])
def test_lithium_is_not_raised_at_a_high_level_until_the_next(level, rise):
    recommender = always("LithiumTDM-v0", 9)
    for record in ({"step": 0, "level_mmol_l": level}, {"step": 1, "level_mmol_l": None}):
        answer = recommender.visit(LITHIUM | record)
        assert answer.treatment["dose_mg"] == 900 + rise
        assert ("a limit applied" in str(answer)) == (rise < 300)


def test_the_fallback_is_the_allowed_action_with_the_highest_value():
    class Valued:
        def action_values(self, obs):
            return np.tile([2.0, 1.0, 4.0, 3.0], (len(obs), 1))

        def predict(self, obs):
            return np.full(len(obs), 2)

    recommender = Recommender(Valued(), "EscitalopramDose-v0")
    young = recommender.visit(ESCITALOPRAM, patient="a", step=0, dose_mg=15, days_on_drug=30)
    old = recommender.visit(ESCITALOPRAM, patient="b", step=0, age_years=70)
    assert (young.action, old.action) == ("Switch", "Decrease")  # A switch starts at 20 mg.
    assert [(x["action"], x["value"], x["limit"] is None) for x in old.alternatives] == [
        ("Increase", 4, False),
        ("Switch", 3, False),
        ("Decrease", 2, True),
        ("Maintain", 1, True),
    ]
    assert str(old).count(DISCLAIMER) == 1


def test_a_continuous_action_moves_only_as_far_as_a_limit_needs():
    recommender = Recommender(lambda obs: [1, -0.5, 0.3, -1], "Circadian-v0", max_sleep_shift=0.25)
    day = {"sleep_quality": 0.5, "sleep_hours": 7, "mood": 0.5, "alignment": 0.5, "stress": 0.3}
    answer = recommender.visit(day, date="2026-03-01")
    assert answer.choice == pytest.approx([0.5, -0.5, 0.3, 0], abs=1e-6)  # A full shift is 0.5 h.
    assert answer.choice[0] <= 0.5 and answer.choice[3] >= 0 and "max_sleep_shift" in answer.limit
    assert "action_sleep_shift is missing" in recommender.visit(day, date="2026-03-02").refusal


def test_a_dose_that_no_action_gives_is_taken_as_stated():
    recommender = always("LithiumTDM-v0", 2)
    assert "level_mmol_l is missing" in recommender.visit(LITHIUM, step=0).refusal
    recommender.visit(LITHIUM, step=0, level_mmol_l=0.6)
    fields = seen(recommender, recommender.visit(LITHIUM, step=1, dose_mg=1000, level_mmol_l=0.7))
    stated = [fields[name] for name in ("dose_mg", "dose_change_mg", "dose_at_level_mg")]
    assert stated == pytest.approx([1000, 100, 1000])

    recommender = always("EscitalopramPKPD-v0", 2)
    recommender.visit(PKPD, step=0, dose_mg=10)
    recommender.visit(PKPD, step=1, dose_mg=10)
    fields = seen(recommender, recommender.visit(PKPD, step=2, dose_mg=11))
    assert (fields["dose_mg"], fields["weeks_on_dose"]) == pytest.approx((11, 1))


def test_records_that_no_action_explains_get_no_recommendation():
    recommender = always("EscitalopramPKPD-v0", 2)
    assert "cannot start with level_ng_ml" in recommender.visit(PKPD, step=0, level_ng_ml=9).refusal
    recommender.visit(PKPD, step=0)
    answer = recommender.visit(PKPD, step=1, dose_mg=10, level_ng_ml=20)
    assert "no single action gives dose_mg from 0 to 10" in answer.refusal
    assert "does not give" in recommender.visit(PKPD, step=1, action="20 mg a day").refusal


def test_an_action_is_asked_for_where_the_record_cannot_tell():
    recommender = Recommender(lambda obs: 0, "toy_task:Fever-v0", observation="history")
    first, second = simulated_records(recommender.subject.config, RANDOM, 1, visits=2)
    recommender.visit(first)
    assert "say which in a column 'action'" in recommender.visit(second, action=None).refusal
    assert recommender.visit(second).action


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"date": "2026-02-12"}, "no record for 2026-01-15, 2026-01-29; "),
        ({"date": "2026-12-31"}, "2026-01-15 to 2026-12-17 (25 missing)"),
        ({"date": "2026-01-08"}, "7 days after 2026-01-01; the policy needs one record every 14"),
        ({"date": "2026-01-01"}, "two records for 2026-01-01"),
        ({"date": "2025-12-18"}, "2025-12-18 is before 2026-01-01"),
        ({"step": 3}, "no record for step 1, 2;"),
        ({"depression": None}, "depression is missing"),
        ({"depression": float("nan")}, "depression is missing"),
        ({"depression": 60}, "depression is 60, outside the valid range of 0 to 35"),
        ({"age_years": 95}, "age_years is 95, outside the valid range of 18 to 80"),
    ],
)
def test_a_faulty_visit_is_named_and_can_be_entered_again(change, words):
    recommender = always("EscitalopramDose-v0", 1)
    recommender.visit(ESCITALOPRAM, date=datetime.date(2026, 1, 1))
    second = ESCITALOPRAM | {"date": "2026-01-17", "days_on_drug": None, "depression": 18}
    refused = recommender.visit(second | change)
    assert refused.action is None and words in refused.refusal
    fields = seen(recommender, recommender.visit(second))
    assert (fields["step"], fields["days_on_drug"]) == pytest.approx((1, 14))
    assert fields["depression_change"] == pytest.approx(-4)


def test_visits_past_the_horizon_get_no_recommendation():
    recommender = always("EscitalopramDose-v0", 1, "paper")
    answers = [recommender.visit(ESCITALOPRAM, step=step) for step in range(11)]
    assert answers[9].action == "Maintain" and "first 10 visits" in answers[10].refusal


def test_a_policy_trained_with_masks_is_told_what_is_missing():
    recommender = Recommender(lambda obs: 1, "EscitalopramDose-v0", observe_mask=True)
    recommender.visit(ESCITALOPRAM, step=0)
    answer = recommender.visit(ESCITALOPRAM, step=1, depression=None)
    fields = seen(recommender, answer)
    assert fields["depression"] == pytest.approx(22)
    assert (fields["depression_missing"], fields["side_effects_missing"]) == (1, 0)
    assert answer.notes == ["depression is missing; its last value stands in"]


def test_naming_the_current_drug_is_no_change():
    recommender = always("DepressionSwitch-v0", 1)
    record = {name: 0.5 for name in recommender.columns if name.startswith("symptom")}
    record |= {"adherence": 0.9, "days_on_drug": 40, "dose": 1, "step": 0}
    assert recommender.visit(record, patient="a", drug="SERTRALINE").action == "No change"
    assert recommender.visit(record, patient="b", drug="bupropion").action == "Switch to sertraline"


def test_a_run_refuses_what_it_never_met_but_not_its_own_patients(tiny_run, tmp_path):
    policy = psych_envs.load_policy(tiny_run("EscitalopramDose-v0", "q", steps=200_000))
    recommender = Recommender(policy)
    answer = recommender.visit(ESCITALOPRAM, step=0, days_on_drug=300)
    assert "days_on_drug is 300, outside the trained range of 0 to 1" in answer.refusal
    records = simulated_records(recommender.subject.config, GUIDELINE, 300, visits=3)
    (tmp_path / "f.csv").write_text(records_csv(records))
    assert all(answer.action for answer in recommender.recommend(tmp_path / "f.csv"))
    with pytest.raises(InputError, match="was trained on EscitalopramDose-v0"):
        Recommender(policy, "MoodStabilizer-v0")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"step": 0, "dose": 10}, "did you mean 'dose_mg'"),
        ({"step": 0, "bmi": "high"}, "bmi: 'high' is not a number"),
        ({"step": 0, "bmi": float("inf")}, "not a number"),
        ({"date": "01/02/2026"}, "ambiguous"),
        ({}, "needs a date"),
    ],
)
def test_unreadable_values_raise(change, words):
    with pytest.raises(InputError, match=words):
        always("EscitalopramDose-v0", 1).visit(ESCITALOPRAM | change)


def test_no_advice_where_the_simulation_or_the_policy_has_nothing_to_say():
    remitted = always("EscitalopramDose-v0", 2).visit(ESCITALOPRAM, step=0, depression=4)
    assert remitted.action is None and "ends at remission" in remitted.refusal
    lithium = always("LithiumTDM-v0", 0)
    lithium.visit(LITHIUM, step=0, level_mmol_l=0.7)
    stopped = lithium.visit(LITHIUM, step=1, dropped_out="yes")
    assert stopped.action is None and "stopped for good" in stopped.refusal

    class Untrained:
        def predict(self, obs):
            return np.full(len(obs), 3)

        def action_values(self, obs):
            return np.zeros((len(obs), 4))

    blank = Recommender(Untrained(), "EscitalopramDose-v0").visit(ESCITALOPRAM, step=0)
    assert blank.action == "Maintain" and "guideline rule" in blank.limit
