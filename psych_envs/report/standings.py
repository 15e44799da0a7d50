"""What a benchmark prints as JSON, and stores for its page."""

from typing import NotRequired, TypedDict

from psych_envs.core.files import JsonObject
from psych_envs.evaluation.summary import Measure
from psych_envs.stats.intervals import Estimate

AtLevel = TypedDict("AtLevel", {"return": Estimate, "less_guideline": Estimate | None})
"""A policy's return at one level of realism, and its difference from the guideline rule's."""


class Entry(AtLevel):
    """One policy on one environment, over its `seeds`; a policy that is not trained has 0."""

    env: str
    agent: str
    seeds: int
    score: Estimate | None
    regret: Estimate | None
    worst_tenth_return: float | None
    training_seconds: float | None
    trained_with: NotRequired[JsonObject]
    outcomes: dict[str, float | None]
    subgroups: dict[str, float | None]
    levels: dict[str, AtLevel]


class Overall(TypedDict):
    """Each policy's summary over `envs`, the environments in which every policy has a score."""

    envs: list[str]
    interquartile_mean: dict[str, Estimate]
    chance_of_improvement: dict[str, dict[str, Estimate]]


class Standings(TypedDict):
    """A whole benchmark. Format version 1 lacks the keys that are not required.

    Attributes:
        outcomes: By environment, how each outcome is shown.
        failures: The cause of each failed job.
        reused: The jobs whose stored results were used again.
        replaced: The jobs whose stored results were out of date, and were run again.
    """

    title: str
    environment: NotRequired[JsonObject]
    patients: int
    seeds: list[int]
    levels: list[str]
    rows: list[Entry]
    overall: Overall
    outcomes: dict[str, dict[str, Measure]]
    failures: dict[str, str]
    reused: NotRequired[list[str]]
    replaced: NotRequired[list[str]]
