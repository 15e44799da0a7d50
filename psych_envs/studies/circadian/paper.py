"""The circadian paper's results: its PPO's training, five trials, and the ±20% weights.

Our copy lacks the tables, so the published figures are those of its prose.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from psych_envs.engine.config import Config
from psych_envs.envs.circadian.dynamics import CALM_BELOW, STABLE_FROM
from psych_envs.envs.circadian.state import MAX_HOURS
from psych_envs.stats.agreement import Row
from psych_envs.stats.intervals import seed_interval
from psych_envs.stats.repeats import by_band, claim
from psych_envs.studies.study import Findings, Study, Trained, visits

TRIALS, SETTLED_DAY = 5, 5
WELLNESS = ["sleep_quality", "mood", "alignment"]
STRONG = 0.5
"""The size of correlation that we take the paper's "strong" to mean."""

HIGH, CALM = (STABLE_FROM, 1.0), (0.0, CALM_BELOW)
_STRONGLY = f'The paper says "strong", taken as beyond {STRONG}.'
# By the key of `_figures`: the name, the published figure, what agrees, and a note.
PUBLISHED: dict[str, tuple[str, float, tuple[float, float], str]] = {
    "mood_day": ("Day on which mood reaches 0.95", 4, (3, 5), "The paper says 3 to 5."),
    "sleep_quality_day": ("Day on which sleep quality does", 5, (2, 5), "The paper says by day 5."),
    "least_mood": ("Lowest mood from day 5", 1, HIGH, '"About 1", taken as 0.95 or more.'),
    "least_sleep_quality": ("Lowest sleep quality from day 5", 1, HIGH, "As for mood."),
    "least_alignment": ("Lowest alignment from day 5", 1, HIGH, "As for mood."),
    "most_stress": ("Highest stress from day 5", 0, CALM, '"Essentially zero": under 0.05.'),
    "final_mood": ("Final mood", 0.95, HIGH, "The paper says over 0.95."),
    "final_sleep_quality": ("Final sleep quality", 0.95, HIGH, "The paper says over 0.95."),
    "final_sleep_hours": (
        "Final sleep duration (hours)",
        9.5,
        (9, 10),
        "The paper says 9 to 10. Its reward penalises that and its mood equation is best at 7, so "
        "such an end state is no optimum: see the scripted policy under the baselines.",
    ),
    "days": ("Episode length (days)", 30, (30, 30), "Fixed by the environment."),
    "wellness_r": ("Least correlation among quality, mood, alignment", 1, (STRONG, 1), _STRONGLY),
    "stress_r": ("Weakest correlation of stress with those", -1, (-1, -STRONG), _STRONGLY),
    "hours_r": (
        "Least correlation of sleep duration with those",
        1,
        (STRONG, 1),
        f"{_STRONGLY} It needs sleep to lengthen as the others rise, which nothing rewards.",
    ),
}


def toward_ten_hours(obs: Any) -> Any:
    """Full light and adherence, with sleep lengthened 12 minutes a day: the paper's end state."""
    return np.array([0.4 * (obs[1] < MAX_HOURS), 1.0, 0.0, 1.0])


def _figures(days: pd.DataFrame) -> pd.Series:
    """What the paper reports of one trial."""
    late, last = days[days["step"] >= SETTLED_DAY], days.iloc[-1]
    r = days[[*WELLNESS, "sleep_hours", "stress"]].corr()[WELLNESS]
    figures = {f"least_{name}": late[name].min() for name in WELLNESS}
    for name in WELLNESS:  # A trial that never gets there must not drop out of the mean.
        reached = days["step"][days[name] >= STABLE_FROM]
        figures[f"{name}_day"] = min(reached, default=last["step"] + 1)
    figures |= {f"final_{name}": last[name] for name in (*WELLNESS, "sleep_hours", "stress")}
    figures |= {"most_stress": late["stress"].max(), "days": last["step"]}
    figures |= {"return": days["reward"].sum(), "adherence": days["adherence"][1:].mean()}
    figures |= {"wellness_r": r.loc[WELLNESS].min(axis=None), "hours_r": r.loc["sleep_hours"].min()}
    settled = late[["mood", "alignment"]].min(axis=None) >= STABLE_FROM
    figures["stable"] = settled and figures["most_stress"] < CALM_BELOW
    return pd.Series(figures | {"stress_r": r.loc["stress"].max()}, dtype=float)


