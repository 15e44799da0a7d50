"""DepressionSwitch's constants, fitted to the paper's three changes in symptom score."""

from psych_envs.engine.batch import Engine
from psych_envs.engine.config import Config
from psych_envs.envs.depression_switch.parameters import DRUGS
from psych_envs.evaluation.actors import GUIDELINE, RANDOM, Act, Actor
from psych_envs.evaluation.rollout import rollout
from psych_envs.studies.calibrate import Calibration, Target

ROUNDING = 0.005
"""The paper prints two decimals and no sample size, so this is all that is known of its error."""


def _start_six_week(engine: Engine) -> Act:
    days = engine.config.parameters.days_per_step
    return lambda obs: (engine.state["step"] * days // 42 % len(DRUGS) + 1).astype(int)


SIX_WEEK = Actor("six-week switch", _start_six_week, thread_safe=True)
"""The paper's rule-based baseline: the next drug on the list every 42 days, come what may."""

PUBLISHED = {
    RANDOM.name: Target("Symptom change, random", -0.08, ROUNDING),
    SIX_WEEK.name: Target("Symptom change, six-week switch", -0.15, ROUNDING),
    GUIDELINE.name: Target("Symptom change, agent", -0.23, ROUNDING),
}


def _simulate(config: Config, patients: int, seed: int) -> dict[str, float]:
    return {
        actor.name: float(rollout(actor, config, patients, seed)["symptom_change"].mean())
        for actor in (RANDOM, SIX_WEEK, GUIDELINE)
    }


CALIBRATION = Calibration(
    method="The guideline rule stands in for the paper's agent.",
    start={"peak_relief": 0.7, "wear_off_days": 20.0, "natural_recovery": 0.2},
    targets=PUBLISHED,
    simulate=_simulate,
    patients=8000,
)
