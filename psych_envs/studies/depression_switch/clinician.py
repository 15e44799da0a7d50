"""The depression paper's simulated clinician and engineered features (its sections 2.1 and 2.2).

The paper says what the clinician's chances depend on but gives no numbers; these are assumed.
"""

import math
from collections import defaultdict

import numpy as np
import pandas as pd

from psych_envs.core.fields import Array
from psych_envs.engine.batch import Engine
from psych_envs.envs.depression_switch.clinic import NO_CHANGE
from psych_envs.envs.depression_switch.parameters import DRUGS, SYMPTOMS
from psych_envs.envs.depression_switch.state import MAX_DOSE

DECISIONS = ("no change", "start", "switch", "raise dose", "lower dose")
KEEP, START, SWITCH, RAISE, LOWER = range(len(DECISIONS))

START_CHANCE = 0.2
GREATEST_CHANGE_CHANCE = 0.04
"""Both are daily probabilities."""

DOSE_STEP = 0.5
WINDOWS_DAYS, LAGS_DAYS = (7, 30), (1, 3, 7)


def daily_chance(chart: Array) -> Array:
    """The chance of a change: higher when ill, long on the drug and no longer improving."""
    severity = np.interp(chart["score_mean_7"], (0.2, 0.5), (0, 1))
    exposure = np.interp(chart["days_on_drug"], (14, 42), (0, 1))
    trend = np.where(chart["score_mean_7"] < chart["score_mean_30"] - 0.01, 0.25, 1.0)
    change = GREATEST_CHANGE_CHANCE * severity * exposure * trend
    return np.where(chart["drug"] == 0, START_CHANCE, change)


def decide(chart: Array, dose: Array, days_per_step: int, luck: Array) -> tuple[Array, Array]:
    """Each patient's decision, and the environment's action for it, from three uniform draws.

    Half of the changes are to the dose, if it has room: down for those who are worse than at
    first, and up for the rest. The others are to any other drug.
    """
    changes = luck[:, 0] < 1 - (1 - daily_chance(chart)) ** days_per_step
    worse = chart["score_mean_7"] > chart["baseline_score"]
    has_room = np.where(worse, dose - DOSE_STEP >= DOSE_STEP, dose + DOSE_STEP <= MAX_DOSE)
    untreated, adjusts = chart["drug"] == 0, (luck[:, 1] < 0.5) & has_room
    decision = np.select(
        [~changes, untreated, ~adjusts, worse], [KEEP, START, SWITCH, LOWER], RAISE
    )
    onward = np.floor(luck[:, 2] * np.where(untreated, len(DRUGS), len(DRUGS) - 1))
    drug = ((chart["drug"] + onward) % len(DRUGS) + 1).astype(np.int64)
    return decision, np.where((decision == START) | (decision == SWITCH), drug, NO_CHANGE)


def engineered(values: Array, days_per_step: int) -> dict[str, Array]:
    """Trailing means and lags of a (visits, patients) array. A lag before the first visit is NaN.

    A window holds the visits that fall in it; a lag is the latest visit at least that long ago.
    """
    table = pd.DataFrame(values)
    means = {
        f"mean_{days}": table.rolling(math.ceil(days / days_per_step), min_periods=1).mean()
        for days in WINDOWS_DAYS
    }
    lags = {f"lag_{days}": table.shift(math.ceil(days / days_per_step)) for days in LAGS_DAYS}
    return {name: feature.to_numpy() for name, feature in (means | lags).items()}


def _follow(engine: Engine) -> dict[str, Array]:
    """What was known at each visit and what was decided, as (visits, patients) arrays."""
    layout, days_per_step = engine.config.task.layout, engine.config.parameters.days_per_step
    visits: dict[str, list[Array]] = defaultdict(list)
    while engine.ongoing.any():
        chart, dose = engine.charts, engine.state["dose"].copy()
        decision, actions = decide(chart, dose, days_per_step, engine.policy_uniforms(3))
        row = layout.table(chart, ("step", "symptom", "score", "adherence", "drug", "days_on_drug"))
        row |= {"dose": dose, "decision": decision, "present": engine.ongoing}
        steps = np.select([decision == RAISE, decision == LOWER], [1, -1])
        engine.set_treatment("dose", dose + DOSE_STEP * steps)
        engine.step(actions)
        row |= {f"next_{name}": engine.state[name].copy() for name in ("drug", "dose")}
        for name, values in row.items():
            visits[name].append(values)
    return {name: np.array(values) for name, values in visits.items()}


def records(engine: Engine) -> pd.DataFrame:
    """The whole course of patients just reset. The last three columns are the day's decision."""
    days_per_step = engine.config.parameters.days_per_step
    seen = _follow(engine)
    present, step = seen.pop("present"), seen.pop("step")
    decided = {name: seen.pop(name) for name in ("decision", "next_drug", "next_dose")}
    columns = {
        "patient": np.broadcast_to(np.arange(engine.size), step.shape),
        "day": step.astype(np.int64) * days_per_step,
        **seen,
    }
    for name in (*(f"symptom_{symptom}" for symptom in SYMPTOMS), "score"):
        features = engineered(seen[name], days_per_step)
        columns |= {f"{name}_{kind}": values for kind, values in features.items()}
    columns["dose_taken"] = seen["dose"] * seen["adherence"]
    columns["root_days_on_drug"] = np.sqrt(seen["days_on_drug"])

    flat = {name: values.T[present.T] for name, values in (columns | decided).items()}
    drugs = engine.config.task.layout.fields["drug"].choices
    for name, words in (("drug", drugs), ("next_drug", drugs), ("decision", DECISIONS)):
        flat[name] = np.array(words, object)[flat[name].astype(np.int64)]
    return pd.DataFrame(flat).round(6)  # Further digits would only double the size of a CSV file.
