"""DepressionSwitch-v0, after "Reinforcement Learning-Based Personalized Depression Treatment"."""

from psych_envs.core.task import Task
from psych_envs.envs.depression_switch import care, dynamics
from psych_envs.envs.depression_switch.outcomes import LIMITS, OUTCOMES, SHIFT, SUBGROUPS
from psych_envs.envs.depression_switch.parameters import DRUGS, Parameters, steps
from psych_envs.envs.depression_switch.state import HISTORY, INFO, PAPER, Noise, Patient

TASK = Task(
    name="DepressionSwitch",
    summary="Choose among five antidepressants, and when to switch",
    step_unit="visit",
    parameters=Parameters,
    state=Patient,
    noise=Noise,
    actions=("No change", *(f"Switch to {drug}" for drug in DRUGS)),
    paper=PAPER,
    history=HISTORY,
    info=INFO,
    admit=dynamics.admit,
    prescribe=care.prescribe,
    respond=dynamics.respond,
    chart=care.chart,
    guideline=care.guideline,
    outcomes=OUTCOMES,
    steps=steps,
    subgroups=SUBGROUPS,
    limits=LIMITS,
    shift=SHIFT,
)
