"""The records by which a task declares its oracle. `psych_envs.evaluation.oracles` solves them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from psych_envs.core.fields import Array


@dataclass(frozen=True)
class Grid:
    """Backward induction, for discrete actions and a few fields that change.

    The traits and the axes must decide all future rewards, and the clock must not enter the
    dynamics. An axis is a field with its knots, in any order. Values are linear between knots and
    flat beyond the ends.

    Attributes:
        traits: The fixed fields that matter. Patients who agree on them share one solution.
        continuous: The axes that more effort refines. Put a knot on each side of a jump in value.
        discrete: The axes whose knots are the values that the field can take.
        draws: How many draws stand for the noise of one step.
        depth: The most steps that the oracle looks ahead, which bounds its work on long horizons.
    """

    traits: tuple[str, ...]
    continuous: Mapping[str, Array] = field(default_factory=dict)
    discrete: Mapping[str, Array] = field(default_factory=dict)
    draws: int = 16
    depth: int = 32


@dataclass(frozen=True)
class Search:
    """Annealing of a plan of actions, along the path on which all noise takes its median.

    Attributes:
        depth: The most steps in a plan.
        first_trials: How many changes to the plan are tried at the first visit.
        trials: How many are tried at each later revision.
        revise_every: The steps between revisions, which start from the true state.
        heat: The loss of return that the search accepts at first, to leave a local optimum.
        careful_steps: For this many steps of a plan the reward is averaged over the normal noise,
            which keeps a margin from the edges of a reward with steps.
        held: Continuous actions that are not searched, with their values.
    """

    depth: int
    first_trials: int
    trials: int
    revise_every: int = 1
    heat: float = 0.0
    careful_steps: int = 0
    held: Mapping[str, float] = field(default_factory=dict)


Oracle = Callable[[Any], Grid | Search]
"""From the parameters, how to plan."""
