"""Training a paper's agent over its seeds and variants, and scoring policies side by side."""

import functools
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from psych_envs.agents.launch import Launch
from psych_envs.agents.models import check_fit
from psych_envs.agents.runs import Policy
from psych_envs.agents.training import run_launch
from psych_envs.catalog import configure
from psych_envs.core.files import JsonObject
from psych_envs.engine.config import Config
from psych_envs.evaluation.evaluate import evaluate
from psych_envs.evaluation.policies import actor_for
from psych_envs.evaluation.result import Evaluation
from psych_envs.evaluation.rollout import trajectories
from psych_envs.evaluation.summary import measures
from psych_envs.stats.agreement import Row
from psych_envs.stats.intervals import Estimate, seed_interval
from psych_envs.studies.protocol import Protocol


@dataclass(frozen=True)
class Trained:
    """One run of the paper's agent.

    Attributes:
        seed: The run's random seed.
        policy: The policy at the end of the run.
        episodes: One row for each training episode, with `seed` and `episode` (from 1).
        progress: What was logged as it trained, with `seed`.
    """

    seed: int
    policy: Policy
    episodes: pd.DataFrame
    progress: pd.DataFrame


@dataclass(frozen=True)
class Findings:
    """What a paper's module returns from `reproduce(study)`.

    Attributes:
        kind: The kind of results, which decides the page that draws them.
        rows: Every number that the paper reports, beside ours.
        baselines: The paper's own baseline policies by name, for the table of policies.
        data: Further plain JSON values for its page.
        tables: Longer data for its page.
    """

    kind: str
    rows: list[Row]
    baselines: dict[str, Any] = field(default_factory=dict)
    data: JsonObject = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)


class Study:
    """One reproduction under way. Agents are trained when first asked for.

    Attributes:
        protocol: The seeds, patients and variants.
        launch: The paper's agent.
        config: Its environment, on held-out patients.
    """

    def __init__(
        self, protocol: Protocol, launch: Launch, folder: Path, on_progress: Callable[[float], None]
    ) -> None:
        self.protocol, self.launch = protocol, launch.but(log_episodes=True)
        self._folder, self._on_progress = folder, on_progress
        self._variant_seeds = protocol.seeds[: protocol.variant_seeds]
        self._variants = {name: self.launch.but(**c) for name, c in protocol.variants.items()}
        for each in (self.launch, *self._variants.values()):  # Fail before the first run.
            check_fit(each, configure(each.env, **each.environment))
        self._runs = len(protocol.seeds) + len(self._variants) * len(self._variant_seeds)
        self._done = 0
        self._held_out = launch.environment | {"cohort": None}
        self.config: Config = configure(launch.env, **self._held_out, split="test")

    @functools.cached_property
    def agents(self) -> list[Trained]:
        """The paper's agent for each seed. The run folders are kept, as `runs/seed-N`."""
        runs = self._folder / "runs"
        return [self._train(self.launch, n, runs / f"seed-{n}") for n in self.protocol.seeds]

    @functools.cached_property
    def variants(self) -> dict[str, list[Trained]]:
        """Each variant's agents. Their folders are not kept."""
        with tempfile.TemporaryDirectory() as scratch:
            return {
                name: [
                    self._train(launch, seed, Path(scratch, f"{index}-{seed}"))
                    for seed in self._variant_seeds
                ]
                for index, (name, launch) in enumerate(self._variants.items())
            }

    def _train(self, launch: Launch, seed: int, folder: Path) -> Trained:
        def on_progress(share: float) -> None:
            self._on_progress((self._done + share) / self._runs)

        # A repeat of the experiment draws its own cohort, which moves results as much as the seed.
        own = {"cohort_seed": seed} if "cohort" in launch.environment else {}
        policy = run_launch(launch.but(seed=seed, environment=own), folder, on_progress=on_progress)
        self._done += 1
        # The last step of a batch of envs can end more episodes than the budget asks for.
        episodes = pd.read_csv(folder / "episodes.csv")[: launch.episodes]
        episodes = episodes.assign(seed=seed, episode=np.arange(1, len(episodes) + 1))
        progress = pd.read_csv(folder / "progress.csv").assign(seed=seed)
        return Trained(seed, policy, episodes, progress)

    def evaluate(self, policy: Any, patients: int | None = None, **changes: Any) -> Evaluation:
        """Score a policy, or a baseline given by name, on the same held-out patients as all others.

        An agent of a variant is scored in the environment that it was trained in.
        """
        inherited = policy.run.inherited_keywords if isinstance(policy, Policy) else self._held_out
        size = patients or self.protocol.patients
        return evaluate(policy, self.launch.env, size, **(inherited | changes))

    def policies(self, baselines: Mapping[str, Any]) -> dict[str, dict[str, Estimate]]:
        """The return and outcomes of the paper's agent, of its `baselines` and of ours.

        The agent's intervals are over its seeds, and the others' are over patients.
        """
        seeds = [_measures(self.evaluate(agent.policy)) for agent in self.agents]
        shares = [name for name, shown in measures(self.config.task).items() if shown["share"]]
        agent = {
            name: seed_interval([seed[name]["mean"] for seed in seeds], name in shares)
            for name in seeds[0]
        }
        ours = {"Random": "random", "Best constant": "constant", "Guideline rule": "guideline"}
        others = {name: _measures(self.evaluate(p)) for name, p in {**baselines, **ours}.items()}
        return {"Paper's agent": agent} | others


def _measures(evaluation: Evaluation) -> dict[str, Estimate]:
    return {"return": evaluation["return"], **evaluation["outcomes"]}


def visits(policy: Any, config: Config, patients: int, patient: object = None) -> pd.DataFrame:
    """The `trajectories` of a policy, or of a baseline given by name: one row for each visit."""
    return pd.DataFrame(trajectories(actor_for(policy, config), config, patients, patient=patient))
