"""EscitalopramPKPD-v0: escitalopram for depression, in patients calibrated to published trials."""

from psych_envs.core.task import Records, Task
from psych_envs.envs.escitalopram_pkpd import (
    clinic,
    dynamics,
    outcomes,
    population,
    safety,
    state,
    triage,
)
from psych_envs.envs.escitalopram_pkpd.oracle import oracle
from psych_envs.envs.escitalopram_pkpd.parameters import Parameters

TASK = Task(
    name="EscitalopramPKPD",
    summary="Dose, monitor or replace escitalopram in patients calibrated to trials",
    step_unit="week",
    parameters=Parameters,
    state=state.Patient,
    noise=state.Noise,
    actions=clinic.ACTIONS,
    paper=state.PAPER,
    history=state.HISTORY,
    info=state.INFO,
    admit=population.admit,
    prescribe=clinic.prescribe,
    respond=dynamics.respond,
    chart=clinic.chart,
    guideline=clinic.guideline,
    outcomes=outcomes.OUTCOMES,
    check=population.check,
    subgroups=outcomes.SUBGROUPS,
    flags=triage.FLAGS,
    limits=safety.LIMITS,
    refusals=triage.REFUSALS,
    records=Records(
        days=lambda p: 7,
        treatment=("dose_mg", "second_line"),
        doses={"dose_mg": None},
        tests={"level_ng_ml": "level_ordered"},
        age="age_years",
    ),
    shift=outcomes.SHIFT,
    oracle=oracle,
    vectorised=True,
)
