"""From what the user named or passed, to an actor and the configuration that it needs."""

from typing import Any

from psych_envs.catalog import configure
from psych_envs.core.config import Config
from psych_envs.core.errors import InputError, unknown
from psych_envs.evaluation.actors import GUIDELINE, RANDOM, Actor, always, from_user
from psych_envs.evaluation.constant import best_constant_action

BASELINES = ("random", "constant", "guideline", "oracle")


def actor_for(policy: Any, config: Config) -> Actor:
    """The actor for a baseline's name, an `Actor`, an SB3-style policy or a function."""
    if isinstance(policy, Actor):
        return policy
    if not isinstance(policy, str):
        wanted = getattr(getattr(policy, "observation_space", None), "shape", None)
        if wanted and wanted != (len(config.observed),):
            raise InputError(
                f"the policy takes observations of shape {wanted}, but {config.task.name} with "
                f"observation={config.observation!r} gives ({len(config.observed)},)"
            )
        return from_user(policy)
    if policy == "constant":
        return always(best_constant_action(config))
    if policy == "oracle":
        from psych_envs.evaluation.oracles import oracle_actor

        return oracle_actor(config)
    if policy not in BASELINES:
        raise InputError(f"{unknown('policy', policy, BASELINES)} Open a run with load_policy.")
    return RANDOM if policy == "random" else GUIDELINE


def config_for(policy: Any, env_id: str, **kwargs: Any) -> Config:
    """The configuration of `env_id` in which to run `policy`.

    A policy from `load_policy` brings the keywords that it was trained with, such as its
    observation set; `env_id` and `kwargs` override them. One from another task is refused.
    """
    config = configure(env_id, **kwargs)
    run = getattr(policy, "run", None)
    if not hasattr(run, "inherited_keywords"):
        return config
    assert run is not None
    if run.task != config.task.name:
        raise InputError(f"{policy.name} was trained on {run.env_id}, not {env_id}")
    return Config(**(run.inherited_keywords | config.keywords))
