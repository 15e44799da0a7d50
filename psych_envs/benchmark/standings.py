"""From the jobs' results to the leaderboard's numbers."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from psych_envs.benchmark import bootstrap
from psych_envs.benchmark.plan import Plan
from psych_envs.catalog import configure
from psych_envs.core.fields import Array
from psych_envs.evaluation.summary import is_share, outcome_label
from psych_envs.report.results import Results

Runs = dict[str, list[dict[str, Any]]]
"""One environment's results: by policy, one a seed."""


def standings(plan: Plan, finished: list[dict[str, Any]], failures: dict[str, str]) -> Results:
    """The statistics of every job that finished."""
    by_env: dict[str, Runs] = defaultdict(lambda: defaultdict(list))
    for result in finished:
        by_env[result["job"]["env"]][result["job"]["name"]].append(result)
    rows, scores = [], {}
    for env, runs in by_env.items():
        cohort = configure(env, **plan.environment).patient_numbers(plan.patients)
        env_rows, scores[env] = _environment(env, runs, plan.levels, cohort)
        rows += env_rows
    data = {
        "title": plan.title,
        "environment": plan.environment,
        "patients": plan.patients,
        "seeds": plan.seeds,
        "levels": plan.levels,
        "rows": rows,
        "overall": _overall(scores, [agent.name for agent in plan.agents]),
        "outcomes": {env: _outcome_labels(env) for env in by_env},
        "failures": failures,
    }
    return Results("leaderboard", data, _tables(finished))


def _mean_of(runs: list[dict[str, Any]], *keys: str) -> float | None:
    values = [run[keys[0]][keys[1]] if len(keys) > 1 else run[keys[0]] for run in runs]
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None


def _environment(
    env: str, runs: Runs, levels: list[str], cohort: Array | None
) -> tuple[list[dict[str, Any]], dict[str, Array]]:
    def resampled(level: str) -> dict[str, Array]:
        returns = {
            name: np.array([run["returns"][level] for run in seeds])
            for name, seeds in runs.items()
            if level in seeds[0]["returns"]
        }
        return bootstrap.resample(returns, cohort)

    def gap(means: dict[str, Array], name: str, other: str) -> Any:
        if name not in means or other not in means:
            return None
        return bootstrap.interval(means[name].mean(axis=1) - means[other].mean(axis=1))

    means, at_level = resampled(""), {level: resampled(level) for level in levels}
    scores = {}
    if "oracle" in means and "constant" in means:
        span = means["oracle"] - means["constant"]
        if span[0, 0] > 1e-9:
            scores = {name: (values - means["constant"]) / span for name, values in means.items()}
    rows = [
        {
            "env": env,
            "agent": name,
            "seeds": len(seeds) if seeds[0]["job"]["seed"] is not None else 0,
            "return": bootstrap.interval(means[name].mean(axis=1)),
            "score": bootstrap.interval(scores[name].mean(axis=1)) if scores else None,
            "regret": gap(means, "oracle", name),
            "less_guideline": gap(means, name, "guideline"),
            "worst_tenth_return": _mean_of(seeds, "worst_tenth_return"),
            "training_seconds": _mean_of(seeds, "training_seconds"),
            "trained_with": seeds[0].get("trained_with", {}),
            "outcomes": {key: _mean_of(seeds, "outcomes", key) for key in seeds[0]["outcomes"]},
            "subgroups": {key: _mean_of(seeds, "subgroups", key) for key in seeds[0]["subgroups"]},
            "levels": {
                level: {
                    "return": bootstrap.interval(there[name].mean(axis=1)),
                    "less_guideline": gap(there, name, "guideline"),
                }
                for level, there in at_level.items()
                if name in there
            },
        }
        for name, seeds in runs.items()
    ]
    return rows, scores


def _overall(scores: dict[str, dict[str, Array]], agents: list[str]) -> dict[str, Any]:
    """Across the environments in which every agent has a score, so that like meets like."""
    names = [name for name in [*agents, "guideline"] if any(name in s for s in scores.values())]
    envs = [env for env, scored in scores.items() if names and set(names) <= set(scored)]
    pooled = {name: [scores[env][name] for env in envs] for name in names if envs}
    return {
        "envs": envs,
        "interquartile_mean": {
            name: bootstrap.interval(bootstrap.interquartile_mean(values))
            for name, values in pooled.items()
        },
        "chance_of_improvement": {
            name: {
                other: bootstrap.interval(bootstrap.chance_of_improvement(values, theirs))
                for other, theirs in pooled.items()
                if other != name
            }
            for name, values in pooled.items()
        },
    }


def _outcome_labels(env: str) -> dict[str, Any]:
    return {
        name: {"label": outcome_label(outcome), "share": is_share(outcome), "harm": outcome.safety}
        for name, outcome in configure(env).task.outcomes.items()
    }


def _tables(finished: list[dict[str, Any]]) -> dict[str, pd.DataFrame]:
    runs, curves = [], []
    for result in finished:
        who = [result["job"][key] for key in ("env", "name", "seed")]
        runs += [[*who, level or "none", np.mean(v)] for level, v in result["returns"].items()]
        curves += [[*who, *entry] for entry in result["curve"]]
    keys = ["env", "agent", "seed"]
    return {
        "runs": pd.DataFrame(runs, columns=[*keys, "level", "return"]),
        "curves": pd.DataFrame(curves, columns=[*keys, "steps", "seconds", "validation_return"]),
    }
