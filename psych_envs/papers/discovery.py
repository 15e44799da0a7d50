"""Finding what this package holds for a task, by the name of the task's folder."""

import importlib
import importlib.util
from types import ModuleType

from psych_envs.core.config import Config
from psych_envs.core.errors import InputError


def module_for(config: Config, prefix: str, what: str) -> ModuleType:
    """The module `<prefix><folder>` here, or an error that says the task has no `what`."""
    folder = config.location.partition(":")[0].rpartition(".")[2]
    name = f"{__package__}.{prefix}{folder}"
    if importlib.util.find_spec(name) is None:
        raise InputError(f"{config.task.name} has no {what}")
    return importlib.import_module(name)
