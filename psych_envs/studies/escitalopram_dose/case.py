"""The paper's Table 1: one patient, from a score of 14, whose dose is decreased at every visit."""

from typing import Any

import numpy as np
import pandas as pd

from psych_envs.engine.config import Config
from psych_envs.envs.escitalopram_dose.clinic import DECREASE
from psych_envs.evaluation.actors import always
from psych_envs.stats.agreement import Row
from psych_envs.stats.repeats import by_scatter
from psych_envs.studies.study import visits

TABLE_1 = pd.DataFrame(
    {
        "step": range(10),
        "depression": [14.00, 12.85, 12.08, 11.45, 10.19, 9.74, 9.29, 8.74, 8.07, 7.10],
        "side_effects": [0, 0, 0, 0, 0.04, 0, 0, 0, 0, 0],
        "action": DECREASE,
        "reward": [0.92, 0.61, 0.51, 0.98, 0.39, 0.36, 0.43, 0.54, 0.77, 10.74],
        "dose_mg": [6.7, 5, 5, 5, 5, 5, 5, 5, 5, 5],
    }
)
"""The score and side effects are those before the action; the reward and dose, those after it."""

LAST_SCORE = 7.10 - (10.74 - 10) / 0.8
"""The score after the last action. The table leaves it out, but its last reward gives it."""

ALWAYS_DECREASE = always(DECREASE, "always Decrease")
PATIENT = {"depression": 14.0}


def course(policy: Any, config: Config) -> pd.DataFrame:
    """The first held-out patient's course from a score of 14, laid out like `TABLE_1`.

    A last row holds the score and side effects after the last action.
    """
    table = visits(policy, config, 1, PATIENT)
    after = ["action", "reward", "dose_mg"]
    table[after] = table[after].shift(-1)
    return table[TABLE_1.columns]


def published_course() -> pd.DataFrame:
    """`TABLE_1`, with a last row for the score after the last action, as in `course`."""
    last = pd.DataFrame({"step": [10], "depression": [LAST_SCORE], "side_effects": [0.0]})
    return pd.concat([TABLE_1, last], ignore_index=True)


def _figures(policy: Any, config: Config, patients: int) -> pd.DataFrame:
    """One row for each patient. After remission the last score and dose are carried forward."""
    table = visits(policy, config, patients, PATIENT)
    wide = table.pivot(index="patient", columns="step", values=["depression", "dose_mg"])
    scores, doses = (
        wide[name].reindex(columns=range(11)).ffill(axis=1) for name in ("depression", "dose_mg")
    )
    each = table.groupby("patient")
    totals = {"return": each["reward"].sum(), "visits": each["step"].max()}
    totals |= {"side_effects": each["side_effects"].max(), "dose_1": doses[1], "dose_2": doses[2]}
    return scores.add_prefix("score_").assign(**totals)


def case_rows(config: Config, patients: int) -> tuple[list[Row], pd.DataFrame]:
    """Table 1 against many always-Decrease courses, and where 95% of their scores lie."""
    ours, random, constant = (
        _figures(policy, config, patients) for policy in (ALWAYS_DECREASE, "random", "constant")
    )

    def row(name: str, key: str, published: Any, digit: float, **details: Any) -> Row:
        baselines = {"random": random[key].mean(), "constant": constant[key].mean()}
        return by_scatter(
            f"Table 1: {name}", float(published), ours[key], digit, **baselines, **details
        )

    rows = [
        row(
            f"score at step {step}", f"score_{step}", TABLE_1["depression"][step], 0.01, fitted=True
        )
        for step in range(1, 10)
    ]
    rows[0]["note"] = (
        "Table 1's rows compare one published patient with always-Decrease courses from a score "
        "of 14; their intervals are over patients."
    )
    rows += [
        row("sum of rewards", "return", TABLE_1["reward"].sum(), 0.01, fitted=True),
        row("length of the course (visits)", "visits", len(TABLE_1), 1, fitted=True),
        row("worst side effects", "side_effects", TABLE_1["side_effects"].max(), 0.01),
        row("first dose (mg)", "dose_1", TABLE_1["dose_mg"][0], 0.1),
        row("second dose (mg)", "dose_2", TABLE_1["dose_mg"][1], 0.1),
    ]
    low, high = np.quantile(ours.filter(like="score_"), [0.025, 0.975], axis=0)
    return rows, pd.DataFrame({"step": range(len(low)), "low": low, "high": high})
