"""Writing and reading the HDF5 file of a Minari dataset.

Minari's layout has a group for each episode, so the time goes into opening many tiny arrays.
Minari makes each one resizable and works out its type anew, which takes several times as long as
h5py's low-level calls do here.
"""

import functools
from collections.abc import Iterable, Iterator
from pathlib import Path

import h5py
import numpy as np
from h5py import h5a, h5d, h5g, h5p, h5s, h5t

from psych_envs.evaluation.rollout import Columns


def write_episodes(path: Path, episodes: Iterable[tuple[int, Columns]]) -> None:
    """Store each episode's seed and its contiguous arrays, which are named by their paths."""
    type_of, space_of = functools.cache(h5t.py_create), functools.cache(h5s.create_simple)
    with_groups, untimed = h5p.create(h5p.LINK_CREATE), h5p.create(h5p.DATASET_CREATE)
    with_groups.set_create_intermediate_group(True)
    untimed.set_obj_track_times(False)
    with h5py.File(path, "w", libver="v108", track_order=True) as file:
        for number, (seed, arrays) in enumerate(episodes):
            group = h5g.create(file.id, b"episode_%d" % number)
            steps = len(arrays["rewards"])
            for key, x in ((b"id", number), (b"seed", seed), (b"total_steps", steps)):
                value = np.array(x)
                kind = type_of(value.dtype)
                h5a.create(group, key, kind, space_of(())).write(value, kind)
            for name, values in arrays.items():
                kind, space = type_of(values.dtype), space_of(values.shape)
                stored = h5d.create(group, name.encode(), kind, space, untimed, with_groups)
                stored.write(h5s.ALL, h5s.ALL, values, kind)


def read_episodes(path: Path, count: int) -> Iterator[tuple[int, Columns]]:
    """The first `count` episodes, as `write_episodes` takes them. Minari may have written them."""
    with h5py.File(path) as file:
        first, names = file["episode_0"], list[str]()
        first.visit(names.append)
        types = {name: first[name].dtype for name in names if isinstance(first[name], h5py.Dataset)}
        kinds = {name: h5t.py_create(dtype) for name, dtype in types.items()}
        for number in range(count):
            group, arrays = h5g.open(file.id, b"episode_%d" % number), {}
            attribute = h5a.open(group, b"seed")
            seed = np.empty(attribute.shape, np.uint64)
            attribute.read(seed, h5t.NATIVE_UINT64)
            for name, dtype in types.items():
                stored = h5d.open(group, name.encode())
                space = stored.get_space()
                arrays[name] = np.empty(space.shape, dtype)
                stored.read(space, space, arrays[name], kinds[name])
            yield seed.item(), arrays
