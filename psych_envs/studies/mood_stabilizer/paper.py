"""The mood stabilizer paper: its eight figures, its claims in words, and what its figures show."""

from typing import Any

import numpy as np
import pandas as pd

from psych_envs.evaluation.policies import actor_for
from psych_envs.evaluation.rollout import batches, play
from psych_envs.stats.agreement import Row
from psych_envs.stats.repeats import by_scatter, direction, samples
from psych_envs.studies.mood_stabilizer.fit import PAPER_PATIENTS, PUBLISHED
from psych_envs.studies.study import Findings, Study, Trained, visits

CATEGORIES = {"Poor": 0.0, "Fair": 0.3, "Good": 0.5, "Excellent": 0.7}
"""The least share of time in range of each of the paper's performance categories."""

CASES = (1, 11, 21, 31)
END_EPISODES = 200
SEVERE = "depression 0.6 or more"
BASELINES = ("random", "constant")
UNLEARNT = "8,000 steps teach little about 256,000 states, so doses stay close to random ones."


def _patients(study: Study, policy: Any) -> pd.DataFrame:
    """One row for each held-out patient: the outcomes, the category and how they were dosed."""
    table = study.evaluate(policy).table
    dosed = visits(policy, study.config, len(table)).query("step > 0").groupby("patient")
    category = pd.cut(
        table["time_in_range"], [*CATEGORIES.values(), np.inf], right=False, labels=[*CATEGORIES]
    )
    doses = dosed["dose_mg"].agg(mean_dose_mg="mean", dose_sd_mg="std", last_dose_mg="last")
    return table.join(doses).assign(category=category, fair=category == "Fair")


def _published_rows(
    study: Study, ours: list[pd.DataFrame], plain: dict[str, pd.DataFrame]
) -> list[Row]:
    def row(name: str, published: float, key: str, digit: float, note: str = "") -> Row:
        repeats = [samples(table[key], PAPER_PATIENTS) for table in ours]
        others = {policy: float(table[key].mean()) for policy, table in plain.items()}
        details = {"fitted": True, "share": digit < 0.1, "note": note}
        return by_scatter(name, published, repeats, digit, **details, **others)

    target = PUBLISHED["training_return"]
    in_training = by_scatter(
        target.name,
        target.published,
        [agent.episodes["return"].mean() for agent in study.agents],
        0.1,
        fitted=True,
        note="Over all training episodes; the baselines' returns are on held-out patients.",
        **{policy: float(table["return"].mean()) for policy, table in plain.items()},
    )
    held_out = [
        row(target.name, target.published, key, 0.001 if target.published < 1 else 0.1)
        for key, target in PUBLISHED.items()
        if key != "training_return"
    ]
    implied = "The paper omits this; it is 100% minus the paper's other shares."
    return [in_training, *held_out, row("Fair: in range 30% to 49%", 0.06, "fair", 0.001, implied)]


def _gain(agent: Trained) -> float:
    returns = agent.episodes["return"]
    return float(returns.tail(END_EPISODES).mean() - returns.head(END_EPISODES).mean())


def _severity_gap(table: pd.DataFrame, key: str) -> float:
    severe = table[f"in_{SEVERE}"]
    return float(table[key][severe].mean() - table[key][~severe].mean())


def _claims(
    study: Study,
    ours: list[pd.DataFrame],
    plain: dict[str, pd.DataFrame],
    variants: dict[str, list[pd.DataFrame]],
) -> list[Row]:
    gains = [_gain(agent) for agent in study.agents]
    rows = [direction("Return: last 200 episodes minus first 200", +1, gains, 200, why=UNLEARNT)]
    for key, label, reach in (
        ("time_in_range", "time in range", 1),
        ("mood_change", "mood change", 100),
    ):
        gaps = [_severity_gap(table, key) for table in ours]
        others: dict[str, Any] = {
            policy: _severity_gap(table, key) for policy, table in plain.items()
        }
        name = f"Severe depression minus other patients: {label}"
        rows.append(direction(name, -1, gaps, reach, share=reach == 1, **others))

    for variant, key, label, sign, reach in (
        ("side effects doubled", "mean_dose_mg", "mean dose (mg)", -1, 250),
        ("side effects doubled", "time_in_range", "time in range", -1, 1),
        ("stabilisation doubled", "time_in_range", "time in range", +1, 1),
        ("stabilisation doubled", "dose_sd_mg", "SD of the dose (mg)", +1, 250),
    ):
        if variant in variants:
            pairs = zip(variants[variant], ours, strict=False)
            changes = [changed[key].mean() - base[key].mean() for changed, base in pairs]
            name = f"Weight of {variant}: change in {label}"
            rows.append(direction(name, sign, changes, reach, why=UNLEARNT, share=reach == 1))
    return rows


def _seed_means(groups: dict[str, list[pd.DataFrame]], keys: list[str]) -> pd.DataFrame:
    """One row for each group and seed."""
    return pd.DataFrame(
        {"group": name, "patients": len(table), **table[keys].mean()}
        for name, tables in groups.items()
        for table in tables
    )


def _unseen_share(study: Study, agent: Trained) -> float:
    """The share of held-out decisions in states that training never reached."""
    _, engine, obs = next(batches(study.config, PAPER_PATIENTS, 0))
    steps = play(engine, obs, actor_for(agent.policy, study.config))
    values = agent.policy.learner.action_values(np.concatenate([s.obs[s.active] for s in steps]))
    return float(1 - values.any(axis=1).mean())


def reproduce(study: Study) -> Findings:
    """Train and score the paper's learner, under its own reward and with the weights changed."""
    ours = [_patients(study, agent.policy) for agent in study.agents]
    plain = {policy: _patients(study, policy) for policy in BASELINES}
    variants = {
        name: [_patients(study, agent.policy) for agent in agents]
        for name, agents in study.variants.items()
    }
    subgroups = {
        name: [table[table[f"in_{name}"]] for table in ours] for name in study.config.task.subgroups
    }
    by_category = [pd.get_dummies(table["category"]) for table in ours]
    cases = visits(study.agents[0].policy, study.config, max(CASES))
    cases["patient"] += 1  # The paper counts from 1.
    shown = ["patient", "step", "mood", "dose_mg", "optimal_dose_mg", "reward"]
    p = study.config.parameters
    return Findings(
        "paper_mood_stabilizer",
        rows=_published_rows(study, ours, plain) + _claims(study, ours, plain, variants),
        data={
            "range": [p.target_mood - p.range_half_width, p.target_mood + p.range_half_width],
            "end_episodes": END_EPISODES,
            "unseen_share": np.mean([_unseen_share(study, agent) for agent in study.agents]),
        },
        tables={
            "cases": cases[cases["patient"].isin(CASES)][[*shown, "depression", "responsiveness"]],
            "population": ours[0].head(PAPER_PATIENTS),
            "categories": _seed_means({"all": by_category}, [*CATEGORIES]),
            "subgroups": _seed_means(subgroups, ["mood_change", "time_in_range", "poor", "return"]),
            "weights": _seed_means(
                {"as published": ours} | variants, ["time_in_range", "mean_dose_mg", "dose_sd_mg"]
            ),
        },
    )
