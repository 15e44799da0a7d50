"""Running a task's virtual trials, and setting each result beside its published figure."""

import importlib.util
import math
import pkgutil
from typing import Any

from psych_envs.catalog import ENVIRONMENTS, configure
from psych_envs.core.config import MAX_SEED, Config
from psych_envs.core.errors import InputError, count
from psych_envs.evaluation.comparison import Row
from psych_envs.evaluation.intervals import Estimate, point
from psych_envs.validation.protocol import Finding, Validation

MIN_PATIENTS, MAX_PATIENTS = 100, 1_000_000


def validated_ids() -> dict[str, str]:
    """The environments that have virtual trials, and the module that holds each one's."""
    modules = {env_id: f"{__package__}.{folder}" for env_id, (folder, _) in ENVIRONMENTS.items()}
    return {env_id: name for env_id, name in modules.items() if importlib.util.find_spec(name)}


def validation_of(config: Config) -> Validation:
    """The virtual trials of this configuration's task."""
    known = validated_ids()
    for env_id, module in known.items():
        if configure(env_id).location == config.location:
            validation: Validation = pkgutil.resolve_name(f"{module}:VALIDATION")
            return validation
    raise InputError(
        f"{config.task.name} has no virtual trials to set beside published figures; "
        f"those with them: {', '.join(known)}"
    )


def compare(finding: Finding, ours: Estimate) -> Row:
    """Our estimate beside a finding. It agrees if it, not its interval, lies in the band."""
    band, value = finding.band, math.nan if ours["mean"] is None else ours["mean"]
    if ours["low"] == ours["high"]:  # An arm too small to hold one event proves no certainty.
        ours = point(value)
    return {
        "name": finding.name,
        "published": band.value,
        "ours": value,
        "low": ours["low"],
        "high": ours["high"],
        "fitted": finding.fitted,
        "agrees": bool(band.low <= value <= band.high),
        "agree_low": band.low,
        "agree_high": band.high,
        "share": finding.share,
        "note": f"{finding.source}; {band.basis}",
    }


def validate(env_id: str, patients: int | None = None, seed: int = 0) -> dict[str, Any]:
    """Run an environment's virtual trials on test patients, whom no fit has met.

    Args:
        env_id: A registered id.
        patients: How many in each arm; by default, enough for the rarest outcome.
        seed: Names the patients and their luck.

    Returns:
        `rows`, one for each published figure, and the settings.
    """
    config = configure(env_id, split="test")
    validation = validation_of(config)
    if config.keywords.keys() != {"task", "split"}:
        raise InputError(f"{env_id} is a variant; the trials are those of {config.task.name}-v0")
    wanted = validation.patients if patients is None else patients
    patients = count("patients", wanted, MAX_PATIENTS, MIN_PATIENTS)
    ours = validation.simulate(config, patients, count("seed", seed, MAX_SEED, 0))
    return {
        "env": env_id,
        "method": validation.method,
        "patients": patients,
        "seed": seed,
        "rows": [compare(finding, ours[key]) for key, finding in validation.findings.items()],
    }
