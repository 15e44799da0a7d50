"""Where a benchmark keeps its jobs' results, and which of them still hold."""

import itertools
from pathlib import Path
from typing import TypedDict, cast

from psych_envs.benchmark.inputs import unchanged
from psych_envs.benchmark.plan import Job
from psych_envs.core.errors import InputError
from psych_envs.core.fields import Array
from psych_envs.core.files import JsonObject, read_json, to_json, write_json

FORMAT, VERSION = "benchmark job", 2
"""In version 1, a run was tested under its own training overrides, and no job names its code."""

_FROM_THE_FILE = {"patients", "patient_seed", "levels", "source", "environment"}


class JobResult(TypedDict):
    """What one job found.

    Attributes:
        job: The `Job`.
        trained_with: The settings in which its training differed from its test.
        curve: Steps, seconds and validation return, as training went.
        returns: Each patient's, by level of realism; the plain environment's name is empty.
        inputs: A digest of each of the user's files that it read.
    """

    job: JsonObject
    training_seconds: float | None
    trained_with: JsonObject
    curve: list[tuple[int, float, float]]
    outcomes: dict[str, float | None]
    subgroups: dict[str, float | None]
    worst_tenth_return: float | None
    returns: dict[str, Array]
    inputs: dict[str, str]


def result_path(job: Job, folder: Path) -> Path:
    """The job's JSON file."""
    return folder / "jobs" / job.path.with_suffix(".json")


def run_path(job: Job, folder: Path) -> Path:
    """The folder of what it trains."""
    return folder / "runs" / job.path


def store_result(job: Job, folder: Path, result: JobResult) -> None:
    """Store what the job found, which marks it as finished."""
    write_json(result_path(job, folder), FORMAT, VERSION, dict(result))


def stored_result(job: Job, folder: Path) -> JobResult | None:
    """What is stored in the job's place, if anything, in the present format."""
    if not (path := result_path(job, folder)).exists():
        return None
    result = read_json(path, FORMAT, VERSION)
    if result["format_version"] == 1:
        # A released id's dynamics never change, but a run with overrides needs a fair test.
        result["job"]["package"] = job.package if job.source else ""
        leaked = job.launch and job.launch.environment
        result |= {"trained_with": {}, "inputs": {"": "unfair test"} if leaked else {}}
    return cast(JobResult, result)


def _changed(job: Job, stored: JsonObject) -> set[str]:
    ours, theirs = job.model_dump(), Job.model_validate(stored).model_dump()
    return {key for key in ours if to_json(ours[key]) != to_json(theirs[key])}


def with_stored_tuning(jobs: list[Job], folder: Path) -> list[Job]:
    """`jobs`, keeping to the tuned settings of version 1 results, which are reused as they are.

    Seeds that are added later get them too, so that no row mixes two sets of settings.
    """
    tuned = {}
    for job in jobs:
        result = stored_result(job, folder) if job.launch else None
        reused = result and dict(result)["format_version"] == 1 and not result["inputs"]
        if result and reused and _changed(job, result["job"]) == {"launch"}:
            tuned[job.env, job.name] = Job.model_validate(result["job"]).launch
    return [
        job.model_copy(update={"launch": launch.but(seed=job.seed)}) if launch else job
        for job in jobs
        for launch in [tuned.get((job.env, job.name))]
    ]


def refuse_other_settings(job: Job, folder: Path) -> None:
    """Raise if an edit to the benchmark's file would replace a finished job."""
    if (result := stored_result(job, folder)) and _changed(job, result["job"]) & _FROM_THE_FILE:
        raise InputError(f"{folder} holds {job.label} with other settings; choose another --out")


def set_aside_stale(jobs: list[Job], folder: Path) -> list[Job]:
    """Move each result that no longer holds into a new folder under `replaced/`, and list them."""
    places = (folder / "replaced" / str(number) for number in itertools.count(1))
    aside, stale = next(place for place in places if not place.exists()), []
    for job in jobs:
        result = stored_result(job, folder)
        retrain = _changed(job, result["job"]) if result else _started_otherwise(job, folder)
        if retrain or (result and not unchanged(result["inputs"])):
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
    return begun and bool(_changed(job, read_json(path, FORMAT, VERSION)["job"]) - _FROM_THE_FILE)
