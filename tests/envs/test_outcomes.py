"""Outcomes worked out again from each patient's visits. Some courses are cut short on purpose."""

import numpy as np
import pandas as pd

from psych_envs.catalog import configure
from psych_envs.evaluation.actors import GUIDELINE, RANDOM
from psych_envs.evaluation.rollout import rollout, trajectories


def courses(env_id, actor=RANDOM, **settings):
    """The outcomes, each patient's first and last visit, and all visits after the first."""
    config = configure(env_id, **settings)
    visits = pd.DataFrame(trajectories(actor, config, 600))
    first, last = visits.groupby("patient").first(), visits.groupby("patient").last()
    return rollout(actor, config, 600), first, last, visits[visits.step > 0]


def assert_outcomes(found, **expected):
    for name, values in expected.items():
        assert values.nunique() > 1, name
        np.testing.assert_allclose(found[name], values.astype(float), atol=1e-9, err_msg=name)


def test_lithium_s_means_are_over_the_weeks_that_were_followed():
    found, _, last, later = courses("LithiumTDM-v0", dropout_rate=0.03)
    weeks, mood = later.groupby("patient"), later.mood.groupby(later.patient)
    assert weeks.size().nunique() > 10
    levels = later.level_sum - weeks.level_sum.shift(fill_value=0)
    assert_outcomes(
        found,
        time_well=mood.agg(lambda moods: (moods == 0).mean()),
        depression=mood.agg(lambda moods: (moods == 1).any()),
        mania=mood.agg(lambda moods: (moods == 2).any()),
        recurrence=mood.max() > 0,
        mean_level=levels.groupby(later.patient).mean(),
        time_in_range=levels.between(0.4, 1.0).groupby(later.patient).mean(),
        levels_taken=weeks.level_ordered.sum(),
        toxicity=weeks.toxic_signs.max(),
        dropout=last.dropped_out,
    )


def test_a_patient_who_left_escitalopram_care_counts_as_neither_responder_nor_remitter():
    found, first, last, later = courses("EscitalopramPKPD-v0")
    weeks, stayed = later.groupby("patient"), last.dropped_out == 0
    assert (~stayed & (last.hamd <= 7)).any()
    assert_outcomes(
        found,
        hamd_change=last.hamd - first.hamd,
        response=stayed & (last.hamd <= first.hamd / 2),
        remission=stayed & (last.hamd <= 7),
        relapse=weeks.in_relapse.max(),
        dropout=~stayed,
        switched=weeks.second_line.max(),
        levels=weeks.level_ordered.sum(),
        severe_side_effects=weeks.true_side_effects.max() > 0.5,
    )


def test_depression_s_burden_is_the_mean_of_the_daily_scores():
    found, first, last, later = courses(
        "DepressionSwitch-v0", GUIDELINE, days_per_step=1, dropout_rate=0.01
    )
    days = later.groupby("patient")
    assert_outcomes(
        found,
        symptom_change=last.score - first.score,
        symptom_burden=days.score.mean(),
        response=last.score <= first.score / 2,
        remission=27 * last.score < 5,
        switches=days.switched.sum(),
        worsened=last.score > first.score,
    )


def test_only_those_who_remit_have_a_time_to_remission():
    found, _, last, later = courses("EscitalopramDose-v0")
    visits = later.groupby("patient")
    remitted = last.depression < configure("EscitalopramDose-v0").parameters.remission_below
    assert_outcomes(
        found,
        remission=remitted,
        visits_to_remission=visits.size().where(remitted),
        mean_side_effects=visits.side_effects.mean(),
    )
