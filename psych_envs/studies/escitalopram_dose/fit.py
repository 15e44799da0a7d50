"""EscitalopramDose's efficacy factor, fitted to the ten falls in score of the paper's Table 1."""

from psych_envs.engine.config import Config
from psych_envs.evaluation.rollout import rollout
from psych_envs.studies.calibrate import Calibration, Target
from psych_envs.studies.escitalopram_dose.case import ALWAYS_DECREASE, published_course

SCORES = published_course()["depression"].tolist()
DOSES_BEFORE_MG = [10.0, 20 / 3, *[5.0] * 8]
NOISE_SD = 0.6


def _simulate(config: Config, patients: int, seed: int) -> dict[str, float]:
    one_visit, falls = config.but(horizon=1, depression_noise_sd=0), {}
    for step, dose_mg in enumerate(DOSES_BEFORE_MG):
        days = step * config.parameters.visit_days
        before = {"depression": SCORES[step], "dose_mg": dose_mg, "days_on_drug": days}
        after = rollout(ALWAYS_DECREASE, one_visit, patients, seed, before)["final_depression"]
        falls[str(step)] = SCORES[step] - float(after.mean())
    return falls


CALIBRATION = Calibration(
    method="Each step of Table 1 is taken from its published score, without noise, averaged over "
    "the metaboliser types. The tolerance is the paper's noise.",
    start={"efficacy_factor": 1.0},
    targets={
        str(step): Target(f"Fall in score at step {step}", SCORES[step] - after, NOISE_SD)
        for step, after in enumerate(SCORES[1:])
    },
    simulate=_simulate,
    patients=2000,
)
