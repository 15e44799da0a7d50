"""EscitalopramDose-v0, after de Filippis and Al Foysal, doi 10.4236/oalib.1114449."""

from psych_envs.core.task import Records, Task
from psych_envs.envs.escitalopram_dose import clinic, dynamics, safety
from psych_envs.envs.escitalopram_dose.oracle import oracle
from psych_envs.envs.escitalopram_dose.outcomes import OUTCOMES, SHIFT, SUBGROUPS
from psych_envs.envs.escitalopram_dose.parameters import Parameters
from psych_envs.envs.escitalopram_dose.state import Noise, Patient

TASK = Task(
    name="EscitalopramDose",
    summary="Adjust escitalopram until depression remits, sparing side effects",
    step_unit="visit",
    parameters=Parameters,
    state=Patient,
    noise=Noise,
    actions=("Decrease", "Maintain", "Increase", "Switch"),
    paper=("depression", "side_effects", "days_on_drug", "dose_mg", "age_years", "bmi", "severity"),
    history=("step", "baseline_depression", "depression_change", "dose_change_mg", "switches"),
    info=("depression", "side_effects", "dose_mg"),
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
    records=Records(
        days=lambda p: p.visit_days,
        treatment=("dose_mg", "switched"),
        doses={"dose_mg": "dose_change_mg"},
        keep=clinic.MAINTAIN,
        age="age_years",
    ),
    shift=SHIFT,
    oracle=oracle,
    vectorised=True,
)
