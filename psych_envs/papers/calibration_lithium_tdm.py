"""LithiumTDM's constants, fitted to the findings that its validation does not set aside."""

from psych_envs.core.config import Config
from psych_envs.papers.calibration import Calibration, Target
from psych_envs.validation.lithium_tdm import simulate
from psych_envs.validation.lithium_tdm_findings import FITTED


def _simulate(config: Config, patients: int, seed: int) -> dict[str, float]:
    ours = simulate(config, patients, seed)
    # A very small arm may have no events to make a ratio from.
    return {key: ours[key]["mean"] or 0.0 for key in FITTED}


CALIBRATION = Calibration(
    method="The virtual trials are those of `psych-envs validate`; a tolerance is half a band.",
    start={
        "clearance_l_h": 1.4,
        "dehydration_rate": 0.003,
        "depression_rate": 0.01,
        "mania_rate": 0.01,
        "depression_halving_mmol_l": 0.8,
        "mania_halving_mmol_l": 0.6,
        "recovery_rate": 0.05,
        "dropout_side_effect_rate": 0.003,
    },
    targets={
        key: Target(finding.name, finding.band.value, (finding.band.high - finding.band.low) / 2)
        for key, finding in FITTED.items()
    },
    simulate=_simulate,
    patients=16_000,
)
