"""The named baselines' rollouts. The oracle's are kept on disk, since they can take a while."""

import numpy as np

from psych_envs.core.fields import Array
from psych_envs.engine.config import Config
from psych_envs.evaluation.cache import cached
from psych_envs.evaluation.policies import actor_for
from psych_envs.evaluation.rollout import Columns, rollout


def baseline_columns(name: str, config: Config, patients: int, seed: int) -> Columns:
    """One row a patient, as `rollout` gives."""
    if name != "oracle":
        return rollout(actor_for(name, config), config, patients, seed)

    def compute() -> Array:
        columns = rollout(actor_for(name, config), config, patients, seed)
        types = np.dtype([(column, values.dtype) for column, values in columns.items()])
        return np.asarray(np.rec.fromarrays(list(columns.values()), types))

    records = cached(config, [name, patients, seed], compute)
    return {column: np.array(records[column]) for column in records.dtype.names or ()}
