"""MoodStabilizer-v0, after de Filippis and Al Foysal, doi 10.4236/oalib.1114925."""

from psych_envs.core.task import Records, Task
from psych_envs.envs.mood_stabilizer import clinic, dynamics, safety
from psych_envs.envs.mood_stabilizer.oracle import oracle
from psych_envs.envs.mood_stabilizer.outcomes import OUTCOMES, SUBGROUPS
from psych_envs.envs.mood_stabilizer.parameters import Parameters
from psych_envs.envs.mood_stabilizer.state import Noise, Patient

TASK = Task(
    name="MoodStabilizer",
    summary="Titrate a mood stabilizer toward a hidden optimal dose",
    step_unit="visit",
    parameters=Parameters,
    state=Patient,
    noise=Noise,
    actions=(
        "Lower the dose two steps",
        "Lower the dose one step",
        "No change",
        "Raise the dose one step",
        "Raise the dose two steps",
    ),
    paper=("depression", "anxiety", "responsiveness", "sensitivity", "dose_mg", "mood", "step"),
    history=(
        "baseline_mood",
        "mood_change",
        "earlier_mood_change",
        "dose_change_mg",
        "side_effects",
    ),
    info=("mood", "dose_mg", "side_effects"),
    admit=dynamics.admit,
    prescribe=clinic.prescribe,
    respond=dynamics.respond,
    chart=clinic.chart,
    guideline=clinic.guideline,
    outcomes=OUTCOMES,
    subgroups=SUBGROUPS,
    flags=safety.FLAGS,
    limits=safety.LIMITS,
    refusals=safety.REFUSALS,
    records=Records(treatment=("dose_mg",), doses={"dose_mg": "dose_change_mg"}, keep=clinic.KEEP),
    shift={"depression_shape": (1.0, 0.0), "optimal_dose_mean_mg": 25.0},
    oracle=oracle,
    vectorised=True,
)
