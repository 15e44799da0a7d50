"""Where a benchmark keeps its jobs' results, and which of them still hold."""

import itertools
import pkgutil
from pathlib import Path
from typing import Any

import numpy as np

from psych_envs.benchmark.plan import Job
from psych_envs.core.errors import InputError
from psych_envs.core.files import read_json, to_json, write_json
from psych_envs.evaluation.evaluate import evaluate_in
from psych_envs.evaluation.policies import as_observed_by

FORMAT, VERSION = "benchmark job", 2
"""In version 1, a run was tested under its own training overrides, and no job names its code."""

SPOT_CHECK_PATIENTS = 100
_FROM_THE_FILE = {"patients", "patient_seed", "levels", "source", "environment"}


def result_path(job: Job, folder: Path) -> Path:
    """The job's JSON file."""
    return folder / "jobs" / job.path.with_suffix(".json")


def run_path(job: Job, folder: Path) -> Path:
    """The folder of what it trains."""
    return folder / "runs" / job.path


def store_result(job: Job, folder: Path, result: dict[str, Any]) -> None:
    """Mark the job as finished."""
    write_json(result_path(job, folder), FORMAT, VERSION, {"job": job.model_dump(), **result})


def stored_result(job: Job, folder: Path) -> dict[str, Any] | None:
    """What is stored in the job's place, if anything."""
    path = result_path(job, folder)
    return read_json(path, FORMAT, VERSION) if path.exists() else None


def _changed(job: Job, result: dict[str, Any]) -> set[str]:
    theirs = Job.model_validate(result["job"]).model_dump()
    return {
        key for key, value in job.model_dump().items() if to_json(value) != to_json(theirs[key])
    }


def refuse_other_settings(job: Job, folder: Path) -> None:
    """Raise if an edit to the benchmark's file would replace a finished job."""
    if (result := stored_result(job, folder)) and _changed(job, result) & _FROM_THE_FILE:
        raise InputError(f"{folder} holds {job.label} with other settings; choose another --out")


def set_aside_stale(jobs: list[Job], folder: Path) -> list[Job]:
    """Move each result that no longer holds into a new folder under `replaced/`, and list them."""
    places = (folder / "replaced" / str(number) for number in itertools.count(1))
    aside, stale = next(place for place in places if not place.exists()), []
    for job in jobs:
        result = stored_result(job, folder)
        retrain = _started_otherwise(job, folder) if result is None else bool(_changed(job, result))
        if retrain or (result and not _still_holds(job, result)):
            stale.append(job)
            for place in (run_path, result_path) if retrain else (result_path,):
                if place(job, folder).exists():
                    place(job, aside).parent.mkdir(parents=True, exist_ok=True)
                    place(job, folder).replace(place(job, aside))
    return stale


def note_start(job: Job, folder: Path) -> None:
    """Record which code a run folder was begun with, in case the job is cut short."""
    write_json(_start_path(job, folder), FORMAT, VERSION, {"job": job.model_dump()})


def _start_path(job: Job, folder: Path) -> Path:
    return result_path(job, folder).with_suffix(".started")


def _started_otherwise(job: Job, folder: Path) -> bool:
    path = _start_path(job, folder)
    begun = path.exists() and run_path(job, folder).exists()
    return begun and bool(_changed(job, read_json(path, FORMAT, VERSION)) & {"code", "launch"})


def _still_holds(job: Job, result: dict[str, Any]) -> bool:
    if job.launch:
        return result["format_version"] > 1 or not job.launch.environment
    if "policy" not in job.source:
        return True
    # A ready-made policy often loads its weights from a file, which no digest of its source sees.
    try:
        policy = pkgutil.resolve_name(job.source["policy"])
        config, size = as_observed_by(policy, job.config()), min(job.patients, SPOT_CHECK_PATIENTS)
        returns = evaluate_in(config, policy, job.env, size, job.patient_seed).returns
    except Exception:  # The job itself will report it.
        return False
    return np.allclose(returns, result["returns"][""][:size], rtol=1e-4)
