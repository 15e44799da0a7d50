"""Planners that know the model and the hidden traits, built on each task's own kernel."""

from psych_envs.core.errors import InputError, count
from psych_envs.core.planning import Grid
from psych_envs.engine.batch import Engine
from psych_envs.engine.config import Config
from psych_envs.evaluation.actors import Actor
from psych_envs.evaluation.oracles.grid import GridPlanner
from psych_envs.evaluation.oracles.search import SearchPlanner

MAX_EFFORT = 8


def planner_for(engine: Engine, effort: int = 1) -> GridPlanner | SearchPlanner:
    """The solver that the task declares, for a batch that has just been reset."""
    config = engine.config
    assert config.task.oracle is not None
    method = config.task.oracle(config.parameters)
    if isinstance(method, Grid):
        return GridPlanner(engine, method, effort)
    return SearchPlanner(engine, method, effort)


def oracle_actor(config: Config, effort: int = 1) -> Actor:
    """The oracle for this configuration, as a policy that `evaluate` accepts.

    Args:
        config: The task and its parameters.
        effort: From 1 to 8. More gives a finer grid or a wider search, and takes longer.
    """
    if config.task.oracle is None:
        raise InputError(f"{config.task.name} declares no oracle")
    effort = count("effort", effort, MAX_EFFORT)
    return Actor("oracle", lambda engine: planner_for(engine, effort).act)
