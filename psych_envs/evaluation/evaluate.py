"""Evaluating a policy on held-out patients."""

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from psych_envs.core.config import Config
from psych_envs.core.errors import InputError
from psych_envs.core.fields import Array
from psych_envs.core.files import to_json
from psych_envs.evaluation.cache import cached
from psych_envs.evaluation.intervals import (
    Estimate,
    mean_interval,
    point,
    ratio_interval,
    share_interval,
    worst_tenth_interval,
)
from psych_envs.evaluation.policies import actor_for, config_for
from psych_envs.evaluation.rollout import Columns, rollout

if TYPE_CHECKING:
    import pandas as pd


def _oracle_rollout(config: Config, patients: int, seed: int) -> Columns:
    """The oracle's rollout, kept on disk since it can take a while."""
    from psych_envs.evaluation.oracles import oracle_actor

    def compute() -> Array:
        columns = rollout(oracle_actor(config), config, patients, seed)
        records = np.empty(len(columns["return"]), [(k, v.dtype) for k, v in columns.items()])
        for name, values in columns.items():
            records[name] = values
        return records

    records = cached(config, ["oracle", patients, seed], compute, oracle_actor)
    return {name: np.array(records[name]) for name in records.dtype.names or ()}


def _columns(policy: Any, config: Config, patients: int, seed: int) -> tuple[str, Columns]:
    if isinstance(policy, str) and policy == "oracle":
        return policy, _oracle_rollout(config, patients, seed)
    actor = actor_for(policy, config)
    return actor.name, rollout(actor, config, patients, seed)


def baseline_returns(name: str, config: Config, patients: int, seed: int) -> Array:
    """A baseline's return for each patient."""
    return _columns(name, config, patients, seed)[1]["return"]


class Evaluation(Mapping[str, Any]):
    """The result of `evaluate`: a mapping with the keys of `psych-envs evaluate --json`.

    `score` and `regret` need the oracle's rollouts, which are made when first asked for.

    Attributes:
        columns: One row a patient; see `psych_envs.evaluation.rollout.rollout`.
    """

    def __init__(self, env_id: str, policy: str, config: Config, seed: int, columns: Columns):
        self.config, self.seed, self.columns = config, seed, columns
        self.returns = columns["return"]
        task = config.task
        settings = {name: value for name, value in config.keywords.items() if name != "task"}
        self._entries: dict[str, Callable[[], Any]] = {
            "env": lambda: env_id,
            "policy": lambda: policy,
            "settings": lambda: settings,
            "patients": lambda: len(self.returns),
            "seed": lambda: seed,
            "cohort": lambda: len(c) if isinstance(c := config.cohort, list | tuple) else c,
            "identical_episodes": lambda: self._identical,
            "return": lambda: self._estimate(mean_interval(self.returns)),
            "worst_tenth_return": lambda: self._estimate(worst_tenth_interval(self.returns)),
            "reward_terms": lambda: {
                name: self._estimate(mean_interval(columns[name]))
                for name in task.layout.having("reward")
            },
            "outcomes": lambda: self._outcomes(slice(None)),
            "subgroups": lambda: {name: self._subgroup(name) for name in task.subgroups},
        }
        if task.oracle is not None:
            self._entries["score"] = self._score
            self._entries["regret"] = lambda: self._paired(self._oracle - self.returns)

    def __getitem__(self, key: str) -> Any:
        """One entry of the summary."""
        return self._entries[key]()

    def __iter__(self) -> Iterator[str]:
        """The keys."""
        return iter(self._entries)

    def __len__(self) -> int:
        """How many keys."""
        return len(self._entries)

    def __repr__(self) -> str:
        """The policy and its return."""
        return f"<Evaluation of {self['policy']} on {self['env']}: return {self['return']}>"

    @property
    def table(self) -> "pd.DataFrame":
        """One row a patient."""
        import pandas as pd

        return pd.DataFrame(self.columns).rename_axis("patient")

    def against(self, other: "Evaluation") -> dict[str, Any]:
        """The paired difference, this policy less `other`, in return and in each outcome."""
        if self._population() != other._population():
            raise InputError(
                f"{self['policy']} and {other['policy']} met different patients or dynamics "
                f"({self._conditions()}, and {other._conditions()}), so they cannot be paired"
            )
        outcomes = {
            name: self._paired(self.columns[name] - other.columns[name], other)
            for name in self.config.task.outcomes
        }
        difference = self._paired(self.returns - other.returns, other)
        return {"policy": other["policy"], "return": difference, "outcomes": outcomes}

    def _conditions(self) -> str:
        return f"{self['patients']} of seed {self.seed} with {self['settings']}"

    def _population(self) -> str:
        return to_json([self.config.world, self.seed, len(self.returns)])

    @functools.cached_property
    def _identical(self) -> bool:
        # Deterministic dynamics and one patient: an interval would claim a certainty never tested.
        return bool(np.ptp(self.returns) == 0)

    def _estimate(self, estimate: Estimate) -> Estimate:
        return point(estimate["mean"]) if self._identical else estimate

    def _paired(self, differences: Array, other: "Evaluation | None" = None) -> Estimate:
        estimate = mean_interval(differences)
        return self._estimate(estimate) if other is None or other._identical else estimate

    def _outcomes(self, who: Any) -> dict[str, Estimate]:
        return {
            name: self._estimate(
                (share_interval if outcome.unit == "share" else mean_interval)(
                    self.columns[name][who]
                )
            )
            for name, outcome in self.config.task.outcomes.items()
        }

    def _subgroup(self, name: str) -> dict[str, Any]:
        who = self.columns[f"in_{name}"]
        returns = self._estimate(mean_interval(self.returns[who]))
        return {"patients": int(who.sum()), "return": returns, "outcomes": self._outcomes(who)}

    @functools.cached_property
    def _oracle(self) -> Array:
        return baseline_returns("oracle", self.config, len(self.returns), self.seed)

    def _score(self) -> Estimate:
        floor = baseline_returns("constant", self.config, len(self.returns), self.seed)
        return self._estimate(ratio_interval(self.returns - floor, self._oracle - floor))


def evaluate(
    policy: Any,
    env_id: str,
    patients: int = 2000,
    seed: int = 0,
    *,
    split: str = "test",
    **kwargs: Any,
) -> Evaluation:
    """Run `policy` on held-out patients, in batches.

    Args:
        policy: "random", "constant", "guideline" or "oracle"; an object with SB3's `predict`; or
            a function from an observation to an action.
        env_id: A registered id.
        patients: How many.
        seed: Names the patients and their luck, which are the same for every policy.
        split: "test" to report a result, "validation" to tune.
        kwargs: As for `gym.make`.
    """
    config = config_for(policy, env_id, split=split, **kwargs)
    name, columns = _columns(policy, config, patients, seed)
    return Evaluation(env_id, name, config, seed, columns)
