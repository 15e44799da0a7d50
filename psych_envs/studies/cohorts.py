"""Synthetic patient records under a paper's simulated clinician."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from psych_envs.engine.batch import Engine
from psych_envs.engine.config import Config
from psych_envs.evaluation.rollout import batches
from psych_envs.studies.registry import part_of

CHUNK_ROWS = 200_000
TEST_EVERY = 5
"""Every fifth patient is held out, with all of their days."""


def cohort_tables(config: Config, patients: int, seed: int) -> Iterator[pd.DataFrame]:
    """One row for each visit, by patient and then day, in chunks of whole patients.

    Patient number k of a seed has the same record however many patients are asked for.
    """
    records = part_of(config, "clinician")

    def chunk(first: int, engine: Engine) -> pd.DataFrame:
        table: pd.DataFrame = records(engine)
        table["patient"] += first
        held_out = table["patient"] % TEST_EVERY == TEST_EVERY - 1
        table.insert(1, "split", np.where(held_out, "test", "train"))
        return table

    admitted = batches(config, patients, seed, size=CHUNK_ROWS // config.steps)
    return (chunk(first, engine) for first, engine, _ in admitted)