def _mean_figures(policy: Any, config: Config, trials: int = TRIALS) -> pd.Series:
    each = visits(policy, config, trials).groupby("patient")
    return pd.DataFrame([_figures(days) for _, days in each]).mean()


def _by_seed(agents: Sequence[Trained], config: Config) -> pd.DataFrame:
    return pd.DataFrame([_mean_figures(agent.policy, config) for agent in agents])


def _training_rows(agents: Sequence[Trained]) -> list[Row]:
    def rises(values: pd.Series) -> bool:
        values = values.dropna()
        tenth = max(len(values) // 10, 1)
        return bool(values.iloc[-tenth:].mean() > values.iloc[:tenth].mean())

    # SB3 logs the entropy's negative.
    trends = {
        "returns rise": [rises(a.episodes["return"]) for a in agents],
        "the critic's loss falls": [rises(-a.progress["train/value_loss"]) for a in agents],
        "entropy falls": [rises(a.progress["train/entropy_loss"]) for a in agents],
    }
    note = "The last tenth of training against the first."
    return [claim(f"{name} over training", holds, note) for name, holds in trends.items()]


def reproduce(study: Study) -> Findings:
    """Compare every number that the paper reports, and gather the data of figures 1 to 3."""
    config = study.config
    trials = pd.concat(visits(a.policy, config, TRIALS).assign(seed=a.seed) for a in study.agents)
    kept = ["trial", "step", "reward", "adherence", *config.task.paper, "seed"]
    trials = trials.rename(columns={"patient": "trial"})[kept]
    ours = _by_seed(study.agents, config)
    baselines = {
        name: _mean_figures(name, config, study.protocol.patients)
        for name in ("random", "constant")
    }

    def unlearned(key: str) -> dict[str, Any]:
        return {name: figures[key] for name, figures in baselines.items()}

    rows = [
        by_band(name, value, ours[key], band, note=note, **unlearned(key))
        for key, (name, value, band, note) in PUBLISHED.items()
    ]
    scatter = trials.groupby(["seed", "trial"])["reward"].sum().groupby("seed").std()
    note = "Patient, dynamics and policy are deterministic, so this shows no robustness."
    rows.append(by_band("SD of return over five trials", 0, scatter, (0, 0.01), note=note))
    rows += _training_rows(study.agents)

    variants = {name: _by_seed(agents, config) for name, agents in study.variants.items()}
    rows += [
        claim(f"stable from day 5 with {name.lower()}", figures["stable"], **unlearned("stable"))
        for name, figures in variants.items()
    ]
    sensitivity = [
        {"name": name, "seeds": len(figures), "stable": int(figures["stable"].eq(1).sum())}
        | {key: seed_interval(figures[key]) for key in ("return", "final_sleep_hours", "adherence")}
        for name, figures in {"The paper's weights": ours, **variants}.items()
    ]
    data = {
        "fields": {name: config.observed[name].label for name in config.task.paper},
        "ranges": {
            name: config.observed[name].limits(config.parameters) for name in config.task.paper
        },
        "published_final": {"sleep_quality": "about 1", "sleep_hours": "9 to 10"}
        | {"mood": "about 1", "alignment": "about 1", "stress": "about 0"},
        "sensitivity": sensitivity,
    }
    scripted = {"Paper's end state, scripted": toward_ten_hours}
    return Findings("paper_circadian", rows, scripted, data, {"trials": trials})
