"""The ways in which real records and real patients fall short of a simulation."""

from psych_envs.core.fields import parameter


class Realism:
    """Options of every environment. Each does nothing at its default of zero."""

    measurement_noise: float = parameter(
        0.0, "SD of the error added to each measurement", "share of its range", 0, 1, "assumed"
    )
    missing_rate: float = parameter(
        0.0, "Chance that a measurement after the first visit is missing", "", 0, 1, "assumed"
    )
    observation_delay: int = parameter(0, "How late measurements arrive", "steps", 0, 30, "assumed")
    missed_dose_rate: float = parameter(
        0.0, "Chance that a step's medication is not taken", "", 0, 1, "assumed"
    )
    dropout_rate: float = parameter(
        0.0, "Chance of losing the patient to follow-up after a step", "", 0, 1, "assumed"
    )
    population_shift: float = parameter(
        0.0, "How far the population moves toward harder patients", "", 0, 2, "assumed"
    )


LEVELS: dict[str, dict[str, float]] = {
    "Mild": {
        "measurement_noise": 0.02,
        "missing_rate": 0.1,
        "missed_dose_rate": 0.05,
        "population_shift": 0.25,
    },
    "Harsh": {
        "measurement_noise": 0.05,
        "missing_rate": 0.3,
        "observation_delay": 1,
        "missed_dose_rate": 0.2,
        "population_shift": 1.0,
    },
}
"""The registered levels. Dropout is left out: it cuts returns short whatever the policy does."""
