"""Fitting the constants that a paper leaves out to the results that it reports.

The fit of the task in `psych_envs.envs.<folder>` is `CALIBRATION` in `calibration_<folder>.py`.
"""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import least_squares

from psych_envs.catalog import configure
from psych_envs.core.config import Config
from psych_envs.core.errors import InputError, count
from psych_envs.core.fields import Array, declared
from psych_envs.core.text import Table, figure_text
from psych_envs.papers.discovery import module_for

SEED = 1_000_000
"""The first seed of a fit, far from those that reproductions report."""

MAX_ROUNDS = 12
PROBE = 0.04
"""Slopes are taken over this share of a constant, wide enough to see past counts and ties."""


@dataclass(frozen=True)
class Target:
    """A published result.

    Attributes:
        name: For tables.
        published: The paper's figure.
        tolerance: Misses are counted in units of this: its standard error, where that is known.
    """

    name: str
    published: float
    tolerance: float


@dataclass(frozen=True)
class Calibration:
    """How one task's constants are fitted.

    Attributes:
        method: What is simulated, in a sentence.
        start: Where the search begins, for each parameter whose source is "calibrated". These are
            round guesses, so that the fit owes nothing to the shipped values.
        targets: By the key that `simulate` gives each.
        simulate: From a configuration, a number of patients and a seed, our value of each target.
            The same arguments must give the same values.
        patients: How many a simulation takes by default.
    """

    method: str
    start: Mapping[str, float]
    targets: Mapping[str, Target]
    simulate: Callable[[Config, int, int], Mapping[str, float]]
    patients: int


def calibration_of(config: Config) -> Calibration:
    """The fit of this configuration's task."""
    module = module_for(config, "calibration_", "constants fitted to a paper's results")
    calibration: Calibration = module.CALIBRATION
    return calibration


def calibrate(
    env_id: str,
    patients: int | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
) -> dict[str, Any]:
    """Fit the task's calibrated constants by weighted least squares, on validation patients.

    Args:
        env_id: A registered id.
        patients: How many each simulation takes.
        on_progress: Told the share of the greatest number of simulations that is done.

    Returns:
        `constants`, fitted beside shipped, and `targets`, with our value under each.
    """
    config = configure(env_id, split="validation")
    fit = calibration_of(config)
    if config.keywords.keys() != {"task", "split"}:
        raise InputError(f"{env_id} is a variant; fit the paper's own {config.task.name}-v0")
    patients = fit.patients if patients is None else count("patients", patients, 200_000, 20)
    fields, start = declared(config.task.parameters), np.array(list(fit.start.values()))

    @functools.cache
    def simulate(*values: float) -> Mapping[str, float]:
        on_progress(simulate.cache_info().currsize / (MAX_ROUNDS * (len(start) + 1) + 1))
        return fit.simulate(config.but(**dict(zip(fit.start, values, strict=True))), patients, SEED)

    def misses(values: Array) -> Array:
        ours = simulate(*values.tolist())
        return np.array([(ours[key] - t.published) / t.tolerance for key, t in fit.targets.items()])

    bounds = config.limits({name: fields[name] for name in fit.start})
    found = least_squares(
        misses, start, bounds=bounds, x_scale=start, diff_step=PROBE, xtol=1e-3, max_nfev=MAX_ROUNDS
    ).x.tolist()
    shipped = [getattr(config.parameters, name) for name in fit.start]
    with_found, with_shipped = simulate(*found), simulate(*shipped)
    return {
        "env": env_id,
        "method": fit.method,
        "patients": patients,
        "constants": [
            {"name": name, "unit": fields[name].unit, "fitted": fitted, "shipped": value}
            for name, fitted, value in zip(fit.start, found, shipped, strict=True)
        ],
        "targets": [
            vars(target) | {"fitted": with_found[key], "shipped": with_shipped[key]}
            for key, target in fit.targets.items()
        ],
    }


def calibration_tables(document: Mapping[str, Any]) -> list[Table]:
    """What `calibrate` returned, for reading."""
    constants = [
        [row["name"], row["unit"], f"{row['fitted']:.3g}", f"{row['shipped']:.3g}"]
        for row in document["constants"]
    ]
    numbers = ("published", "tolerance", "fitted", "shipped")
    targets = [
        [row["name"], *(figure_text(row[key]) for key in numbers)] for row in document["targets"]
    ]
    return [
        Table(f"Constants of {document['env']}", ["Name", "Unit", "Fitted", "Shipped"], constants),
        Table(
            "What they are fitted to",
            ["Result", "Published", "Tolerance", "With fitted", "With shipped"],
            targets,
            f"{document['method']} Each simulation has {document['patients']:,} validation "
            "patients. The fit minimises the squared misses, each in units of its tolerance.",
        ),
    ]
