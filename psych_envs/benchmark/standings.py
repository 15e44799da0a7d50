"""From the jobs' results to the leaderboard's numbers."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd

from psych_envs.benchmark.plan import Plan
from psych_envs.benchmark.store import JobResult
from psych_envs.catalog import configure
from psych_envs.core.fields import Array
from psych_envs.evaluation.summary import measures
from psych_envs.report.results import Results
from psych_envs.report.standings import Entry, Overall, Standings
from psych_envs.stats import bootstrap
from psych_envs.stats.intervals import Estimate

Runs = dict[str, list[JobResult]]
"""One environment's results: by policy, one a seed."""


def standings(plan: Plan, finished: list[JobResult], failures: dict[str, str]) -> Results:
    """The statistics of every job that finished."""
    by_env: dict[str, Runs] = defaultdict(lambda: defaultdict(list))
    for result in finished:
        by_env[result["job"]["env"]][result["job"]["name"]].append(result)
    rows, scores = [], {}
    for env, runs in by_env.items():
        cohort = configure(env, **plan.environment).patient_numbers(plan.patients)
        env_rows, scores[env] = _environment(env, runs, plan.levels, cohort)
        rows += env_rows
    data: Standings = {
        "title": plan.title,
        "environment": plan.environment,
        "patients": plan.patients,
        "seeds": plan.seeds,
        "levels": plan.levels,
        "rows": rows,
        "overall": _overall(scores, [agent.name for agent in plan.agents]),
        "outcomes": {env: measures(configure(env).task) for env in by_env},
        "failures": failures,
    }
    return Results("leaderboard", data, _tables(finished))


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None


def _environment(
    env: str, runs: Runs, levels: list[str], cohort: Array | None
) -> tuple[list[Entry], dict[str, Array]]:
    def resampled(level: str) -> dict[str, Array]:
        returns = {
            name: np.array([run["returns"][level] for run in seeds])
            for name, seeds in runs.items()
            if level in seeds[0]["returns"]
        }
        return bootstrap.resample(returns, cohort)

    def gap(means: dict[str, Array], name: str, other: str) -> Estimate | None:
        if name not in means or other not in means:
            return None
        return bootstrap.interval(means[name].mean(axis=1) - means[other].mean(axis=1))

    means, at_level = resampled(""), {level: resampled(level) for level in levels}
    scores = {}
    if "oracle" in means and "constant" in means:
        span = means["oracle"] - means["constant"]
        if span[0, 0] > 1e-9:
            scores = {name: (values - means["constant"]) / span for name, values in means.items()}
    rows: list[Entry] = [
        {
            "env": env,
            "agent": name,
            "seeds": len(seeds) if seeds[0]["job"]["seed"] is not None else 0,
            "return": bootstrap.interval(means[name].mean(axis=1)),
            "score": bootstrap.interval(scores[name].mean(axis=1)) if scores else None,
            "regret": gap(means, "oracle", name),
            "less_guideline": gap(means, name, "guideline"),
            "worst_tenth_return": _mean(x["worst_tenth_return"] for x in seeds),
            "training_seconds": _mean(x["training_seconds"] for x in seeds),
            "trained_with": seeds[0]["trained_with"],
            "outcomes": {
                key: _mean(x["outcomes"][key] for x in seeds) for key in seeds[0]["outcomes"]
            },
            "subgroups": {
                key: _mean(x["subgroups"][key] for x in seeds) for key in seeds[0]["subgroups"]
            },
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


def _overall(scores: dict[str, dict[str, Array]], agents: list[str]) -> Overall:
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


def _tables(finished: list[JobResult]) -> dict[str, pd.DataFrame]:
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
