"""Running a task's virtual trials, and setting each result beside its published figure."""

from psych_envs.catalog import configure
from psych_envs.core.errors import InputError, count
from psych_envs.engine.config import MAX_SEED
from psych_envs.studies.documents import Validated
from psych_envs.studies.registry import part_of
from psych_envs.studies.validation import Validation

MIN_PATIENTS, MAX_PATIENTS = 100, 1_000_000


def validate(env_id: str, patients: int | None = None, seed: int = 0) -> Validated:
    """Run an environment's virtual trials on test patients, whom no fit has met.

    Args:
        env_id: A registered id.
        patients: How many in each arm; by default, enough for the rarest outcome.
        seed: The random seed of the patients and their courses.
    """
    config = configure(env_id, split="test")
    validation: Validation = part_of(config, "trials")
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
        "rows": [finding.beside(ours[key]) for key, finding in validation.findings.items()],
    }
