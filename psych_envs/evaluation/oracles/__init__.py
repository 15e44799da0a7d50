"""Planners that know the model and the hidden traits, built on each task's own kernel."""

from psych_envs.core.config import Config
from psych_envs.core.errors import InputError
from psych_envs.evaluation.actors import Actor


def oracle_actor(config: Config) -> Actor:
    """The oracle for this configuration."""
    raise InputError(f"{config.task.name} declares no oracle")
