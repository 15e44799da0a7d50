"""MoodStabilizer's constants, fitted to the paper's eight results under its own learner."""

import math
from typing import Any

import numpy as np

from psych_envs.adapters.vector import PsychVectorEnv
from psych_envs.agents.launch import Launch
from psych_envs.agents.tabular import QLearner, build_table
from psych_envs.core.fields import Array
from psych_envs.engine.config import Config
from psych_envs.evaluation.actors import greedy
from psych_envs.evaluation.rollout import rollout
from psych_envs.studies.calibrate import Calibration, Target
from psych_envs.studies.protocol import read_protocol

PAPER_PATIENTS = 200
PATIENTS_PER_LEARNER = 1000
AT_ONCE = 50
"""Episodes that run side by side. Few of them share a state, so this changes little."""


def _share(name: str, published: float) -> Target:
    return Target(name, published, math.sqrt(published * (1 - published) / PAPER_PATIENTS))


PUBLISHED = {
    # The paper gives no spread; the errors of these three means use our patients' SDs.
    "training_return": Target("Return in training", 63.6, 0.9),
    "mood_change": Target("Mood change (points)", 20.3, 2.3),
    "time_in_range": Target("Time in range", 0.168, 0.015),
    "improved": _share("Mood rose", 0.685),
    "half_in_range": _share("In range half the time or more", 0.125),
    "ended_in_range": _share("Ended in range", 0.095),
    "dose_within_20_percent": _share("Last dose within 20% of the optimum", 0.15),
    "poor": _share("Poor: in range under 30% of the time", 0.815),
}


def _train(launch: Launch, config: Config, seed: int) -> tuple[QLearner, float]:
    """The paper's learner, without a run folder, and its mean return in training."""
    envs = PsychVectorEnv(AT_ONCE, **config.keywords, **launch.environment, cohort_seed=seed)
    spaces = (config.observation_space(), config.action_space())
    learner = build_table(launch.but(seed=seed), list(config.observed), config.divisors, *spaces)
    terms = config.task.layout.having("reward")
    episodes, total = 0, 0.0

    def on_step(obs: Array, done: Array, infos: dict[str, Any], loss: float) -> bool:
        nonlocal episodes, total
        episodes += int(done.sum())
        total += sum(infos[term].sum() for term in terms)
        learner.epsilon = launch.exploration.epsilon(episodes + AT_ONCE // 2, 0.0)
        return episodes < (launch.episodes or 0)

    learner.epsilon = launch.exploration.epsilon(AT_ONCE // 2, 0.0)
    learner.learn(envs, math.inf, on_step)
    return learner, total / episodes


def _simulate(config: Config, patients: int, seed: int) -> dict[str, float]:
    _, launch = read_protocol("MoodStabilizer-v0")
    learners = math.ceil(patients / PATIENTS_PER_LEARNER)
    results = []
    for own_seed in range(seed, seed + learners):
        learner, training_return = _train(launch, config.but(split="train"), own_seed)
        held_out = rollout(greedy(learner), config, patients // learners, own_seed)
        means = {key: values.mean() for key, values in held_out.items()}
        results.append(means | {"training_return": training_return})
    return {key: float(np.mean([result[key] for result in results])) for key in PUBLISHED}


CALIBRATION = Calibration(
    method=f"The paper's Q-learner is trained anew for every {PATIENTS_PER_LEARNER:,} patients. "
    "Tolerances are the standard errors of a study of the paper's size.",
    start={"peak_effect": 0.4, "response_spread": 0.4, "burden_weight": 0.1},
    targets=PUBLISHED,
    simulate=_simulate,
    patients=20_000,
)
