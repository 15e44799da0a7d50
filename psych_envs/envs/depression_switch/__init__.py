"""DepressionSwitch-v0, after "Reinforcement Learning-Based Personalized Depression Treatment"."""

from psych_envs.core.task import Records, Task
from psych_envs.envs.depression_switch import clinic, dynamics, safety
from psych_envs.envs.depression_switch.oracle import oracle
from psych_envs.envs.depression_switch.outcomes import OUTCOMES, SHIFT, SUBGROUPS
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
    prescribe=clinic.prescribe,
    respond=dynamics.respond,
    chart=clinic.chart,
    guideline=clinic.guideline,
    outcomes=OUTCOMES,
    steps=steps,
    subgroups=SUBGROUPS,
    flags=safety.FLAGS,
    limits=safety.LIMITS,
    refusals=safety.REFUSALS,
    records=Records(days=lambda p: p.days_per_step, treatment=("drug",), keep=clinic.NO_CHANGE),
    shift=SHIFT,
    oracle=oracle,
)
