"""What `validate`, `calibrate` and `reproduce` print as JSON, and store for their pages."""

from typing import TypedDict

from psych_envs.core.files import JsonObject
from psych_envs.evaluation.summary import Measure
from psych_envs.stats.agreement import Row
from psych_envs.stats.intervals import Estimate


class Validated(TypedDict):
    """A row for each published figure, and how it was simulated."""

    env: str
    method: str
    patients: int
    seed: int
    rows: list[Row]


class Fitted(TypedDict):
    """Each constant, and each target, under the `fitted` values and under the `shipped` ones."""

    env: str
    method: str
    patients: int
    constants: list[JsonObject]
    targets: list[JsonObject]


class Reproduced(TypedDict):
    """What every paper has. Each adds keys for its own page.

    Attributes:
        agent: The launch of the paper's learner.
        rule: When a figure agrees, in words.
        policies: By policy, its estimate of each of the `measures`.
    """

    env: str
    quick: bool
    seeds: list[int]
    patients: int
    agent: JsonObject
    rule: str
    rows: list[Row]
    measures: dict[str, Measure]
    policies: dict[str, dict[str, Estimate]]
