"""Virtual trials of LithiumTDM."""

from typing import Any, NamedTuple

import numpy as np

from psych_envs.core.fields import Array
from psych_envs.engine.batch import Engine
from psych_envs.engine.config import Config
from psych_envs.envs.lithium_tdm.clinic import KEEP
from psych_envs.envs.lithium_tdm.kinetics import steady_level
from psych_envs.envs.lithium_tdm.state import DEPRESSED, INTERACTING_DRUGS, MANIC, WELL
from psych_envs.evaluation.actors import GUIDELINE, Act, Actor, always
from psych_envs.evaluation.rollout import at_once, play, rollout
from psych_envs.stats.intervals import Estimate, mean_interval, ratio_interval, share_interval
from psych_envs.stats.trials import median_interval, odds_ratio, share_by_week, variation_interval
from psych_envs.studies.lithium_tdm.findings import FITTED, SET_ASIDE
from psych_envs.studies.validation import Validation, as_fitted

TRIAL_WEEKS = 78
"""The sources followed patients for one to two years."""

LEVELS = (0.4, 0.6, 0.8, 1.2)
KINETIC_FIELDS = ("true_level_mmol_l", "usual_retention", "clearance_l_h")

SUPERVISED = {
    "mean_missed_share": 0.0,
    "interaction_start_rate": (0.0, 0.0, 0.0),
    "interaction_stop_rate": (0.0, 0.0, 0.0),
    "dehydration_rate": 0.0,
    "dropout_base_rate": 0.0,
    "dropout_side_effect_rate": 0.0,
    "dropout_toxicity_rate": 0.0,
    "max_dose_mg": 5000.0,
}
"""Every dose is taken and nothing disturbs the level, as in a study of kinetics or of levels."""


class Course(NamedTuple):
    """For each patient of one arm, the week of each event, or infinity if it did not happen.

    `pole` is the mood state of the first recurrence.
    """

    recurred: Array
    pole: Array
    recovered: Array
    dropped_out: Array

    def recurrences(self, until: Array | float = TRIAL_WEEKS) -> dict[str, Array]:
        """Who had a first recurrence by then, of either pole and of each."""
        seen = self.recurred <= np.minimum(until, TRIAL_WEEKS)
        poles = {"any": self.pole != WELL, "depression": self.pole == DEPRESSED}
        poles["mania"] = self.pole == MANIC
        return {name: (seen & of_pole).astype(float) for name, of_pole in poles.items()}


def _first_week(happened: Array) -> Array:
    return np.where(happened.any(axis=0), happened.argmax(axis=0) + 1, np.inf)


def _follow(
    actor: Actor, config: Config, patients: int, seed: int, patient: object = None
) -> Course:
    def follow(_first: int, engine: Engine, obs: Array) -> list[Array]:
        rows = [list(config.shown).index(name) for name in ("mood", "dropped_out")]
        weeks = [step.info[rows].astype(np.int8) for step in play(engine, obs, actor)]
        mood, left = np.stack(weeks, axis=1)
        ill = mood != WELL
        pole = mood[ill.argmax(axis=0), np.arange(engine.size)]
        recurred = _first_week(ill)
        since = np.arange(1, len(mood) + 1)[:, None] > recurred
        return [recurred, pole, _first_week(since & ~ill), _first_week(left > 0)]

    parts = at_once(follow, config.but(horizon=TRIAL_WEEKS), patients, seed, patient)
    return Course(*np.concatenate(parts, axis=1))


def _held_at(level: float) -> Actor:
    """Starts each patient settled on the dose that gives them this true level, and keeps it."""

    def start(engine: Engine) -> Act:
        s: Any = engine.state
        engine.readmit(dose_mg=level / steady_level(s["rise_per_mg"], s["usual_retention"]))
        return always(KEEP).start(engine)

    return Actor(f"held at {level}", start, thread_safe=True)


