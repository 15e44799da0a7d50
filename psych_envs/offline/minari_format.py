"""A dataset as a Minari folder, in HDF5."""

import contextlib
import dataclasses
import errno
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from psych_envs.catalog import configure
from psych_envs.core.errors import InputError, count, require_extra
from psych_envs.core.text import DISCLAIMER
from psych_envs.evaluation.baselines import baseline_columns
from psych_envs.evaluation.rollout import Columns
from psych_envs.offline.formats import HEADER_KEY, Format, Header, Progress

MAX_EPISODES = 1_000_000
REFERENCE_PATIENTS = 2000
SPARE_BYTES = 64_000_000  # More than HDF5 holds unwritten.
ROOT_VARIABLE = "MINARI_DATASETS_PATH"
_PROBABILITIES = {
    "action_probability": "action_probabilities",
    "observed_probability": "observed_probabilities",
}
_PER_STEP = {
    "actions": "actions",
    "rewards": "rewards",
    "terminations": "terminals",
    "truncations": "timeouts",
}


def root_and_id(path: Path) -> tuple[Path, str]:
    """The folder that Minari must look in for a dataset, and its id there.

    Folders between Minari's own root and the dataset are its namespace, and so part of its id.
    """
    root = Path(os.environ.get(ROOT_VARIABLE, "~/.minari/datasets")).expanduser().resolve()
    folder = path.parent.resolve()
    if not folder.is_relative_to(root):
        return folder, path.name
    return root, (folder.relative_to(root) / path.name).as_posix()


class Minari(Format):
    """Episodes with their seeds, the environment's spec and reference scores."""

    share_of_work_in_chunks = 0.02

    def __init__(self, path: Path) -> None:
        self._id = root_and_id(path)[1]
        self._minari = require_extra("minari", "minari")
        require_extra("minari.dataset._storages.hdf5_storage", "minari")
        self._storage = self._minari.dataset.minari_storage.MinariStorage

    def check(self, episodes: int) -> None:
        """Refuse to write what Minari could not hold or list."""
        count("the episodes of a Minari dataset", episodes, MAX_EPISODES)
        # One such folder makes `list_local_datasets` fail for every dataset.
        namespace = self._id.rpartition("/")[0]
        if "data" in namespace.split("/") or not re.fullmatch(r"([-\w/]{2,})?", namespace):
            raise InputError(
                f"{namespace!r} lies in Minari's folder but cannot be a namespace; that takes two "
                "or more letters, digits, - or _, and no folder called data"
            )

    def join(self, parts: list[Path], path: Path, header: Header, on_progress: Progress) -> None:
        """Write through Minari's storage class, which unlike its other calls takes any folder."""
        config = configure(header["env"], **header["settings"])
        # Some readers insist on a time limit. One past the horizon never sets a second flag.
        spec = dataclasses.replace(
            gymnasium.spec(header["env"]),
            kwargs=dict(config.keywords),
            max_episode_steps=config.steps + 1,
        )
        held_out = config.but(split="test")
        metadata = {
            "dataset_id": self._id,
            "minari_version": self._minari.__version__,
            "algorithm_name": header["policy"],
            "description": f"{config.task.summary}. {DISCLAIMER}",
            "eval_env_spec": dataclasses.replace(spec, kwargs=dict(held_out.keywords)).to_json(),
            HEADER_KEY: header,
        }
        if config.task.oracle is not None:
            for key, name in (("ref_min_score", "constant"), ("ref_max_score", "oracle")):
                reference = baseline_columns(name, held_out, REFERENCE_PATIENTS, 0)
                metadata[key] = reference["return"].mean()
            metadata["num_episodes_average_score"] = REFERENCE_PATIENTS
        path.mkdir()
        data = path.absolute() / "data"  # Minari cannot measure a folder with a relative path.
        storage = self._storage.new(data, config.observation_space(), config.action_space(), spec)
        storage.update_metadata(metadata)

        def buffers() -> Iterator[Any]:
            for part in parts:
                with np.load(part) as stored:
                    chunk = dict(stored)
                starts = np.flatnonzero(chunk["steps"] == 0)
                for start, end in zip(starts, [*starts[1:], None], strict=True):
                    # HDF5 can crash the process when a write fails, so stop short of that.
                    if shutil.disk_usage(data).free < SPARE_BYTES:
                        raise OSError(errno.ENOSPC, "No space left on device", path.name)
                    yield self._buffer({name: rows[start:end] for name, rows in chunk.items()})
                    on_progress(chunk["episodes"][start] / header["episodes"])

        storage.update_episodes(buffers())
        if namespace := self._id.rpartition("/")[0]:
            with contextlib.suppress(ValueError):  # It exists already.
                require_extra("minari.namespace", "minari").create_namespace(namespace)

    def _buffer(self, episode: Columns) -> Any:
        # Minari's entry 0 belongs to the reset, so the entry for action t is t + 1.
        infos = {key: np.insert(episode[name], 0, 1) for key, name in _PROBABILITIES.items()}
        # Each key costs an HDF5 dataset an episode, so of `info` only the masks are kept.
        infos |= {
            name.removeprefix("info_"): np.insert(values, 0, 0)
            for name, values in episode.items()
            if name.endswith("_missing")
        }
        return self._minari.data_collector.EpisodeBuffer(
            seed=episode["seeds"][0],
            observations=np.vstack([episode["observations"], episode["next_observations"][-1:]]),
            infos=infos,
            **{key: episode[name] for key, name in _PER_STEP.items()},
        )

    def header(self, path: Path) -> Any:
        """The entry `psych_envs` of Minari's metadata."""
        return self._storage.read_raw_metadata(path / "data").get(HEADER_KEY)

    def content(self, path: Path) -> Columns:
        """The episodes as flat arrays."""
        storage = self._storage.read(path / "data")
        indices = range(storage.total_episodes)
        seeds = [entry["seed"] for entry in storage.get_episode_metadata(indices)]
        episodes = list(map(_flat, storage.get_episodes(indices), seeds))
        return {name: np.concatenate([each[name] for each in episodes]) for name in episodes[0]}


def _flat(episode: dict[str, Any], seed: int) -> Columns:
    length = len(episode["rewards"])
    return {
        "episodes": np.full(length, episode["id"]),
        "steps": np.arange(length),
        "seeds": np.full(length, seed, np.uint64),
        "observations": episode["observations"][:-1],
        "next_observations": episode["observations"][1:],
        **{name: episode[key] for key, name in _PER_STEP.items()},
        **{_PROBABILITIES.get(key, f"info_{key}"): v[1:] for key, v in episode["infos"].items()},
    }
