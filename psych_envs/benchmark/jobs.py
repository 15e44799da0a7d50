"""Running one job, and storing what it found."""

import pkgutil
import sys
import time
import traceback
from pathlib import Path
from typing import Any

from psych_envs.benchmark.plan import Entrant, Job
from psych_envs.catalog import plain_id, variant_id
from psych_envs.core.errors import InputError
from psych_envs.core.files import read_json, to_json, write_json
from psych_envs.evaluation.evaluate import evaluate

FORMAT, VERSION = "benchmark job", 1
CURVE_POINTS, CURVE_PATIENTS = 10, 500
Curve = list[tuple[int, float, float]]


def _result_path(job: Job, folder: Path) -> Path:
    return folder / "jobs" / job.path.with_suffix(".json")


def stored_result(job: Job, folder: Path) -> dict[str, Any] | None:
    """The job's result, if it has finished."""
    path = _result_path(job, folder)
    if not path.exists():
        return None
    result = read_json(path, FORMAT, VERSION)
    if to_json(Job.model_validate(result["job"]).model_dump()) != to_json(job.model_dump()):
        raise InputError(f"{folder} holds {job.label} with other settings; choose another --out")
    return result


def run_job(job: Job, folder: Path, import_paths: list[str]) -> str | None:
    """Train, evaluate and store. Returns the cause if it fails, so that other jobs go on."""
    sys.path += [path for path in import_paths if path not in sys.path]
    log = _result_path(job, folder).with_suffix(".error.txt")
    try:
        started = time.perf_counter()
        policy, curve = _policy(job, folder / "runs" / job.path)
        seconds = curve[-1][1] if curve else time.perf_counter() - started
        main = evaluate(policy, job.env, job.patients, job.patient_seed)
        returns = {"": main.returns}
        for level in job.levels if job.name != "oracle" else ():
            variant = variant_id(job.env, level)
            returns[level] = evaluate(policy, variant, job.patients, job.patient_seed).returns
        result = {
            "job": job.model_dump(),
            "training_seconds": None if job.seed is None else seconds,
            "curve": curve,
            "outcomes": {name: estimate["mean"] for name, estimate in main["outcomes"].items()},
            "subgroups": {name: g["return"]["mean"] for name, g in main["subgroups"].items()},
            "worst_tenth_return": main["worst_tenth_return"]["mean"],
            "returns": returns,
        }
        write_json(_result_path(job, folder), FORMAT, VERSION, result)
        log.unlink(missing_ok=True)
    except (Exception, SystemExit) as error:
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_text(traceback.format_exc(), encoding="utf-8")
        return f"{type(error).__name__}: {error}"
    return None


def _policy(job: Job, run_folder: Path) -> tuple[Any, Curve]:
    if not job.source:
        return job.name, []
    entrant, env_id = Entrant(name=job.name, **job.source), plain_id(job.env)
    if entrant.policy:
        return pkgutil.resolve_name(entrant.policy), []
    from psych_envs.agents.training import lean_torch, run_launch

    if job.launch:
        policy = run_launch(job.launch, run_folder, resume=True)
        return policy, policy.run.curve
    with lean_torch():
        if entrant.train:
            return pkgutil.resolve_name(entrant.train)(env_id, job.seed, **entrant.settings), []
        return _train_sb3(entrant, env_id, job.seed, run_folder)


def _train_sb3(entrant: Entrant, env_id: str, seed: Any, folder: Path) -> tuple[Any, Curve]:
    from stable_baselines3.common.logger import configure

    from psych_envs.adapters.sb3 import make_sb3_vec

    settings = {"policy": "MlpPolicy", "device": "cpu", **entrant.settings}
    envs = make_sb3_vec(env_id, entrant.n_envs)
    model = pkgutil.resolve_name(str(entrant.sb3))(env=envs, seed=seed, **settings)
    model.set_logger(configure(str(folder), ["tensorboard"]))
    curve: Curve = []
    started = time.perf_counter()

    def validate_when_due(*_: Any) -> bool:
        if min(model.num_timesteps / entrant.steps, 1) * CURVE_POINTS >= len(curve) + 1:
            mean = evaluate(model, env_id, CURVE_PATIENTS, split="validation").returns.mean()
            curve.append((model.num_timesteps, time.perf_counter() - started, float(mean)))
        return True

    model.learn(entrant.steps, callback=validate_when_due)
    model.logger.close()
    model.save(folder / "model.zip")
    return model, curve
