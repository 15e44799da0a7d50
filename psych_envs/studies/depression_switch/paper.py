"""The depression paper: its seven figures, its claims in words, and what its figures show."""

from typing import Any

import numpy as np
import pandas as pd

from psych_envs.stats.agreement import Row
from psych_envs.stats.repeats import by_band, by_scatter, samples
from psych_envs.studies.cohorts import cohort_tables
from psych_envs.studies.depression_switch.clinician import DECISIONS, KEEP
from psych_envs.studies.depression_switch.fit import PUBLISHED, SIX_WEEK
from psych_envs.studies.study import Findings, Study, visits

COHORT_PATIENTS = 1000
SAMPLE = 200
"""The paper does not say how many patients it tested on; this is a fifth of its cohort."""

TOLERANCE = 0.02
REWARD_EDGES = np.linspace(-0.5, 0.5, 101)
BASELINES = ("random", "constant")
STAYS = "Our DQN hardly ever switches. A switch costs at once and pays only weeks later."


def _published_rows(study: Study) -> list[Row]:
    agents = [study.evaluate(agent.policy).columns for agent in study.agents]
    plain = {name: study.evaluate(name).columns for name in (*BASELINES, "guideline")}
    plain[SIX_WEEK.name] = study.evaluate(SIX_WEEK).columns

    def baselines(key: str) -> dict[str, Any]:
        return {name: float(plain[name][key].mean()) for name in BASELINES}

    def of_agent(name: str, published: float, key: str, digit: float, **details: Any) -> Row:
        repeats = [samples(columns[key], SAMPLE) for columns in agents]
        return by_scatter(name, published, repeats, digit, **details, **baselines(key))

    def change(policy: str, name: str = "", repeats: Any = None, why: str = "") -> Row:
        target = PUBLISHED[policy]
        band = (target.published - TOLERANCE, target.published + TOLERANCE)
        repeats = repeats or samples(plain[policy]["symptom_change"], SAMPLE).tolist()
        details = {"note": f"Fixed tolerance of {TOLERANCE}.{why}", **baselines("symptom_change")}
        return by_band(name or target.name, target.published, repeats, band, fitted=True, **details)

    def switches(policy: str, published: float, note: str) -> Row:
        repeats, name = samples(plain[policy]["switches"], SAMPLE), f"Switches, {policy}"
        return by_scatter(name, published, repeats, 0.1, note=note, **baselines("switches"))

    learnt = [columns["symptom_change"].mean() for columns in agents]
    weights = "The reward's weights were chosen for this. The band is wide because seeds differ."
    return [
        change("random"),
        change(SIX_WEEK.name),
        change("guideline", "Symptom change, guideline rule in the agent's place"),
        change("guideline", repeats=learnt, why=" The fit used the guideline rule, not this DQN."),
        of_agent("Return, agent", 0.94, "return", 0.01, fitted=True, note=weights),
        of_agent("Switches, agent", 2.1, "switches", 0.1, note=STAYS),
        switches("random", 4.8, "Two in three daily random actions are switches."),
        switches(SIX_WEEK.name, 6.0, "180 days hold only four six-week switches."),
    ]


def _conduct(study: Study) -> tuple[list[Row], dict[str, pd.DataFrame]]:
    """What the agents do from day to day: the paper's figures 4 and 5."""
    names = study.config.task.actions
    centres = (REWARD_EDGES[1:] + REWARD_EDGES[:-1]) / 2

    def days_of(policy: Any) -> pd.DataFrame:
        return visits(policy, study.config, SAMPLE).query("step > 0")

    days = {agent.seed: days_of(agent.policy) for agent in study.agents}
    plain = {name: days_of(name) for name in BASELINES}
    rewards, actions = [], []
    for seed, own in days.items():
        counts = np.histogram(own["reward"].clip(*REWARD_EDGES[[0, -1]]), REWARD_EDGES)[0]
        rewards.append(pd.DataFrame({"seed": seed, "reward": centres, "share": counts / len(own)}))
        shares = np.bincount(own["action"].astype(int), minlength=len(names)) / len(own)
        actions.append(pd.DataFrame({"seed": seed, "action": names, "share": shares}))

    def commonest(own: pd.DataFrame) -> Any:
        return own["action"].value_counts(normalize=True).max()

    rows = [
        by_band(
            "Mean daily reward, agent",
            0.0,
            [own["reward"].mean() for own in days.values()],
            (-0.02, 0.02),
            note='The paper says "centred around zero". The band is a fifth of a switch\'s cost.',
            **{name: own["reward"].mean() for name, own in plain.items()},
        ),
        by_band(
            "Share of the commonest action, agent",
            1 / len(names),
            [commonest(own) for own in days.values()],
            (1 / len(names), 2 / len(names)),
            share=True,
            note='The paper says "relatively uniform"; the band allows twice that. Uniform daily '
            "actions contradict the paper's 2.1 switches.",
            **{name: commonest(own) for name, own in plain.items()},
        ),
    ]
    return rows, {"rewards": pd.concat(rewards), "actions": pd.concat(actions)}


def _cohort(study: Study) -> tuple[list[Row], dict[str, pd.DataFrame]]:
    """The simulated clinician's records: the paper's figure 2."""
    config = study.config.but(split="train")
    cohort = pd.concat(cohort_tables(config, COHORT_PATIENTS, 0), ignore_index=True)
    days = cohort.assign(
        mild=cohort["score"] < 0.4,
        untreated=cohort["drug"] == "none",
        changed=(cohort["decision"] != DECISIONS[KEEP]) & (cohort["drug"] != "none"),
    )
    by_patient = days.groupby("patient")[["mild", "untreated", "changed"]].mean()

    def claim(name: str, key: str, edge: float, band: tuple[float, float], note: str) -> Row:
        repeats = samples(by_patient[key], COHORT_PATIENTS // 10)
        return by_band(
            f"Cohort: {name}",
            edge,
            repeats,
            band,
            share=True,
            note=f"The paper gives no number: {note}",
        )

    late = '"most". Not imitated: our clinician starts everyone on a drug within days.'
    rows = [
        claim("days with a score under 0.4", "mild", 0.5, (0.5, 1), '"most".'),
        claim("days without medication", "untreated", 0.5, (0.5, 1), late),
        claim("days with a change of treatment", "changed", 0, (0, 0.05), '"near zero".'),
    ]
    counts, edges = np.histogram(days["score"], 50, (0, 1))
    treated = days[~days["untreated"]]
    weeks = treated.groupby(treated["days_on_drug"] // 7)["changed"]
    first = days[days["patient"] == 0]
    return rows, {
        "cohort_scores": pd.DataFrame({"score": (edges[1:] + edges[:-1]) / 2, "days": counts}),
        "cohort_drugs": days["drug"].value_counts().rename("days").reset_index(),
        "cohort_changes": weeks.agg(chance="mean", days="size").rename_axis("week").reset_index(),
        "cohort_patient": first[["day", "score", "score_mean_7", "decision", "next_drug"]],
    }


def reproduce(study: Study) -> Findings:
    """Train and score the paper's DQN beside its two baselines, and generate its cohort."""
    rows = _published_rows(study)
    conduct_rows, conduct_tables = _conduct(study)
    cohort_rows, cohort_summaries = _cohort(study)
    return Findings(
        "paper_depression_switch",
        rows=rows + conduct_rows + cohort_rows,
        baselines={"Six-week switch": SIX_WEEK},
        data={"cohort_patients": COHORT_PATIENTS, "sample": SAMPLE},
        tables=conduct_tables | cohort_summaries,
    )
