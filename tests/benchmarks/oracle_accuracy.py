"""Accuracy and CPU time of the oracles: python tests/benchmarks/oracle_accuracy.py [ENV...]

Each oracle plays the same test patients twice: as shipped, and with a finer grid or a wider search.
"""

import sys
import time

import numpy as np

from psych_envs.catalog import ENVIRONMENTS, configure
from psych_envs.core.planning import Grid
from psych_envs.core.text import Table, estimate_text, figure_text
from psych_envs.evaluation.actors import Actor
from psych_envs.evaluation.oracles import planner_for
from psych_envs.evaluation.rollout import rollout
from psych_envs.stats.intervals import mean_interval

PATIENTS, EFFORT = 2000, 2


def played(config, effort, patients=PATIENTS):
    """Each patient's return, the mean prediction at the first visit, and the seconds of CPU."""
    predictions = []

    def start(engine):
        planner = planner_for(engine, effort)
        predictions.append(planner.predicted())
        return planner.act

    started = time.process_time()
    returns = rollout(Actor("oracle", start), config, patients)["return"]
    return returns, np.concatenate(predictions).mean(), time.process_time() - started


def row(env_id):
    config = configure(env_id, split="test")
    played(config, 1, patients=1)  # Loads or compiles the kernels.
    returns, predicted, seconds = played(config, 1)
    refined, predicted_refined, _ = played(config, EFFORT)
    method = config.task.oracle(config.parameters)
    predicts = isinstance(method, Grid) or method.scenarios > 1
    gain = mean_interval(refined - returns)
    return [
        env_id,
        estimate_text(mean_interval(returns)) if np.ptp(returns) else f"{returns[0]:.2f}",
        f"{predicted:.2f}, {predicted_refined:.2f}" if predicts else "",
        estimate_text(gain) if np.ptp(refined - returns) else figure_text(gain["mean"]),
        f"{seconds:.1f}",
    ]


if __name__ == "__main__":
    header = [
        "Environment",
        "Return",
        "Predicted: as shipped, refined",
        "Gain from refining",
        "CPU s",
    ]
    print(Table("", header, [row(env_id) for env_id in sys.argv[1:] or ENVIRONMENTS]).markdown())
