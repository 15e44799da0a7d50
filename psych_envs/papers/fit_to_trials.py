"""Fitting a task to the findings that its virtual trials do not set aside."""

from collections.abc import Mapping

from psych_envs.core.config import Config
from psych_envs.papers.calibration import Calibration, Target
from psych_envs.validation.protocol import Validation


def fit_to_trials(validation: Validation, start: Mapping[str, float], patients: int) -> Calibration:
    """The calibration whose targets are the findings marked as fitted, and no others."""
    targets = {
        key: Target(finding.name, finding.band.value, (finding.band.high - finding.band.low) / 2)
        for key, finding in validation.findings.items()
        if finding.fitted
    }

    def simulate(config: Config, patients: int, seed: int) -> dict[str, float]:
        ours = validation.simulate(config, patients, seed)
        # A very small arm may have no events to make a ratio from.
        return {key: ours[key]["mean"] or 0.0 for key in targets}

    method = "The virtual trials are those of `psych-envs validate`; a tolerance is half a band."
    return Calibration(method, start, targets, simulate, patients)
