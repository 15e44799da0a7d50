"""EscitalopramPKPD's constants, fitted to the findings that its validation does not set aside."""

from psych_envs.studies.calibrate import fit_to_trials
from psych_envs.studies.escitalopram_pkpd.trials import VALIDATION

CALIBRATION = fit_to_trials(
    VALIDATION,
    start={
        "clearance_l_h": 33.0,
        "clearance_fall_per_year": 0.01,
        "cyp2c19_share": 0.6,
        "increased_allele_activity": 1.3,
        "volume_l": 1400.0,
        "least_occupancy": 0.5,
        "responsiveness_mean": 0.2,
        "onset_rate": 0.2,
        "placebo_mean": 0.4,
        "placebo_sd": 0.3,
        "placebo_rate": 0.3,
        "swing_sd": 2.0,
        "relapse_rate": 0.01,
        "relapse_protection": 0.5,
        "adverse_dropout_rate": 0.01,
        "side_effect_dropout_rate": 0.03,
        "inefficacy_dropout_rate": 0.08,
        "other_dropout_rate": 0.015,
    },
    patients=16_000,
)
