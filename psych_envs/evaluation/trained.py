"""What evaluation and recommendations ask of a policy from `load_policy`."""

from typing import Protocol, runtime_checkable

from psych_envs.core.fields import Array
from psych_envs.core.files import JsonObject
from psych_envs.engine.config import Config
from psych_envs.evaluation.asking import owner_of


@runtime_checkable
class Training(Protocol):
    """How a policy was trained; `psych_envs.agents.runs.Run` documents each member."""

    env_id: str
    task: str

    @property
    def observed(self) -> list[str]: ...  # noqa: D102
    @property
    def inherited_keywords(self) -> JsonObject: ...  # noqa: D102
    def trained_in(self) -> Config: ...  # noqa: D102
    def range_met(self) -> Array: ...  # noqa: D102


@runtime_checkable
class Trained(Protocol):
    """A policy that knows how it was trained."""

    name: str
    run: Training


def run_of(policy: object) -> Training | None:
    """How a policy was trained, if it knows."""
    owner = owner_of(policy)
    return owner.run if isinstance(owner, Trained) and isinstance(owner.run, Training) else None
