"""A task small enough to solve by hand: higher rungs pay more, and are easier to fall from."""

import numpy as np

from psych_envs.core.compile import clip, compiled
from psych_envs.core.draws import draw_uniform, unless_chosen
from psych_envs.core.fields import (
    State,
    latent,
    option,
    parameter,
    reward,
    trait,
    treatment,
    uniform,
)
from psych_envs.core.planning import Event, Grid, Search
from psych_envs.core.task import Task

TOP = 4


class Parameters:
    horizon: int = parameter(6, "Length", "steps", 1, 100, "assumed")
    risk: float = parameter(0.01, "Chance of a fall, by the rung squared", "", 0, 0.05, "assumed")
    fall_cost: float = parameter(10.0, "Cost of a fall", "", 0, 100, "assumed")
    solver: int = option(("grid", "search"), "Which oracle", "assumed")


class Climber(State):
    pay: float = trait("Pay for each rung", "", 0, 2, hidden=True)
    rung: float = treatment("Rung", "", 0, TOP)
    fall_chance: float = latent("Chance of a fall")
    reward_pay: float = reward("Pay")
    reward_fall: float = reward("Fall")


class Noise:
    fall: float = uniform("Fall")


@compiled
def admit(s, p, draws):
    s.pay = unless_chosen(s.pay, draw_uniform(draws, 0.0, 2.0))


@compiled
def prescribe(s, p, action):
    s.rung = clip(s.rung + action - 1, 0.0, TOP)


@compiled
def respond(s, p, noise):
    s.fall_chance = p.risk * s.rung**2
    fell = noise.fall < s.fall_chance
    s.reward_pay = s.taken * s.pay * s.rung
    s.reward_fall = -p.fall_cost * fell
    return fell


@compiled
def chart(s, p):
    pass


@compiled
def guideline(s, p):
    return 1


def oracle(p):
    fall = Event("fall", 1e-12, "fall_chance")
    if p.solver:
        return Search(p.horizon, first_trials=2000, heat=1.0, ending=fall)
    return Grid(("pay",), discrete={"rung": np.arange(TOP + 1)}, draws=1, events=(fall,))


TASK = Task(
    name="Ladder",
    summary="Climb for pay without falling",
    step_unit="step",
    parameters=Parameters,
    state=Climber,
    noise=Noise,
    actions=("Down", "Stay", "Up"),
    paper=("rung", "step"),
    history=(),
    info=(),
    admit=admit,
    prescribe=prescribe,
    respond=respond,
    chart=chart,
    guideline=guideline,
    outcomes={},
    oracle=oracle,
)
