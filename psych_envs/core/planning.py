"""The records by which a task declares its oracle. `psych_envs.evaluation.oracles` solves them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from psych_envs.core.fields import Array


@dataclass(frozen=True)
class Event:
    """Something too rare for a few draws to find, which the oracle weights by its chance instead.

    Attributes:
        noise: The uniform draw that decides it.
        draw: A value of that draw, near 0 or 1, with which it happens.
        chance: A number, or the field in which `respond` leaves the chance that it has just tested.
    """

    noise: str
    draw: float
    chance: float | str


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
        spreads: For a noise entry that even slices would serve badly, its values in so many draws.
        events: Rare events, of which a step is taken to hold one at most.
        settle: `(s, p)`, compiled, sets the fields that follow the axes too fast to need their own.
        actions: The actions worth considering; all if empty.
        depth: The most steps that the oracle looks ahead, which bounds its work on long horizons.
    """

    traits: tuple[str, ...]
    continuous: Mapping[str, Array] = field(default_factory=dict)
    discrete: Mapping[str, Array] = field(default_factory=dict)
    draws: int = 16
    spreads: Mapping[str, Callable[[int], Array]] = field(default_factory=dict)
    events: tuple[Event, ...] = ()
    settle: Callable[[Any, Any], None] | None = None
    actions: tuple[int, ...] = ()
    depth: int = 64


@dataclass(frozen=True)
class Search:
    """Annealing of a plan of actions, which is revised from the true state as the episode goes on.

    Attributes:
        depth: The most steps in a plan.
        first_trials: How many changes are tried on the first plan. Each revision tries 60% as many
            as the one before, and `trials` more.
        trials: See above.
        revise_every: The steps between revisions.
        heat: The loss of return that the search accepts at first, to leave a local optimum.
        scenarios: How many runs of luck a plan is averaged over. One means median luck.
        careful_steps: For this many steps of a plan the reward is averaged over the normal noise,
            far into its tails. That keeps a margin from the edges of a reward with steps.
        ending: A rare event that ends the episode, and whose cost is the same in every scenario.
        actions: The discrete actions worth considering; all if empty.
        held: Continuous actions that are not searched, with their values.
    """

    depth: int
    first_trials: int
    trials: int = 0
    revise_every: int = 1
    heat: float = 0.0
    scenarios: int = 1
    careful_steps: int = 0
    ending: Event | None = None
    actions: tuple[int, ...] = ()
    held: Mapping[str, float] = field(default_factory=dict)


Oracle = Callable[[Any], Grid | Search]
"""From the parameters, how to plan."""
