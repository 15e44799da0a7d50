"""The first thing a newcomer runs: one small benchmark, with three patients to look at."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from psych_envs.agents.launch import EXPERIMENTS
from psych_envs.agents.runs import load_policy
from psych_envs.benchmark.plan import read_plan
from psych_envs.benchmark.run import run_benchmark
from psych_envs.catalog import configure
from psych_envs.core.errors import InputError
from psych_envs.evaluation.policies import actor_for
from psych_envs.evaluation.rollout import trajectories
from psych_envs.report.results import Results

PATIENTS_SHOWN = 3


def run_demo(folder: Path, on_progress: Callable[[float], None]) -> Results:
    """Train one agent, and compare it with the baselines on held-out patients."""
    plan = read_plan(EXPERIMENTS / "demo.toml")
    results = run_benchmark(plan, folder, on_progress=on_progress)
    for label, cause in results.data["failures"].items():
        raise InputError(f"{label} failed: {cause}")
    job = plan.jobs()[-1]
    config, run = configure(job.env, split="test"), folder / "runs" / job.path
    courses = []
    for name, policy in ((job.name, load_policy(run)), ("guideline", "guideline")):
        visits = trajectories(actor_for(policy, config), config, PATIENTS_SHOWN)
        courses.append(pd.DataFrame(visits).assign(agent=name))
    shown = {name: config.shown[name].label for name in config.task.info[:2]}
    data = results.data | {"run": run, "shown": shown, "step_unit": config.task.step_unit}
    table = pd.concat(courses)[["agent", "patient", "step", *shown]]
    return Results("demo", data, results.tables | {"courses": table})
