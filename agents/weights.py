"""Reading the weights in SB3's `model.zip` as NumPy arrays, since torch takes seconds to import."""

import collections
import io
import pickle
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from psych_envs.core.fields import Array

Weights = dict[str, Array]


def _tensor(storage: Array, first: int, shape: Any, strides: Any, *unused: Any) -> Array:
    # The constructor refuses a view that reaches outside the storage, unless that is empty.
    if not storage.size:
        raise ValueError("a tensor has no numbers")
    size = storage.itemsize
    return np.ndarray(shape, storage.dtype, storage, first * size, np.multiply(strides, size))


class _Reader(pickle.Unpickler):
    """Reads an archive from `torch.save`. Its pickle may name only the parts of a state dict."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._members = {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}
        self._storages: Weights = {}
        super().__init__(io.BytesIO(self._members["data.pkl"]))

    def find_class(self, module: str, name: str) -> Any:
        return {
            ("collections", "OrderedDict"): collections.OrderedDict,
            # A new function each time, since a pickle can set attributes on what it is given.
            ("torch._utils", "_rebuild_tensor_v2"): lambda *parts: _tensor(*parts),
            ("torch", "FloatStorage"): "<f4",
            ("torch", "DoubleStorage"): "<f8",
        }[module, name]

    def persistent_load(self, reference: Any) -> Array:
        _, kind, key, *_ = reference
        if key not in self._storages:  # Our learners keep all their weights in one storage.
            numbers = np.frombuffer(self._members[f"data/{key}"], kind)
            self._storages[key] = numbers.astype(np.float32)
        return self._storages[key]


def read_weights(path: Path) -> Weights:
    """The state dict of the policy in a `model.zip`. None of the file's code is run."""
    with zipfile.ZipFile(path) as model:
        saved = io.BytesIO(model.read("policy.pth"))
    with zipfile.ZipFile(saved) as archive:
        return {
            name: np.asarray(x, np.float32) for name, x in dict(_Reader(archive).load()).items()
        }
