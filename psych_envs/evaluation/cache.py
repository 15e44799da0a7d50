"""A disk cache for slow, repeatable results. Deleting it loses nothing but time."""

import contextlib
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from psych_envs.core.compile import source_digest
from psych_envs.core.config import Config
from psych_envs.core.fields import Array
from psych_envs.core.files import to_json, whole_or_absent


def cache_folder() -> Path:
    """`PSYCH_ENVS_CACHE`, or `psych_envs` in the user's cache folder."""
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("PSYCH_ENVS_CACHE") or Path(home) / "psych_envs")


def cached(config: Config, key: Any, compute: Callable[[], Array], *code: Any) -> Array:
    """`compute()`, stored under `key`, the patients and dynamics of `config`, and the sources.

    The observation set is left out of the key, so the result must not depend on it. The sources
    are the core, the task's folder, this one and that of each function in `code`.
    """
    digest = source_digest(config.task.respond, cached, *code)
    if digest is None:
        return compute()
    name = hashlib.sha256(to_json([digest, config.world, key]).encode())
    path = cache_folder() / f"{name.hexdigest()[:32]}.npy"
    with contextlib.suppress(OSError, ValueError, EOFError):
        stored: Array = np.load(path)
        return stored
    result = compute()
    with contextlib.suppress(OSError), whole_or_absent(path) as partial, partial.open("wb") as file:
        np.save(file, result)
    return result
