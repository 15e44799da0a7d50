"""The records by which a task declares its oracle. `psych_envs.evaluation.oracles` solves them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from psych_envs.core.fields import Array


@dataclass(frozen=True)
class Event:
    """An event too rare to show up in a few noise draws, so the oracle weights it by its chance.

    Attributes:
        noise: The name of the uniform noise field that decides whether it happens.
        draw: A value of that field, near 0 or 1, at which the event happens.
        chance: Its probability in one step, or the state field in which `respond` stores that.
    """

    noise: str
    draw: float
    chance: float | str


@dataclass(frozen=True)
class Grid:
    """An oracle that uses backward induction. It suits discrete actions and few changing fields.

    The traits and the axes must decide all future rewards, and the clock must not enter the
    dynamics. An axis is a field with its knots (grid points), in any order. Values are
    interpolated linearly between knots, and are constant beyond the ends.

    Attributes:
        traits: The fixed fields that matter. Patients who agree on them share one solution.
        continuous: The axes that a higher `effort` refines. Put a knot on each side of any jump.
        discrete: The axes whose knots are the values that the field can take.
        draws: How many draws stand for the noise of one step.
        spreads: For a noise field that evenly spaced quantiles would represent badly, a function
            from the number of draws to its values.
        events: Rare events. The oracle assumes that at most one happens in a step.
        settle: A compiled function `(s, p)` that sets the fields which follow the axes so quickly
            that they need no axis of their own.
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
    """An oracle that anneals a plan of actions, and revises it from the true state as it goes.

    Attributes:
        depth: The most steps in a plan.
        first_trials: How many extra changes are tried on the first plan. Each revision tries 60%
            as many extra changes as the one before.
        trials: How many changes are tried on every plan, besides those extra ones.
        revise_every: The steps between revisions.
        heat: The loss of return that the search accepts at first, to leave a local optimum.
        scenarios: How many noise sequences a plan is averaged over. One means median noise.
        careful_steps: For this many steps of a plan the reward is averaged over the normal noise,
            far into its tails. That keeps the patient clear of thresholds where the reward jumps.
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
