"""The records by which a task declares its oracle. `psych_envs.evaluation.oracles` solves them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from psych_envs.core.fields import Array

Knots = Callable[[Any], Array]
"""From the parameters, the values of a field at which to solve, in any order."""


@dataclass(frozen=True)
class Grid:
    """Backward induction, for discrete actions and a few fields that change.

    The traits and the axes must decide all future rewards, and the clock must not enter the
    dynamics. Values are linear between knots and flat beyond the ends.

    Attributes:
        traits: The fixed fields that matter. Patients who agree on them share one solution.
        continuous: The axes that more effort refines. Put a knot on each side of a jump in value.
        discrete: The axes whose knots are the values that the field can take.
        draws: How many draws stand for the noise of one step.
        depth: The most steps that the oracle looks ahead, which bounds its work on long horizons.
    """

    traits: tuple[str, ...]
    continuous: Mapping[str, Knots] = field(default_factory=dict)
    discrete: Mapping[str, Knots] = field(default_factory=dict)
    draws: int = 16
    depth: int = 32


Oracle = Grid
