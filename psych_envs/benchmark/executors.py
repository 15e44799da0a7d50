"""Running jobs on local processes or on a Slurm cluster."""

import functools
import os
import sys
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from pathlib import Path
from unittest import mock

import joblib

from psych_envs.benchmark.jobs import run_job
from psych_envs.benchmark.plan import Job, Plan
from psych_envs.benchmark.store import stored_result
from psych_envs.core.errors import InputError, require_extra
from psych_envs.core.threads import thread_count, using_threads

Finished = Iterator[tuple[Job, str | None]]
"""Each job as it ends, with the cause if it failed."""

_ONE_THREAD = {"OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "1"}
"""Keeps other libraries in a local worker to one thread, as joblib does for its own."""


def execute(plan: Plan, jobs: list[Job], folder: Path) -> Finished:
    """Run `jobs` as the plan says."""
    arguments = (folder.resolve(), [str(Path(path).resolve()) for path in sys.path])
    if plan.executor == "joblib":
        return _on_processes(jobs, plan.workers or joblib.cpu_count(), *arguments)
    return _through_submitit(plan, jobs, *arguments)


def _run_on(threads: int, job: Job, folder: Path, import_paths: list[str]) -> str | None:
    with using_threads(threads):
        return run_job(job, folder, import_paths)


def _share(workers: int, jobs: list[Job]) -> int:
    """The threads of each job, so that all the jobs under way have one for each core."""
    return max(thread_count() // min(workers, len(jobs)), 1)


def _in_parallel(jobs: list[Job], workers: int, folder: Path, import_paths: list[str]) -> Finished:
    threads = _share(workers, jobs)
    labelled = joblib.delayed(lambda job: (job, _run_on(threads, job, folder, import_paths)))
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        parallel = joblib.Parallel(workers, batch_size=1, return_as="generator_unordered")
        yield from parallel(map(labelled, jobs))


def _on_processes(jobs: list[Job], workers: int, folder: Path, paths: list[str]) -> Finished:
    waiting = {job.path: job for job in jobs}
    while waiting:
        try:
            for job, cause in _in_parallel(list(waiting.values()), workers, folder, paths):
                del waiting[job.path]
                yield job, cause
        except BrokenExecutor:
            # A process that dies takes the pool with it, and does not say whose it was. Those that
            # may have been running get a pool each; the rest then go on together.
            for job in list(waiting.values())[: workers + 1]:
                del waiting[job.path]
                try:
                    done = stored_result(job, folder)
                    yield from [(job, None)] if done else _in_parallel([job], 2, folder, paths)
                except BrokenExecutor:
                    yield job, "its process died: a crash, a kill or too little memory"


def _through_submitit(plan: Plan, jobs: list[Job], folder: Path, paths: list[str]) -> Finished:
    submitit = require_extra("submitit", "slurm")
    local = plan.executor != "slurm"
    try:
        executor = submitit.AutoExecutor(folder / "submitit", cluster="local" if local else "slurm")
        # submitit's own limit of five minutes would cut long jobs short.
        executor.update_parameters(**{"name": "psych-envs", "timeout_min": 120, **plan.slurm})
    except (RuntimeError, NameError, AssertionError) as error:
        raise InputError(f"cannot submit to {plan.executor}: {error}") from error
    # Slurm queues an array of up to 1,000 by default; the local executor starts all at once.
    wave = (plan.workers or joblib.cpu_count()) if local else 1000
    cores_asked = plan.slurm.get("slurm_cpus_per_task") or plan.slurm.get("cpus_per_task") or 1
    for first in range(0, len(jobs), wave):
        part = jobs[first : first + wave]
        threads = _share(wave, part) if local else int(cores_asked)
        run = functools.partial(_run_on, threads, folder=folder, import_paths=paths)
        with mock.patch.dict(os.environ, _ONE_THREAD if local else {}):
            submitted = executor.map_array(run, part)
        try:
            for job, handle in zip(part, submitted, strict=True):
                lost = handle.exception()
                yield job, f"{type(lost).__name__}: {lost}" if lost else handle.result()
        except KeyboardInterrupt:
            for handle in submitted:
                handle.cancel(check=False)
            raise
