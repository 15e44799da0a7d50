"""LithiumTDM's constants, fitted to the findings that its validation does not set aside."""

from psych_envs.studies.calibrate import fit_to_trials
from psych_envs.studies.lithium_tdm.trials import VALIDATION

CALIBRATION = fit_to_trials(
    VALIDATION,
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
    patients=16_000,
)
