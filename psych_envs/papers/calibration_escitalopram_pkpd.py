"""EscitalopramPKPD's constants, fitted to the findings that its validation does not set aside."""

from psych_envs.core.config import Config
from psych_envs.papers.calibration import Calibration, Target
from psych_envs.validation.escitalopram_pkpd import simulate
from psych_envs.validation.escitalopram_pkpd_findings import FITTED


def _simulate(config: Config, patients: int, seed: int) -> dict[str, float]:
    ours = simulate(config, patients, seed)
    # A very small arm may have no events to make a ratio from.
    return {key: ours[key]["mean"] or 0.0 for key in FITTED}


CALIBRATION = Calibration(
    method="The virtual trials are those of `psych-envs validate`; a tolerance is half a band.",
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
    targets={
        key: Target(finding.name, finding.band.value, (finding.band.high - finding.band.low) / 2)
        for key, finding in FITTED.items()
    },
    simulate=_simulate,
    patients=16_000,
)
