"""A reproduction's launch file: which agent, over which seeds, with which variations."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from psych_envs.agents.launch import EXPERIMENTS, Launch, Strict, read_launch, read_toml, validated
from psych_envs.catalog import plain_id
from psych_envs.core.errors import InputError
from psych_envs.studies.registry import ids_with

FOLDER = EXPERIMENTS / "papers"
Seeds = Annotated[list[Annotated[int, Field(ge=0, lt=2**32)]], Field(min_length=2, max_length=1000)]


class Protocol(Strict):
    """One paper's experiment.

    Attributes:
        agent: The launch file of the paper's learner, beside this one. `train` runs it too.
        seeds: One training run for each.
        patients: Held-out patients on whom every policy is scored.
        changes: Changes to the agent's launch in every run.
        variants: By name, further changes that an ablation or sensitivity analysis makes.
        variant_seeds: How many of the first seeds each variant is trained on; all by default.
        quick: What `--quick` replaces in this file.
    """

    agent: str
    seeds: Seeds
    patients: int = Field(2000, ge=2, le=1_000_000)
    changes: dict[str, Any] = {}  # noqa: RUF012
    variants: dict[str, dict[str, Any]] = {}  # noqa: RUF012
    variant_seeds: int | None = Field(None, ge=1)
    quick: dict[str, Any] = {}  # noqa: RUF012


def read_protocol(target: str, quick: bool = False) -> tuple[Protocol, Launch]:
    """The protocol of an environment's paper, or that in a TOML file, and its agent's launch."""
    path = Path(target)
    if path.suffix.lower() != ".toml":
        path = FOLDER / f"{plain_id(target)}.toml"
        if not path.exists():
            raise InputError(f"{target} has no paper; reproduce {', '.join(ids_with('paper'))}")
    table = read_toml(path)
    protocol = validated(Protocol, table, path)
    if quick:
        protocol = validated(Protocol, table | protocol.quick, f"{path} [quick]")
    if len(set(protocol.seeds)) < len(protocol.seeds):
        raise InputError(f"{path}: seeds must differ, got {protocol.seeds}")
    return protocol, read_launch(path.parent / protocol.agent).but(**protocol.changes)
