import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from psych_envs.catalog import configure
from psych_envs.studies import cohorts
from psych_envs.studies.depression_switch.clinician import (
    DECISIONS,
    daily_chance,
    decide,
    engineered,
)

ENV = "DepressionSwitch-v0"


def cohort(patients, **keywords):
    chunks = cohorts.cohort_tables(configure(ENV, **keywords), patients, 0)
    return pd.concat(chunks, ignore_index=True)


def chart(**changes):
    stuck = {"drug": 1, "days_on_drug": 60, "score_mean_7": 0.5, "score_mean_30": 0.5}
    return {k: np.array([v], float) for k, v in (stuck | {"baseline_score": 0.6} | changes).items()}


def test_features_by_hand():
    features = engineered(np.arange(40.0)[:, None], 1)
    assert {name: values[35, 0] for name, values in features.items()} == {
        "mean_7": 32,
        "mean_30": 20.5,
        "lag_1": 34,
        "lag_3": 32,
        "lag_7": 28,
    }
    assert features["mean_30"][2, 0] == 1
    assert np.isnan(features["lag_3"][2, 0])


@given(st.integers(0, 38), st.sampled_from([1, 7, 30]))
def test_features_use_no_future_day_and_no_other_patient(today, days_per_step):
    values = np.random.default_rng(0).random((40, 2))
    altered = values.copy()
    altered[today + 1 :], altered[:, 1] = 9, 9
    before, after = engineered(values, days_per_step), engineered(altered, days_per_step)
    for name in before:
        np.testing.assert_array_equal(before[name][: today + 1, 0], after[name][: today + 1, 0])
    assert before["mean_7"][-1, 0] != after["mean_7"][-1, 0]


def test_a_record_cut_short_is_the_start_of_the_full_one():
    early = cohort(30).query("day < 60").reset_index(drop=True)
    pd.testing.assert_frame_equal(cohort(30, horizon=60), early)


def test_chunks_and_cohort_size_do_not_change_a_patient(monkeypatch):
    whole = cohort(12)
    monkeypatch.setattr(cohorts, "CHUNK_ROWS", 3 * 180)
    pd.testing.assert_frame_equal(cohort(10), whole[: 10 * 180])


@pytest.mark.parametrize(
    ("changes", "chance"),
    [
        ({}, 0.04),
        ({"drug": 0}, 0.2),
        ({"days_on_drug": 14}, 0),
        ({"days_on_drug": 28}, 0.02),
        ({"score_mean_7": 0.35, "score_mean_30": 0.35}, 0.02),
        ({"score_mean_30": 0.6}, 0.01),
    ],
)
def test_the_chance_of_a_change(changes, chance):
    assert daily_chance(chart(**changes))[0] == pytest.approx(chance)


@pytest.mark.parametrize(
    ("changes", "dose", "luck", "decision", "action"),
    [
        ({}, 1, (0.05, 0, 0), "no change", 0),
        ({}, 1, (0.03, 0.4, 0), "raise dose", 0),
        ({"baseline_score": 0.4}, 1, (0, 0, 0), "lower dose", 0),
        ({"baseline_score": 0.4}, 0.5, (0, 0, 0), "switch", 2),
        ({}, 2, (0, 0, 0.99), "switch", 5),
        ({"drug": 5}, 1, (0, 0.6, 0.99), "switch", 4),
        ({"drug": 0}, 0, (0.1, 0, 0.99), "start", 5),
    ],
)
def test_decisions(changes, dose, luck, decision, action):
    decided, actions = decide(chart(**changes), np.array([dose]), 1, np.array([luck]))
    assert (DECISIONS[decided[0]], actions[0]) == (decision, action)


def test_the_record_follows_its_decisions_and_is_split_by_patient():
    table = cohort(200)
    assert set(table["decision"]) == set(DECISIONS)
    assert table.groupby("split")["patient"].nunique().to_dict() == {"test": 40, "train": 160}
    following = table.groupby("patient")[["drug", "dose"]].shift(-1).dropna()
    today = table.loc[following.index]
    assert (following["drug"] == today["next_drug"]).all()
    assert (following["dose"] == today["next_dose"]).all()
    assert (today.eval("drug != next_drug") == today["decision"].isin(["start", "switch"])).all()
    raised = table[table["decision"] == "raise dose"]
    assert (raised["next_dose"] == raised["dose"] + 0.5).all()


def test_those_who_drop_out_have_no_later_rows():
    days = cohort(40, dropout_rate=0.02, measurement_noise=0.05).groupby("patient")["day"]
    assert (days.max() + 1 == days.size()).all()
    assert days.size().median() < 90


def test_the_command_writes_the_cohort_and_refuses_a_task_without_one(cli, tmp_path):
    options = ("--policy", "clinician", "--episodes", 5, "--out")
    assert cli("dataset", ENV, *options, tmp_path / "cohort.csv").status == 0
    stored = pd.read_csv(tmp_path / "cohort.csv")
    assert stored["score_mean_30"].to_numpy() == pytest.approx(cohort(5)["score_mean_30"])
    refused = cli("dataset", "MoodStabilizer-v0", *options, tmp_path / "other.csv")
    assert (refused.status, "no simulated clinician" in refused.err) == (2, True)
    assert not list(tmp_path.glob("*other*"))
