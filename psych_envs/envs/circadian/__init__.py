"""Circadian-v0, after a paper on PPO for sleep and circadian care in bipolar disorder."""

from psych_envs.core.task import Records, Task
from psych_envs.envs.circadian import clinic, dynamics, safety
from psych_envs.envs.circadian.oracle import oracle
from psych_envs.envs.circadian.outcomes import OUTCOMES, SHIFT, SUBGROUPS
from psych_envs.envs.circadian.parameters import Parameters
from psych_envs.envs.circadian.state import Noise, Patient

TASK = Task(
    name="Circadian",
    summary="Stabilise mood in bipolar disorder through sleep, light, activity and adherence",
    step_unit="day",
    parameters=Parameters,
    state=Patient,
    noise=Noise,
    actions=("sleep_shift", "light", "activity", "adherence"),
    continuous=True,
    paper=("sleep_quality", "sleep_hours", "mood", "alignment", "stress"),
    history=(
        "step",
        "quality_change",
        "mood_change",
        "sleep_shift",
        "light",
        "activity",
        "adherence",
    ),
    info=("sleep_quality", "sleep_hours", "mood", "alignment", "stress"),
    admit=dynamics.admit,
    prescribe=clinic.prescribe,
    respond=dynamics.respond,
    chart=clinic.chart,
    guideline=clinic.guideline,
    outcomes=OUTCOMES,
    subgroups=SUBGROUPS,
    flags=safety.FLAGS,
    limits=safety.LIMITS,
    records=Records(days=lambda p: 1),
    shift=SHIFT,
    oracle=oracle,
    vectorised=True,
)