def _settled_on_900_mg(config: Config, patients: int, seed: int, drug: str) -> dict[str, Array]:
    def settle(_first: int, engine: Engine, obs: Array) -> list[Array]:
        for _ in range(4):
            engine.step(np.full(engine.size, KEEP))
        state = engine.state
        return [state[name].copy() for name in KINETIC_FIELDS]

    start = {"dose_mg": 900, "interacting_drug": drug}
    parts = at_once(settle, config.but(**SUPERVISED), patients, seed, start)
    return dict(zip(KINETIC_FIELDS, np.concatenate(parts, axis=1), strict=True))


def _kinetics(config: Config, patients: int, seed: int) -> dict[str, Estimate]:
    """Everyone takes 900 mg for four weeks, alone and with each interacting drug."""
    arms = {drug: _settled_on_900_mg(config, patients, seed, drug) for drug in INTERACTING_DRUGS}
    alone = arms.pop("none")
    level = alone["true_level_mmol_l"]
    rises = {drug: arm["true_level_mmol_l"] - level for drug, arm in arms.items()}
    return {drug: ratio_interval(rise, level) for drug, rise in rises.items()} | {
        "level_900": mean_interval(level),
        "half_life": median_interval(-12 / np.log2(alone["usual_retention"])),
        "clearance_variation": variation_interval(alone["clearance_l_h"]),
    }


def _by_level(config: Config, patients: int, seed: int) -> dict[str, Estimate]:
    """Arms held at one level each, against an arm at none."""
    none, *arms = (
        _follow(_held_at(level), config.but(**SUPERVISED), patients, seed).recurrences()
        for level in (0.0, *LEVELS)
    )
    return {
        f"{pole}_{level}": odds_ratio(arm[pole], none[pole])
        for level, arm in zip(LEVELS, arms, strict=True)
        for pole in arm
    }


def _usual_care(lithium: Course) -> dict[str, Estimate]:
    """The guideline arm as a cohort, which follows those who stop lithium too."""
    first = lithium.recurrences()
    early = lithium.recurred <= TRIAL_WEEKS / 2  # Later episodes may not reach the median.
    lengths = np.minimum(lithium.recovered, TRIAL_WEEKS)[early] - lithium.recurred[early]
    # Lengths are whole weeks; spreading the ties lets the median fall between two.
    lengths += np.linspace(-0.5, 0.5, len(lengths))
    return {
        "usual_depression": share_interval(first["depression"]),
        "usual_mania": share_interval(first["mania"]),
        "early_depression": share_by_week(lithium.recurred, lithium.pole == DEPRESSED, 21.4),
        "episode_weeks": median_interval(lengths),
    }


def _against_placebo(lithium: Course, placebo: Course) -> dict[str, Estimate]:
    """A trial that a patient leaves at the first recurrence or on dropping out."""
    treated, control = (
        arm.recurrences(arm.dropped_out) | {"dropout": 1.0 * (arm.dropped_out < arm.recurred)}
        for arm in (lithium, placebo)
    )
    return {f"{name}_ratio": ratio_interval(treated[name], control[name]) for name in treated}


def simulate(config: Config, patients: int, seed: int) -> dict[str, Estimate]:
    """Our estimate of each finding."""
    lithium = _follow(GUIDELINE, config, patients, seed)
    placebo = _follow(always(KEEP), config, patients, seed, {"dose_mg": 0})
    year = rollout(GUIDELINE, config, patients, seed)
    return (
        _kinetics(config, patients, seed)
        | _by_level(config, patients, seed)
        | _usual_care(lithium)
        | _against_placebo(lithium, placebo)
        | {"intoxication": share_interval(year["intoxication"])}
    )


VALIDATION = Validation(
    method="Kinetics come from four supervised weeks at 900 mg, and odds ratios from arms held at "
    f"one level for {TRIAL_WEEKS} weeks. Usual care, and the lithium arm against placebo, follow "
    f"the guideline rule for {TRIAL_WEEKS} weeks; intoxication is over its first 52.",
    findings=as_fitted(FITTED) | SET_ASIDE,
    simulate=simulate,
)
