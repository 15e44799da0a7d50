"""Synthetic patient records under a paper's simulated clinician.

The clinician of the task in `psych_envs.envs.<folder>` is `records` in `clinician_<folder>.py`.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from psych_envs.core.config import Config
from psych_envs.core.engine import MAX_PATIENTS, Engine, spread_seed
from psych_envs.core.errors import count
from psych_envs.papers.discovery import module_for

CHUNK_ROWS = 200_000
TEST_EVERY = 5
"""Every fifth patient is held out, with all of their days."""


def cohort_tables(config: Config, patients: int, seed: int) -> Iterator[pd.DataFrame]:
    """One row a visit, by patient and then day, in chunks of whole patients.

    Patient number k of a seed has the same record however many patients are asked for.
    """
    records = module_for(config, "clinician_", "simulated clinician; use another --policy").records
    seeds = spread_seed(seed, count("patients", patients, MAX_PATIENTS))
    size = CHUNK_ROWS // config.steps

    def chunk(first: int) -> pd.DataFrame:
        part = seeds[first : first + size]
        engine = Engine(config, len(part))
        engine.reset(engine.in_cohort_order(part, first))
        table: pd.DataFrame = records(engine)
        table["patient"] += first
        held_out = table["patient"] % TEST_EVERY == TEST_EVERY - 1
        table.insert(1, "split", np.where(held_out, "test", "train"))
        return table

    return map(chunk, range(0, len(seeds), size))
