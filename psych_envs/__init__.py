"""Gymnasium environments for psychiatric treatment decisions. Research software, not advice.

Importing this package registers the environments, and loads neither numba nor torch.
"""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from psych_envs.catalog import register, register_all
from psych_envs.core.errors import InputError

if TYPE_CHECKING:
    from psych_envs.adapters.sb3 import make_sb3_vec
    from psych_envs.agents.runs import Policy, load_policy
    from psych_envs.agents.training import train
    from psych_envs.evaluation.evaluate import evaluate
    from psych_envs.evaluation.result import Evaluation
    from psych_envs.evaluation.summary import Comparison
    from psych_envs.offline.datasets import Dataset, read_dataset, write_dataset
    from psych_envs.offline.evaluate import evaluate_offline
    from psych_envs.offline.result import OfflineEvaluation
    from psych_envs.records.recommendation import Recommendation
    from psych_envs.records.recommender import Recommender
    from psych_envs.stats.intervals import Estimate

__version__ = "0.2.0"
__all__ = [
    "Comparison",
    "Dataset",
    "Estimate",
    "Evaluation",
    "InputError",
    "OfflineEvaluation",
    "Policy",
    "Recommendation",
    "Recommender",
    "evaluate",
    "evaluate_offline",
    "load_policy",
    "make_sb3_vec",
    "read_dataset",
    "register",
    "train",
    "write_dataset",
]

_LAZY = {
    "Comparison": "evaluation.summary",
    "Dataset": "offline.datasets",
    "Estimate": "stats.intervals",
    "Evaluation": "evaluation.result",
    "OfflineEvaluation": "offline.result",
    "Policy": "agents.runs",
    "Recommendation": "records.recommendation",
    "Recommender": "records.recommender",
    "evaluate": "evaluation.evaluate",
    "evaluate_offline": "offline.evaluate",
    "load_policy": "agents.runs",
    "make_sb3_vec": "adapters.sb3",
    "read_dataset": "offline.datasets",
    "train": "agents.training",
    "write_dataset": "offline.datasets",
}

# In a checkout, `agents` and `experiments` lie beside this folder; a wheel puts them inside.
_HERE = Path(__file__).parent
if not (_HERE / "agents").is_dir() and (_HERE.parent / "pyproject.toml").is_file():
    __path__.append(str(_HERE.parent))


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


register_all()
