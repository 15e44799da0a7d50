"""Simulated patients' records, as a clinic would have kept them."""

import datetime
import itertools
import math
from typing import Any

import numpy as np

from psych_envs.core.fields import Array
from psych_envs.engine.batch import Engine
from psych_envs.engine.config import Config
from psych_envs.evaluation.actors import GUIDELINE, Actor
from psych_envs.evaluation.rollout import batches, play
from psych_envs.records.columns import DATE, PATIENT, STEP, Column, columns_of
from psych_envs.records.files import csv_text

FIRST_DAY = datetime.date(2026, 1, 5)
Record = dict[str, Any]


def simulated_records(
    config: Config,
    actor: Actor,
    patients: int,
    visits: int | None = None,
    seed: int = 0,
    with_actions: bool = False,
) -> list[Record]:
    """One record for each visit that calls for a decision, by patient and then date.

    Args:
        config: The environment.
        actor: Who treats the patients.
        patients: How many.
        visits: The most for each; by default whole episodes.
        seed: Names the patients and their luck.
        with_actions: Name the actions even where the stated treatment implies them.
    """
    with_actions = with_actions or not config.task.records.treatment
    columns = [c for c in columns_of(config).values() if with_actions or c.kind != "action"]
    files: list[list[Record]] = []
    for _, engine, obs in batches(config, patients, seed):
        batch: list[list[Record]] = [[] for _ in range(engine.size)]
        steps = play(engine, obs, actor)
        for step in itertools.islice(itertools.chain([None], steps), visits):
            table = _table(engine, columns, None if step is None else step.actions)
            for i in np.flatnonzero(engine.ongoing):
                written = {c.name: c.written(table[c.name][i]) for c in columns if c.name != STEP}
                batch[i].append({PATIENT: f"P{len(files) + i + 1:03}", **written})
        files += batch
    return [record for records in files for record in records]


def _table(engine: Engine, columns: list[Column], actions: Array | None) -> dict[str, list[float]]:
    config, charts = engine.config, engine.charts
    layout, records = config.task.layout, config.task.records
    table = layout.table(charts, [c.name for c in columns if c.kind not in ("clock", "action")])
    days = records.days(config.parameters) if records.days else 7
    table[DATE] = FIRST_DAY.toordinal() + np.rint(days * charts[STEP])
    for name, ordered in records.tests.items():
        if actions is not None or not records.opens_with_tests:
            table[name][charts[ordered] == 0] = math.nan
    names = [column.name for column in columns if column.kind == "action"]
    if names and actions is None:
        table |= {name: np.full(engine.size, math.nan) for name in names}
    elif names and actions is not None:
        taken = np.clip(actions, -1, 1) if config.task.continuous else actions
        table |= zip(names, np.reshape(taken, (engine.size, -1)).T, strict=True)
    return {name: values.astype(float).tolist() for name, values in table.items()}


def records_csv(records: list[Record]) -> str:
    """Records as a patient file."""
    return csv_text(list(records[0]), (list(record.values()) for record in records))


def template(config: Config) -> str:
    """An example file: three simulated patients' first three visits under usual care."""

    def short(value: Any) -> Any:
        if not isinstance(value, float):
            return value
        rounded = round(value, 1 if abs(value) >= 10 else 2)
        return int(rounded) if rounded.is_integer() else rounded

    # Blurred measurements could make an example look implausible.
    exact = config.but(measurement_noise=0.0, missing_rate=0.0, observation_delay=0)
    # With this seed, no built-in environment flags or refuses any of the three.
    records = simulated_records(exact, GUIDELINE, patients=3, visits=3, seed=6)
    return records_csv([{name: short(v) for name, v in record.items()} for record in records])
