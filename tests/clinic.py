"""Ordinary patients' records for each environment, and ways to hand them to a recommender."""

import csv
import functools

from psych_envs import Recommender
from psych_envs.catalog import configure

LITHIUM, PKPD, DOSE = "LithiumTDM-v0", "EscitalopramPKPD-v0", "EscitalopramDose-v0"
MOOD, SWITCH, SLEEP = "MoodStabilizer-v0", "DepressionSwitch-v0", "CircadianHeterogeneous-v0"


def symptoms(score):
    return {f"symptom_{n}": score for n in ("mood", "sleep", "energy", "concentration", "appetite")}


FIRST = {
    LITHIUM: {"age_years": 50, "weight_kg": 80, "creatinine_clearance_ml_min": 100}
    | {"level_mmol_l": 0.7},
    PKPD: {"age_years": 50, "genotype": "unknown"},
    DOSE: {"age_years": 50, "bmi": 24, "days_on_drug": 0},
    MOOD: dict.fromkeys(["depression", "anxiety", "responsiveness", "sensitivity"], 0.5)
    | {"age_years": 50},
    SWITCH: {"adherence": 0.9, "days_on_drug": 40, "dose": 1},
    SLEEP: {},
}
EVERY = {
    LITHIUM: {"mood": "well", "interacting_drug": "none", "side_effects": 0, "toxic_signs": "no"}
    | {"dropped_out": "no", "dose_mg": 900, "level_mmol_l": None},
    PKPD: {"hamd": 22, "side_effects": 0.1, "level_ng_ml": None, "dose_mg": 10}
    | {"second_line": "no"},
    DOSE: {"depression": 20, "side_effects": 1, "dose_mg": 10, "switched": "no"},
    MOOD: {"mood": 50, "side_effects": 0, "dose_mg": 150},
    SWITCH: symptoms(0.4) | {"drug": "sertraline"},
    SLEEP: {"sleep_quality": 0.5, "sleep_hours": 7, "mood": 0.7, "alignment": 0.5, "stress": 0.3}
    | {f"action_{name}": 0 for name in ("sleep_shift", "light", "activity", "adherence")},
}


def course(env_id, *changes, patient="Ann"):
    """One ordinary visit for each dict of changes, at steps 0, 1, ..."""
    return [
        {"patient": patient, "step": step} | EVERY[env_id] | ({} if step else FIRST[env_id]) | given
        for step, given in enumerate(changes)
    ]


@functools.cache
def _constant(env_id, action):
    return Recommender(lambda obs: list(action) if isinstance(action, tuple) else action, env_id)


def constant(env_id, action=None):
    """A recommender with no patients, whose policy always takes one action."""
    if action is None:
        action = (0, 1, 0, 1) if configure(env_id).task.continuous else 1
    recommender = _constant(env_id, action)
    recommender._cases.clear()
    return recommender


def write(path, records):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(name for r in records for name in r)))
        writer.writeheader()
        writer.writerows(records)
    return path


def last_visit(recommender, records):
    return [recommender.visit(record) for record in records][-1]
