"""Evaluating a policy on held-out patients."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from psych_envs.core.config import MAX_SEED, Config
from psych_envs.core.errors import InputError, count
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
from psych_envs.evaluation.policies import actor_for, config_for, sampling_seeded
from psych_envs.evaluation.rehearsal import Wrapper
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

    records = cached(config, ["oracle", patients, seed], compute)
    return {name: np.array(records[name]) for name in records.dtype.names or ()}


def _columns(
    policy: Any,
    config: Config,
    patients: int,
    seed: int,
    deterministic: bool = True,
    wrapper: Wrapper | None = None,
) -> tuple[str, Columns]:
    if isinstance(policy, str) and policy == "oracle" and wrapper is None:
        return policy, _oracle_rollout(config, patients, seed)
    actor = actor_for(policy, config, deterministic, wrapper)
    sampling = sampling_seeded(count("seed", seed, MAX_SEED, 0))
    with contextlib.nullcontext() if deterministic else sampling:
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

    def __init__(
        self,
        env_id: str,
        policy: str,
        config: Config,
        seed: int,
        columns: Columns,
        deterministic: bool,
    ):
        self.config, self.seed, self.columns = config, seed, columns
        self.returns = columns["return"]
        self._who = who = config.patient_numbers(len(self.returns))
        task = config.task
        settings = {name: value for name, value in config.keywords.items() if name != "task"}
        self._entries: dict[str, Callable[[], Any]] = {
            "env": lambda: env_id,
            "policy": lambda: policy,
            "settings": lambda: settings,
            "patients": lambda: len(self.returns),
            "seed": lambda: seed,
            "cohort": lambda: config.cohort_size,
            "deterministic": lambda: deterministic,
            "identical_episodes": lambda: self._identical,
            "return": lambda: self._estimate(mean_interval(self.returns, who)),
            "worst_tenth_return": lambda: self._estimate(worst_tenth_interval(self.returns, who)),
            "reward_terms": lambda: {
                name: self._estimate(mean_interval(columns[name], who))
                for name in task.layout.having("reward")
            },
            "outcomes": lambda: self._outcomes(True),
            "actions": lambda: None if task.continuous else self._per_step(),
            "mean_action": lambda: self._per_step() if task.continuous else None,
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
        estimate = mean_interval(differences, self._who)
        return self._estimate(estimate) if other is None or other._identical else estimate

    def _among(self, members: Array | bool, name: str, share: bool = False) -> Estimate:
        values = np.where(members, self.columns[name], np.nan)
        return self._estimate((share_interval if share else mean_interval)(values, self._who))

    def _outcomes(self, members: Array | bool) -> dict[str, Estimate]:
        return {
            name: self._among(members, name, outcome.unit == "share")
            for name, outcome in self.config.task.outcomes.items()
        }

    def _subgroup(self, name: str) -> dict[str, Any]:
        members = self.columns[f"in_{name}"]
        return {
            "patients": int(members[: self.config.cohort_size].sum()),
            "return": self._among(members, "return"),
            "outcomes": self._outcomes(members),
        }

    def _per_step(self) -> dict[str, float]:
        return {
            name: float(self.columns[f"action_{number}"].sum() / self.columns["steps"].sum())
            for number, name in enumerate(self.config.task.actions)
        }

    @functools.cached_property
    def _oracle(self) -> Array:
        return baseline_returns("oracle", self.config, len(self.returns), self.seed)

    def _score(self) -> Estimate:
        floor = baseline_returns("constant", self.config, len(self.returns), self.seed)
        return self._estimate(ratio_interval(self.returns - floor, self._oracle - floor, self._who))


def evaluate(
    policy: Any,
    env_id: str,
    patients: int = 2000,
    seed: int = 0,
    *,
    split: str = "test",
    deterministic: bool = True,
    wrapper: Wrapper | None = None,
    **kwargs: Any,
) -> Evaluation:
    """Run `policy` on held-out patients.

    Args:
        policy: "random", "constant", "guideline" or "oracle"; an object with SB3's `predict`; or
            a function from an observation to an action.
        env_id: A registered id.
        patients: How many.
        seed: Names the patients and their luck, which are the same for every policy.
        split: "test" to report a result, "validation" to tune.
        deterministic: False lets a model sample its actions, repeatably for one `seed`.
        wrapper: From an env, that env in the Gymnasium wrappers that the policy was trained under.
        kwargs: As for `gym.make`.
    """
    if not isinstance(deterministic, bool):
        raise InputError(f"deterministic must be True or False, got {deterministic!r}")
    if not (wrapper is None or callable(wrapper)):
        raise InputError(
            f"wrapper must be a function from an env to a wrapped env, got {wrapper!r}"
        )
    config = config_for(policy, env_id, split=split, **kwargs)
    return evaluate_in(config, policy, env_id, patients, seed, deterministic, wrapper)


def evaluate_in(
    config: Config,
    policy: Any,
    env_id: str,
    patients: int,
    seed: int,
    deterministic: bool = True,
    wrapper: Wrapper | None = None,
) -> Evaluation:
    """`evaluate` in exactly this configuration, whatever a run was trained with."""
    name, columns = _columns(policy, config, patients, seed, deterministic, wrapper)
    return Evaluation(env_id, name, config, seed, columns, deterministic)
